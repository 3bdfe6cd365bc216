// The builder's list ops.
#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

Shape element_shape_of(const Value* list) { return axes_from(list->shape(), 1); }

}  // namespace

Value* Builder::list_new(DType dtype, const Expr& length, const std::optional<Shape>& element_shape) {
  const Shape shape = uniform_shape(insert_axis(element_shape.value_or(Shape()), 0, length));
  Op* op = new_op(OpKind::ListNew, {});
  op->number = element_shape.has_value();
  add_result(op, {dtype, shape, element_shape ? TypeKind::List : TypeKind::BlankList});
  return append(op)[0];
}

Value* Builder::list_from(Value* tensor) {
  INGOT_ASSERT(tensor->rank() > 0);
  Op* op = new_op(OpKind::ListFrom, {tensor});
  add_result(op, {tensor->dtype(), resolve(tensor->shape()), TypeKind::List});
  return append(op)[0];
}

Value* Builder::list_get(Value* list, const Expr& position, const Shape& unwritten_shape) {
  INGOT_ASSERT(list->type.kind == TypeKind::List);
  const Shape shape = resolve(element_shape_of(list));
  Op* op = new_op(OpKind::ListGet, {list});
  op->exprs = {uniform(to_size(position))};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_given = axis < unwritten_shape.size() && unwritten_shape[axis];
    op->exprs.push_back(shape[axis] ? shape[axis] : is_given ? uniform(to_size(unwritten_shape[axis])) : Expr(-1));
  }
  add_result(op, {list->dtype(), shape});
  return append(op)[0];
}

Value* Builder::list_set(Value* list, const Expr& position, Value* element) {
  INGOT_ASSERT(list->is_list() && list->dtype() == element->dtype());
  Shape shape = resolve(element->shape());
  if (list->type.kind == TypeKind::List) {
    INGOT_ASSERT(list->rank() == element->rank() + 1);
    const Shape before = resolve(element_shape_of(list));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (before[axis] != shape[axis]) shape[axis] = Expr();
    }
  }
  Op* op = new_op(OpKind::ListSet, {list, element});
  op->exprs = {uniform(to_size(position))};
  add_result(op, {list->dtype(), insert_axis(shape, 0, list->size(0)), TypeKind::List});
  return append(op)[0];
}

Value* Builder::list_resize(Value* list, const Expr& length) {
  Type type = list->type;
  type.shape[0] = uniform_shape({length})[0];
  if (type.shape[0] == resolve(list->size(0))) return list;
  Op* op = new_op(OpKind::ListResize, {list});
  add_result(op, type);
  return append(op)[0];
}

Value* Builder::list_stack(Value* list, const Shape& element_shape) {
  Shape shape = uniform_shape(element_shape);
  if (list->type.kind == TypeKind::BlankList) {
    std::replace(shape.begin(), shape.end(), Expr(), Expr(0));
    return fill(insert_axis(shape, 0, list->size(0)), zero(list->dtype()));
  }
  shape.resize(list->rank() - 1);
  for (int axis = 1; axis < list->rank(); ++axis) {
    if (list->size(axis)) shape[axis - 1] = list->size(axis);
  }
  Op* op = new_op(OpKind::ListStack, {list});
  add_result(op, {list->dtype(), resolve(insert_axis(shape, 0, list->size(0)))});
  return append(op)[0];
}

}  // namespace ingot::ir
