// Runs the formulas backwards: each load of a tensor becomes a scatter that adds to that tensor's gradient.
#include "compiler/frontend/tensorflow/ops/training/adjoint.h"

#include <algorithm>
#include <map>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/ir/walk.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

class Adjoint {
 public:
  Adjoint(Builder& b, Value* input) : b_(b), input_(input) {}

  Value* run(Value* result, Value* gradient) {
    gradients_[result] = cast_tensor(b_, widened(gradient->dtype()), gradient);
    while (!gradients_.empty() && gradients_.begin()->first != input_) {
      const auto entry = gradients_.extract(gradients_.begin());
      pass_back(entry.key(), entry.mapped());
    }
    return gradient_of(input_);
  }

 private:
  // A tensor's gradient is complete once all newer tensors have passed theirs back.
  struct NewestFirst {
    bool operator()(const Value* a, const Value* b) const { return a->id > b->id; }
  };

  // One load, and what its element gains where the condition holds.
  struct Share {
    Expr read, condition, amount;
  };

  bool varies(const Value* value) {
    if (value == input_) return true;
    if (!value->op || value->id < input_->id) return false;
    if (const auto known = varies_.find(value); known != varies_.end()) return known->second;
    bool found = false;
    for_each_use(*value->op,
                 [&](Value* used, bool reads_data) { found |= reads_data && used != value && varies(used); });
    return varies_[value] = found;
  }

  bool varies(const Expr& expr) {
    return std::ranges::any_of(collect({expr}, ExprKind::Load), [&](const Expr& read) { return varies(read.value()); });
  }

  Value* gradient_of(Value* tensor) {
    const auto found = gradients_.find(tensor);
    return found != gradients_.end() ? found->second : b_.fill(tensor->shape(), zero(widened(tensor->dtype())));
  }

  void add_gradient(Value* tensor, Value* more) {
    if (!varies(tensor)) return;
    Value*& sum = gradients_[tensor];
    sum = sum ? b_.compute(tensor->shape(), [&](const Exprs& i) { return load(sum, i) + load(more, i); }) : more;
  }

  void pass_back(const Value* tensor, Value* gradient) {
    if (!varies(tensor)) return;
    if (is_made_by(tensor, OpKind::Reshape)) {
      Value* source = tensor->op->operands[0];
      return add_gradient(source, b_.reshape(gradient, source->shape()));
    }
    if (is_made_by(tensor, OpKind::Concat)) {
      const int axis = tensor->op->number;
      Expr start = 0;
      for (Value* piece : tensor->op->operands) {
        add_gradient(piece, slice_axis(b_, gradient, axis, start, piece->size(axis)));
        start = start + piece->size(axis);
      }
      return;
    }
    INGOT_ASSERT(is_made_by(tensor, OpKind::Compute));
    shares_.clear();
    inner_.clear();
    split(formula_of(tensor), boolean(true), load(gradient, indices(tensor->op->domain)));
    for (const Share& share : shares_) scatter(tensor->op->domain, share);
  }

  void split(const Expr& expr, const Expr& condition, const Expr& amount) {
    if (!varies(expr)) return;
    switch (expr.kind()) {
      case ExprKind::Load: return add_share({expr, condition, amount});
      case ExprKind::Cast: return split(expr.arg(0), condition, amount);
      case ExprKind::Neg: return split(expr.arg(0), condition, -amount);
      case ExprKind::Add:
      case ExprKind::Sub:
        split(expr.arg(0), condition, amount);
        return split(expr.arg(1), condition, expr.is(ExprKind::Add) ? amount : -amount);
      case ExprKind::Mul: {
        const int factor = varies(expr.arg(0)) ? 1 : 0;
        INGOT_ASSERT(!varies(expr.arg(factor)));
        return split(expr.arg(1 - factor), condition, amount * cast(amount.dtype(), expr.arg(factor)));
      }
      case ExprKind::Div:
        INGOT_ASSERT(!varies(expr.arg(1)));
        return split(expr.arg(0), condition, amount / cast(amount.dtype(), expr.arg(1)));
      case ExprKind::Select:
      case ExprKind::When:
        split(expr.arg(1), when(condition, expr.arg(0), boolean(false)), amount);
        return split(expr.arg(2), when(condition, ~expr.arg(0), boolean(false)), amount);
      default:
        INGOT_ASSERT(expr.is(ExprKind::Reduce) && static_cast<Reducer>(expr.number()) == Reducer::Sum);
        INGOT_ASSERT(inner_.empty() && shares_.empty());
        inner_ = axes_from(expr.args(), 1);
        return split(expr.arg(0), condition, amount);
    }
  }

  void add_share(const Share& share) {
    for (Share& other : shares_) {
      if (other.read != share.read || other.condition != share.condition) continue;
      other.amount = other.amount + share.amount;
      return;
    }
    shares_.push_back(share);
  }

  // The axes of a sum become the outer axes of the scatter, so that its last axis stays that of the tensor.
  void scatter(const Shape& domain, const Share& share) {
    Shape extents;
    for (const Expr& axis : inner_) extents.push_back(axis.arg(0));
    Value* source = share.read.value();
    Value* so_far = gradient_of(source);
    gradients_[source] = accumulate(b_, Reducer::Sum, so_far, join_axes({extents, domain}), [&](const Exprs& i) {
      const Exprs parts = transform(join_axes({{share.amount, share.condition}, share.read.args()}),
                                    [&](const Expr& expr, auto) -> Expr {
                                      if (expr.is(ExprKind::Index)) return i[extents.size() + expr.number()];
                                      const auto axis = std::ranges::find(inner_, expr);
                                      return axis == inner_.end() ? Expr() : i[axis - inner_.begin()];
                                    });
      return Write{axes_from(parts, 2), cast(so_far->dtype(), parts[0]), parts[1]};
    });
  }

  Builder& b_;
  Value* input_;
  std::map<Value*, Value*, NewestFirst> gradients_;
  std::unordered_map<const Value*, bool> varies_;
  // Of the formula in hand.
  std::vector<Share> shares_;
  Exprs inner_;
};

}  // namespace

Value* apply_adjoint(OpContext& ctx, const Type& input, Value* result_gradient, FunctionRef<Value*(Value*)> forward) {
  Builder& b = ctx.builder();
  // Nothing reads it in the end, since the gradient of a linear function does not depend on the point.
  Value* unknown = b.allocate(input.dtype, input.shape);
  Value* result = forward(unknown);
  require_same_shape(ctx, result->shape(), result_gradient->shape(), "the forward op's result and its gradient");
  return cast_tensor(b, input.dtype, Adjoint(b, unknown).run(result, result_gradient));
}

}  // namespace ingot::tf
