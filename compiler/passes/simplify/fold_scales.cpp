#include "compiler/passes/simplify/fold_scales.h"

#include <algorithm>

#include "compiler/ir/named_sizes.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/support/finite.h"

namespace ingot::passes {
namespace {

// product * scale + shift, where scale and shift are constant for each channel. A null shift is none.
struct Scaled {
  Expr product;
  Expr scale;
  Expr shift;
};

// The weights of a product, if they are a whole constant with the channels last. Null if not.
Expr weights_of(const Expr& sum, const Expr& channel) {
  if (!is_product(sum)) return {};
  for (const Expr& factor : sum.arg(0).args()) {
    if (!factor.is(ExprKind::Load) || !factor.value()->constant || factor.index_mask() != channel.index_mask())
      continue;
    const auto count =
        std::count_if(factor.args().begin(), factor.args().end(), [](const Expr& at) { return at.index_mask() != 0; });
    const auto axis = std::find(factor.args().begin(), factor.args().end(), channel) - factor.args().begin();
    if (count == 1 && axis < factor.value()->rank() && factor.value()->size(static_cast<int>(axis)) == channel.arg(0))
      return factor;
  }
  return {};
}

using Readers = std::unordered_map<const Value*, int>;

// The versions of a function fold alike, and equal weights are stored once, so only the busier version counts.
Readers count_readers(const Region& region) {
  Readers readers;
  for (const Op* op : region.ops) {
    for (const Expr& read : collect(op->exprs, ExprKind::Load)) ++readers[read.value()];
    if (op->regions.empty()) continue;
    Readers nested = count_readers(op->regions[0]);
    const bool are_versions = branches_on_input_sizes(*op);
    for (const auto& [value, count] : count_readers(op->regions[1]))
      nested[value] = are_versions ? std::max(nested[value], count) : nested[value] + count;
    for (const auto& [value, count] : nested) readers[value] += count;
  }
  return readers;
}

class FoldScales : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Weights that several products share would be stored once for each.
  bool prepare(const Function& function) override {
    readers_ = count_readers(function.body);
    return true;
  }

  bool is_per_channel(const Expr& expr) const {
    return !expr.has_reduce() && (expr.index_mask() & ~channel_.index_mask()) == 0 &&
           !mentions({expr}, [](const Value* value) { return !value->constant; });
  }

  std::optional<Scaled> match(const Expr& expr) const {
    if (const Expr weights = weights_of(expr, channel_)) {
      return readers_.at(weights.value()) == 1 ? std::optional(Scaled{expr, one(DType::F32), {}}) : std::nullopt;
    }
    if (!expr.has_reduce() || !(expr.is(ExprKind::Add) || expr.is(ExprKind::Sub) || expr.is(ExprKind::Mul)))
      return std::nullopt;
    const int side = expr.arg(0).has_reduce() || expr.is(ExprKind::Sub) ? 0 : 1;
    const Expr& other = expr.arg(1 - side);
    // A sum that is also used elsewhere in the formula would be computed twice.
    std::optional<Scaled> scaled =
        is_per_channel(other) && parents_.at(expr.arg(side)) == 1 ? match(expr.arg(side)) : std::nullopt;
    if (!scaled) return std::nullopt;
    if (expr.is(ExprKind::Mul))
      return Scaled{scaled->product, scaled->scale * other, scaled->shift ? scaled->shift * other : Expr()};
    const Expr added = expr.is(ExprKind::Sub) ? -other : other;
    return Scaled{scaled->product, scaled->scale, scaled->shift ? scaled->shift + added : added};
  }

  Value* per_channel(const Expr& expr) {
    return builder().compute({channel_.arg(0)}, [&](const Exprs& i) { return replace(expr, channel_, i[0]); });
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const std::optional<Scaled> scaled = channel_ && expr.dtype() == DType::F32 ? match(expr) : std::nullopt;
    if (!scaled || scaled->scale == one(DType::F32)) return {};
    const Expr weights = weights_of(scaled->product, channel_);
    const auto axis = std::find(weights.args().begin(), weights.args().end(), channel_) - weights.args().begin();
    Value* scale = per_channel(recurse(scaled->scale));
    Value* folded = builder().compute(weights.value()->shape(), [&](const Exprs& i) {
      return load(map(weights.value()), i) * load(scale, {i[axis]});
    });
    if (!folded->constant || !is_finite(*folded->constant)) return {};
    const Expr read = recurse(weights);
    if (!read.is(ExprKind::Load)) return {};
    const Expr sum = replace(recurse(scaled->product), read, load(folded, read.args()));
    return scaled->shift ? sum + load(per_channel(recurse(scaled->shift)), {channel_}) : sum;
  }

  void rewrite(const Op& op) override {
    channel_ = Expr();
    const bool has_channels = op.kind == OpKind::Compute && !op.domain.empty() && op.domain.back().as_int() > 1;
    if (!has_channels || collect(op.exprs, ExprKind::Reduce).empty()) return copy(op);
    parents_.clear();
    for (const Expr& formula : op.exprs) ++parents_[formula];
    visit(op.exprs, [&](const Expr& expr) {
      for (const Expr& arg : expr.args()) ++parents_[arg];
      return true;
    });
    channel_ = indices(op.domain).back();
    copy(op);
    channel_ = Expr();
  }

  Readers readers_;
  // Of the kernel being rewritten.
  Expr channel_;
  ExprMap<int> parents_;
};

}  // namespace

void fold_scales(Program& program) { FoldScales(program).run(); }

}  // namespace ingot::passes
