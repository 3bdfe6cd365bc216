#include "compiler/passes/tune/band_for_cache.h"

#include "compiler/ir/axes.h"
#include "compiler/ir/estimate.h"
#include "compiler/passes/readers.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tune/block_loop.h"
#include "compiler/passes/tune/row_reach.h"

namespace ingot::passes {
namespace {

// A tensor is [items, rows, ...].
constexpr int kRowAxis = 1;
constexpr size_t kMostLayers = 24;
// How far back a group's layers are looked for, which keeps the pass linear.
constexpr size_t kWindow = 64;
// Of the group's own work.
constexpr double kMostExtraWork = 0.12;
// A guess for a free number of rows. It is only scaled up, as a vocoder scales up its frames, that it fills the cache.
constexpr int64_t kFreeRows = 128;

struct Layer {
  const Op* op;
  // Its rows that a row of the group's last layer depends on.
  Reach reach;
};

struct Group {
  // From the last to the first.
  std::vector<Layer> layers;
  // Of the last layer, in a band.
  int64_t rows = 0;
  // In multiply-adds.
  double gain = 0;
};

bool is_layer(const Op& op) {
  return op.kind == OpKind::Compute && op.domain.size() > kRowAxis + 1 &&
         static_shape(axes_from(op.domain, kRowAxis + 1)) &&
         std::ranges::none_of(op.results, [](const Value* result) { return result->dtype() == DType::String; });
}

int64_t rows_of(const Op& op) { return std::max<int64_t>(1, estimate(op.domain[kRowAxis], kFreeRows)); }
double row_elements(const Op& op) { return estimate_count(axes_from(op.domain, kRowAxis + 1)); }
double row_bytes(const Op& op) {
  return row_elements(op) * static_cast<double>(op.results.size()) * byte_size(op.results[0]->dtype());
}

double weight_bytes(const Op& op) {
  double bytes = 0;
  for (const Expr& read : collect(op.exprs, ExprKind::Load))
    bytes += read.value()->constant ? static_cast<double>(read.value()->constant->byte_count()) : 0;
  return bytes;
}

class Planner {
 public:
  Planner(const Function& function, int64_t cache_bytes, int lanes)
      : cache_(static_cast<double>(cache_bytes)), lanes_(lanes), readers_(readers_of(function)) {}

  // The best group that ends with the last of `ops`. It has no layers if none gains.
  Group plan(std::span<Op* const> ops) const {
    Group best;
    if (!is_layer(*ops.back()) || ops.back()->results.size() > 1) return best;
    std::vector<Layer> layers = {{ops.back(), {1, 0, 0}}};
    double weights = weight_bytes(*ops.back());
    for (size_t back = 2; back <= std::min(ops.size(), kWindow) && layers.size() < kMostLayers; ++back) {
      const Op& op = *ops[ops.size() - back];
      const std::optional<Reach> reach = is_large(op) ? reach_within(layers, op) : std::nullopt;
      if (!reach) continue;
      // Each band reads all the weights again.
      weights += weight_bytes(op);
      if (weights > cache_ / 2) break;
      layers.push_back({&op, *reach});
      if (Group group = measure(layers); group.gain > best.gain) best = std::move(group);
    }
    return best;
  }

 private:
  bool is_large(const Op& op) const {
    return is_layer(op) && row_bytes(op) * static_cast<double>(rows_of(op)) > cache_ / 2;
  }

  // Empty unless only `layers` read the op's results, each within its own item.
  std::optional<Reach> reach_within(const std::vector<Layer>& layers, const Op& op) const {
    std::optional<Reach> all;
    for (const Value* result : op.results) {
      const auto readers = readers_.find(result);
      if (readers == readers_.end()) return {};
      for (const Op* reader : readers->second) {
        const auto layer = std::ranges::find(layers, reader, &Layer::op);
        const std::optional<Reach> own = layer == layers.end() ? std::nullopt : reach_of(*reader, result, kRowAxis);
        const auto is_in_own_item = [&](const Expr& read) { return read.arg(0) == indices(reader->domain)[0]; };
        if (!own || op.domain[0] != reader->domain[0] ||
            !std::ranges::all_of(reads_of(*reader, result), is_in_own_item))
          return {};
        const Reach reach{own->stride * layer->reach.stride, own->stride * layer->reach.low + own->low,
                          own->stride * layer->reach.high + own->high};
        if ((all && all->stride != reach.stride) || std::max({reach.stride, -reach.low, reach.high}) > INT16_MAX)
          return {};
        all = all ? Reach{reach.stride, std::min(all->low, reach.low), std::max(all->high, reach.high)} : reach;
      }
    }
    return all;
  }

  // The most rows with which each layer's band, and the bands that it reads, take half the cache.
  int64_t rows_that_fit(const std::vector<Layer>& layers) const {
    auto most = static_cast<double>(INT32_MAX);
    for (const Layer& layer : layers) {
      double each = 0, margins = 0;
      for (const Layer& other : layers) {
        if (&other != &layer && !mentions(layer.op->exprs, [&](const Value* read) { return read->op == other.op; }))
          continue;
        each += row_bytes(*other.op) * static_cast<double>(other.reach.stride);
        margins +=
            row_bytes(*other.op) * static_cast<double>(other.reach.high - other.reach.low + 1 - other.reach.stride);
      }
      most = std::min(most, (cache_ / 2 - margins) / each);
    }
    return static_cast<int64_t>(most);
  }

