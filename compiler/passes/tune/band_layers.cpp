#include "compiler/passes/tune/band_layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/ir/axes.h"
#include "compiler/ir/estimate.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tune/block_loop.h"
#include "compiler/passes/tune/row_reach.h"

namespace ingot::passes {
namespace {

constexpr int kLongestChain = 4;
constexpr int64_t kMostBands = 32;
// Less is not worth a loop.
constexpr int64_t kLeastSavedBytes = 2048;

// The ops from `first` to `last` of a function's body. Each but the last is read only by the next.
struct Chain {
  int first, last, axis;
  // Of the last result, in one band.
  int64_t rows;
  // The input that the result replaces, if any.
  const Value* replaced;
  int64_t bytes;
  double extra_work;
};

int64_t size_of(const Value* tensor, int axis) { return *tensor->size(axis).as_int(); }
int64_t bytes_of(const Value* tensor) {
  return element_count(*static_shape(tensor->shape())) * byte_size(tensor->dtype());
}

double work_of(const Op& op) { return work_for_an_element(op) * estimate_count(op.domain); }

// Chooses the chains of one function, whose sizes are all fixed.
class Planner {
 public:
  explicit Planner(const Function& function) : ops_(function.body.ops), live_bytes_(ops_.size() + 1) {
    for (int n = 0; n < std::ssize(ops_); ++n) {
      for (const Value* result : ops_[n]->results) {
        if (owner_of(result) == result) lives_[result] = {n, n};
      }
      for_each_op(Region{{ops_[n]}}, [&](const Op& op) {
        for_each_use(op, [&](Value* used, bool) { use(used, n); });
        all_work_ += op.kind == OpKind::Compute ? work_of(op) : 0;
      });
    }
    for (const Value* output : function.body.yields) use(output, static_cast<int>(ops_.size()));
    std::vector<int64_t> changes(ops_.size() + 2);
    for (const auto& [tensor, life] : lives_) {
      changes[life.first] += bytes_of(tensor);
      changes[life.last + 1] -= bytes_of(tensor);
    }
    std::partial_sum(changes.begin(), changes.end() - 1, live_bytes_.begin());
  }

  std::vector<Chain> plan(double most_extra_work) {
    const int64_t peak = std::ranges::max(live_bytes_);
    if (peak < 2 * kLeastSavedBytes) return {};
    for (int last = 0; last < std::ssize(ops_); ++last) add_chains_ending_at(last);
    std::vector<Chain> best;
    for (int64_t limit = peak - std::max(peak / 10, kLeastSavedBytes); limit > peak / 8; limit -= limit / 20) {
      std::optional<std::vector<Chain>> found = cheapest_within(limit, most_extra_work * all_work_);
      if (!found) break;
      best = std::move(*found);
    }
    return best;
  }

 private:
  struct Life {
    int first, last;
  };

  void use(const Value* tensor, int position) {
    if (const auto found = lives_.find(owner_of(tensor)); found != lives_.end()) found->second.last = position;
  }

  bool is_layer(int n) const { return n >= 0 && ops_[n]->kind == OpKind::Compute && ops_[n]->results.size() == 1; }

  // A dying tensor like the result, of which the chain reads only the element at the result's position.
  const Value* replaceable_input(int first, int last) const {
    const Op& op = *ops_[last];
    for (const Expr& read : collect(op.exprs, ExprKind::Load)) {
      const auto life = lives_.find(read.value());
      if (life == lives_.end() || life->second.first >= first || life->second.last != last) continue;
      if (read.value()->type != op.result()->type || read.args() != indices(op.domain)) continue;
      size_t reads = 0;
      for (int n = first; n <= last; ++n) reads += reads_of(*ops_[n], read.value()).size();
      if (reads == 1) return read.value();
    }
    return nullptr;
  }

  // Adds what the chain needs beyond the tensors that are alive before it: its result, and two neighbouring bands.
  Chain measure(Chain chain) const {
    const Value* result = ops_[chain.last]->result();
    const int64_t height = size_of(result, chain.axis), bands = align_up(height, chain.rows) / chain.rows;
    if (height % chain.rows != 0) chain.replaced = nullptr;
    int64_t rows = chain.rows, later_band = 0, most = 0;
    // Each band is copied into the result.
    chain.extra_work = estimate_count(result->shape()) + static_cast<double>(bands) * 100;
    for (int n = chain.last; n >= chain.first; --n) {
      const Value* tensor = ops_[n]->result();
      const int64_t all = size_of(tensor, chain.axis);
      if (n < chain.last) rows = reach_of(*ops_[n + 1], tensor, chain.axis)->rows_for(rows, all);
      const int64_t band = bytes_of(tensor) / all * rows;
      most = std::max(most, band + std::exchange(later_band, band));
      chain.extra_work +=
          work_of(*ops_[n]) * std::max(static_cast<double>(rows * bands) / static_cast<double>(all) - 1, 0.0);
    }
    chain.bytes += most + (chain.replaced ? 0 : bytes_of(result));
    return chain;
  }

