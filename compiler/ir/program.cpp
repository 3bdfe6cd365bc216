#include "compiler/ir/program.h"

namespace ingot::ir {

bool Value::owns_size(int axis) const {
  const Expr& extent = size(axis);
  return extent && extent.is(ExprKind::Size) && extent.value() == this && extent.number() == axis;
}

bool Value::owns_a_size() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (owns_size(axis)) return true;
  }
  return false;
}

std::optional<Ints> static_shape(const Shape& shape) {
  Ints sizes;
  for (const Expr& size : shape) {
    const std::optional<int64_t> fixed = size.as_int();
    if (!fixed) return std::nullopt;
    sizes.push_back(*fixed);
  }
  return sizes;
}

Shape to_shape(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

Op* Function::new_op(OpKind kind) {
  ops_.push_back(std::make_unique<Op>());
  ops_.back()->kind = kind;
  return ops_.back().get();
}

Value* Function::new_value(Type type, Op* op, int scope, Ints size_bounds) {
  static uint64_t last_id = 0;
  Value* value = values_.emplace_back(std::make_unique<Value>()).get();
  value->id = ++last_id;
  value->type = std::move(type);
  value->op = op;
  value->scope = scope;
  value->size_bounds = std::move(size_bounds);
  for (int axis = 0; axis < (value->is_list() ? 1 : value->rank()); ++axis) {
    if (!value->size(axis)) value->type.shape[axis] = Expr::make(ExprKind::Size, DType::I64, {}, axis, value);
  }
  return value;
}

Value* Function::new_constant(Array array) {
  Value* value = new_value({array.dtype(), to_shape(array.shape())}, nullptr, 0);
  value->is_splat = array.is_splat();
  value->constant = std::move(array);
  return value;
}

}  // namespace ingot::ir