  Group measure(const std::vector<Layer>& layers) const {
    Group group{layers, rows_that_fit(layers)};
    const int64_t height = rows_of(*layers[0].op);
    if (group.rows < 1 || group.rows >= height) return {};
    const int64_t bands = align_up(height, group.rows) / group.rows, rows = align_up(height, bands) / bands;
    double work = 0, extra_work = 0, bytes = 0;
    for (const Layer& layer : layers) {
      const int64_t all = rows_of(*layer.op);
      const double row_work = work_for_an_element(*layer.op) * row_elements(*layer.op);
      work += row_work * static_cast<double>(all);
      extra_work += row_work * static_cast<double>(std::max<int64_t>(0, layer.reach.rows_for(rows, all) * bands - all));
      if (&layer != &layers[0]) bytes += row_bytes(*layer.op) * static_cast<double>(all);
    }
    // A byte's trip beyond the L2 cache and back stalls a core for about a quarter of a cycle.
    if (extra_work <= kMostExtraWork * work) group.gain = bytes * lanes_ / 2 - extra_work;
    return group;
  }

  double cache_;
  int lanes_;
  Readers readers_;
};

class BandForCache : public Rewriter {
 public:
  BandForCache(Program& program, int64_t cache_bytes, int lanes)
      : Rewriter(program), cache_bytes_(cache_bytes), lanes_(lanes) {}

 private:
  // A result's rows from `first` on, for one item.
  struct Band {
    Value* tensor;
    Expr first;
  };

  bool prepare(const Function& function) override {
    groups_.clear();
    members_.clear();
    const Planner planner(function, cache_bytes_, lanes_);
    for_each_hot_region(function.body, [&](const Region& region) {
      for (size_t n = region.ops.size(); n > 0; --n) {
        if (members_.contains(region.ops[n - 1])) continue;
        Group group = planner.plan({region.ops.data(), n});
        for (const Layer& layer : group.layers) members_.insert(layer.op);
        if (!group.layers.empty()) groups_.emplace(region.ops[n - 1], std::move(group));
      }
    });
    return !groups_.empty();
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    if (position_.empty()) return {};
    if (expr.is(ExprKind::Index)) return position_[expr.number()];
    const auto band = expr.is(ExprKind::Load) ? bands_.find(expr.value()) : bands_.end();
    if (band == bands_.end()) return {};
    Exprs at = {0, recurse(expr.arg(kRowAxis)) - band->second.first};
    for (const Expr& arg : axes_from(expr.args(), kRowAxis + 1)) at.push_back(recurse(arg));
    return load(band->second.tensor, at);
  }

  Exprs formulas_in(const Op& op, const Block& block) {
    builder().set_origins(op.origins);
    position_ = block.position();
    Exprs formulas = map(op.exprs);
    position_.clear();
    return formulas;
  }

  Expr build_band(const Group& group, const Block& block) {
    const Expr &start = block.start[kRowAxis], &rows = block.shape[kRowAxis];
    for (auto layer = group.layers.rbegin(); layer + 1 != group.layers.rend(); ++layer) {
      const Reach& reach = layer->reach;
      Block part{Exprs(layer->op->domain.size(), Expr(0)), with_axis(map(layer->op->domain), 0, 1)};
      const Expr first = maximum(start * reach.stride + reach.low, 0);
      const Expr end = minimum((start + rows - 1) * reach.stride + reach.high + 1, part.shape[kRowAxis]);
      const bool is_alike = reach.rows_for(2, INT32_MAX) == 2 && reach.low == 0 &&
                            layer->op->domain[kRowAxis] == group.layers[0].op->domain[kRowAxis];
      part.start[0] = block.start[0];
      part.start[kRowAxis] = is_alike ? start : first;
      // The bound gives the band a fixed place in the scratch.
      part.shape[kRowAxis] =
          builder().uniform(clamp(is_alike ? rows : end - first, 0, reach.rows_for(group.rows, INT32_MAX)));
      const Values results = builder().compute_all(part.shape, formulas_in(*layer->op, part));
      for (size_t n = 0; n < results.size(); ++n) bands_[layer->op->results[n]] = {results[n], part.start[kRowAxis]};
    }
    Expr element = formulas_in(*group.layers[0].op, block)[0];
    bands_.clear();
    return element;
  }

  void rewrite(const Op& op) override {
    if (!members_.contains(&op)) return copy(op);
    const auto found = groups_.find(&op);
    if (found == groups_.end()) return;
    const Group& group = found->second;
    bind(op.result(),
         compute_in_blocks(builder(), op.result()->dtype(), map(op.domain), {{0, 1}, {kRowAxis, group.rows}},
                           [&](const Block& block) { return build_band(group, block); }));
  }

  int64_t cache_bytes_;
  int lanes_;
  // By the last layer.
  std::unordered_map<const Op*, Group> groups_;
  std::unordered_set<const Op*> members_;
  // While a band is built: its part of each layer's results, and the position of the kernel at hand.
  std::unordered_map<const Value*, Band> bands_;
  Exprs position_;
};

}  // namespace

void band_for_cache(Program& program, int64_t cache_bytes, int lanes) {
  BandForCache(program, cache_bytes, lanes).run();
}

}  // namespace ingot::passes
