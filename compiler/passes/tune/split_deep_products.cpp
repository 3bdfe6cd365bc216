#include "compiler/passes/tune/split_deep_products.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tune/block_loop.h"
#include "compiler/passes/tune/convolutions.h"

namespace ingot::passes {
namespace {

// A shallower part would spend too much of its time on storing and loading the sums.
constexpr int64_t kPartDepth = 512;
constexpr int64_t kMostParts = 8;
constexpr int kPanelVectors = 4;
// With fewer rows a product waits for its weights however it is cut.
constexpr double kLeastRows = 48;

bool has_weights(const Expr& sum, const Expr& column) {
  const auto is_weight = [&](const Expr& factor) {
    return factor.is(ExprKind::Load) && factor.value()->constant && factor.index_mask() == column.index_mask();
  };
  return is_weight(sum.arg(0).arg(0)) != is_weight(sum.arg(0).arg(1));
}

class SplitDeepProducts : public Rewriter {
 public:
  SplitDeepProducts(Program& program, const Cpu& cpu) : Rewriter(program), cpu_(cpu) {}

 private:
  // The steps of the first reduced axis in a part, or 0 to leave the product whole.
  int64_t part_length(const Op& op, const Expr& sum, bool is_in_loop) const {
    const std::optional<Ints> extents = is_product(sum) ? static_shape(reduced_extents(sum)) : std::nullopt;
    if (!extents || sum.dtype() != DType::F32 || op.domain.size() < 2 || !has_weights(sum, indices(op.domain).back()))
      return 0;
    const int64_t depth = element_count(*extents), column_bytes = depth * byte_size(DType::F32);
    const auto cache = static_cast<double>(cpu_.caches.l2_bytes);
    if (depth < 2 * kPartDepth || column_bytes * op.domain.back().as_int().value_or(0) < cpu_.caches.l2_bytes) return 0;
    // A batch alone may well be 1, and so may the length of what a decoder takes in a step.
    const Shape rows = remove_axis(op.domain, static_cast<int>(op.domain.size()) - 1);
    const double least = estimate_count(rows, 1);
    const bool is_sequence = !is_in_loop && estimate_count(rows) > least * kTypicalSize;
    // The cache holds the rows, the panel at hand and the next.
    const double needed = (least + 2 * kPanelVectors * cpu_.lanes()) * static_cast<double>(column_bytes);
    if (!is_sequence && (least < kLeastRows || needed < cache)) return 0;
    const int64_t steps = extents->front(), parts = std::min({depth / kPartDepth, kMostParts, steps});
    return align_up(align_up(steps, parts) / parts, extents->size() == 1 ? cpu_.tuning.unroll : 1);
  }

  bool prepare(const Function& function) override {
    deep_.clear();
    std::unordered_set<const Op*> in_loops;
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind != OpKind::While || in_loops.contains(&op)) return;
      for (const Region& region : op.regions) for_each_op(region, [&](const Op& inner) { in_loops.insert(&inner); });
    });
    for_each_hot_op(function.body, [&](const Op& op) {
      for (const Expr& sum : op.kind == OpKind::Compute ? unguarded_reductions(op.exprs) : Exprs()) {
        if (const int64_t length = part_length(op, sum, in_loops.contains(&op))) deep_[&op].emplace_back(sum, length);
      }
    });
    return !deep_.empty();
  }

  // Adds the kernels of all parts but the last.
  Expr sum_in_parts(const Shape& domain, const Expr& sum, int64_t length) {
    const Exprs axes = reduced_axes(sum);
    const int64_t steps = *axes[0].arg(0).as_int();
    Expr total;
    for (int64_t start = 0; start < steps; start += length) {
      const Exprs own = inner_indices(with_axis(reduced_extents(sum), 0, std::min(length, steps - start)));
      const Expr term = transform(sum.arg(0), [&](const Expr& expr, auto) {
        const auto n = std::ranges::find(axes, expr) - axes.begin();
        return n == std::ssize(axes) ? Expr() : n == 0 ? own[0] + start : own[n];
      });
      const Expr part = reduce(Reducer::Sum, own, term);
      total = total ? part + load(builder().compute_all(domain, {total})[0], indices(domain)) : part;
    }
    return total;
  }

  void rewrite(const Op& op) override {
    if (!deep_.contains(&op)) return copy(op);
    const Shape domain = map(op.domain);
    Exprs formulas = map(op.exprs);
    for (const auto& [sum, length] : deep_.at(&op))
      formulas = replace_all(formulas, map(sum), sum_in_parts(domain, map(sum), length));
    bind(op.results, builder().compute_all(domain, formulas));
  }

  const Cpu& cpu_;
  // Each product to cut, and the length of its parts.
  std::unordered_map<const Op*, std::vector<std::pair<Expr, int64_t>>> deep_;
};

}  // namespace

void split_deep_products(Program& program, const Cpu& cpu) { SplitDeepProducts(program, cpu).run(); }

}  // namespace ingot::passes