  void add_chains_ending_at(int last) {
    std::vector<Chain>& chains = chains_.emplace_back();
    if (!is_layer(last) || bytes_of(ops_[last]->result()) == 0) return;
    const Shape& shape = ops_[last]->domain;
    const int axis = static_cast<int>(std::ranges::find_if_not(shape, &Expr::is_one) - shape.begin());
    if (axis + 1 >= std::ssize(shape)) return;
    const int64_t height = *shape[axis].as_int();
    for (int first = last; first > last - kLongestChain && is_layer(first); --first) {
      const Value* made = ops_[first]->result();
      if (first < last &&
          (lives_.at(made).last != first + 1 || bytes_of(made) == 0 || !reach_of(*ops_[first + 1], made, axis)))
        return;
      Chain chain{first, last, axis, 0, replaceable_input(first, last), live_bytes_[first] - bytes_of(made), 0};
      for (int64_t bands = 2; bands <= std::min(height, kMostBands); ++bands) {
        const int64_t rows = align_up(height, bands) / bands;
        if (std::exchange(chain.rows, rows) != rows) chains.push_back(measure(chain));
      }
    }
  }

  // By dynamic programming: `least[n]` is the least extra work that keeps the first n ops within the limit.
  std::optional<std::vector<Chain>> cheapest_within(int64_t limit, double most_work) const {
    std::vector<double> least = {0};
    std::vector<const Chain*> choices(ops_.size());
    for (size_t n = 0; n < ops_.size(); ++n) {
      least.push_back(live_bytes_[n] <= limit ? least[n] : INFINITY);
      for (const Chain& chain : chains_[n]) {
        if (chain.bytes > limit || !(least[chain.first] + chain.extra_work < least.back())) continue;
        least.back() = least[chain.first] + chain.extra_work;
        choices[n] = &chain;
      }
    }
    if (least.back() > most_work) return {};
    std::vector<Chain> chosen;
    for (int n = static_cast<int>(ops_.size()) - 1; n >= 0; n = (choices[n] ? choices[n]->first : n) - 1) {
      if (choices[n]) chosen.push_back(*choices[n]);
    }
    return chosen;
  }

  const std::vector<Op*>& ops_;
  std::unordered_map<const Value*, Life> lives_;
  // By op, and at the end.
  std::vector<int64_t> live_bytes_;
  // By their last op.
  std::vector<std::vector<Chain>> chains_;
  double all_work_ = 0;
};

class BandLayers : public Rewriter {
 public:
  BandLayers(Program& program, double most_extra_work) : Rewriter(program), most_extra_work_(most_extra_work) {}

 private:
  bool prepare(const Function& function) override {
    chain_of_.clear();
    ops_ = &function.body.ops;
    for (const Op* op : *ops_) {
      if (!std::ranges::all_of(op->results,
                               [](const Value* result) { return static_shape(result->shape()).has_value(); }))
        return false;
    }
    for (const Chain& chain : Planner(function).plan(most_extra_work_)) {
      for (int n = chain.first; n <= chain.last; ++n) chain_of_.emplace((*ops_)[n], chain);
    }
    return !chain_of_.empty();
  }

  // `rows` rows of op `n`'s result, from `start` on. `so_far` is the chain's result, as far as it has been filled.
  Value* band(const Chain& chain, int n, const Expr& start, int64_t rows, Value* so_far) {
    const Op& op = *(*ops_)[n];
    const Value* operand = n > chain.first ? (*ops_)[n - 1]->result() : nullptr;
    Value* operand_band = nullptr;
    Expr operand_start;
    if (operand) {
      // Near an edge the band moves inwards, so that all its rows exist.
      const Reach reach = *reach_of(op, operand, chain.axis);
      const int64_t all = size_of(operand, chain.axis), count = reach.rows_for(rows, all);
      operand_start = clamp(start * reach.stride + reach.low, 0, all - count);
      operand_band = band(chain, n - 1, operand_start, count, so_far);
    }
    builder().set_origins(op.origins);
    return builder().compute(with_axis(op.domain, chain.axis, rows), [&](const Exprs& i) {
      const Exprs position = with_axis(i, chain.axis, i[chain.axis] + start);
      return transform(op.exprs[0], [&](const Expr& expr, Recurse recurse) -> Expr {
        if (expr.is(ExprKind::Index)) return position[expr.number()];
        if (expr.is(ExprKind::Size)) return map(expr);
        if (!expr.is(ExprKind::Load)) return {};
        Exprs at;
        for (const Expr& arg : expr.args()) at.push_back(recurse(arg));
        if (expr.value() == operand)
          return load(operand_band, with_axis(at, chain.axis, at[chain.axis] - operand_start));
        return load(expr.value() == chain.replaced ? so_far : map(expr.value()), at);
      });
    });
  }

  void rewrite(const Op& op) override {
    const auto found = chain_of_.find(&op);
    if (found == chain_of_.end()) return copy(op);
    const Chain& chain = found->second;
    if (&op != (*ops_)[chain.last]) return;
    const auto element = [&](const Block& block) {
      const int64_t rows = *block.shape[chain.axis].as_int();
      return load(band(chain, chain.last, block.start[chain.axis], rows, block.tensor), indices(block.shape));
    };
    Value* base = chain.replaced ? map(chain.replaced) : nullptr;
    bind(op.result(),
         compute_in_blocks(builder(), op.result()->dtype(), op.domain, {{chain.axis, chain.rows}}, element, base));
  }

  double most_extra_work_;
  const std::vector<Op*>* ops_ = nullptr;
  std::unordered_map<const Op*, Chain> chain_of_;
};

}  // namespace

void band_layers(Program& program, double most_extra_work) { BandLayers(program, most_extra_work).run(); }

}  // namespace ingot::passes
