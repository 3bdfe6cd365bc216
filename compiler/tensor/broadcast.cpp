// A free size may turn out to be 1, so whether an operand stretches can be a run-time question.
#include "compiler/tensor/broadcast.h"

#include <algorithm>

#include "compiler/ir/named_sizes.h"

namespace ingot::tensor {

using namespace ir;

namespace {

bool includes(const Expr& size, const Expr& part) {
  const Expr whole = spelled_out(size);
  return whole.is(ExprKind::Broadcast) && apply(ExprKind::Broadcast, {whole, part}) == whole;
}

Expr broadcast_sizes(Checker& checker, const Expr& a, const Expr& b) {
  if (a == b || b.as_int() == 1) return a;
  if (a.as_int() == 1) return b;
  // A size that has gone into a broadcast has been checked against the others there.
  if (includes(a, b)) return a;
  if (includes(b, a)) return b;
  const Expr a_stretches = checker.builder().resolve(equal(a, 1));
  const Expr b_stretches = checker.builder().resolve(equal(b, 1));
  checker.require(equal(a, b) | a_stretches | b_stretches, "sizes {} and {} do not broadcast", {a, b});
  if (a_stretches.is_false() && !b.is_constant()) return a;
  if (b_stretches.is_false()) return b;
  return checker.builder().uniform(apply(ExprKind::Broadcast, {a, b}));
}

}  // namespace

Shape broadcast_shapes(Checker& checker, const Shape& a, const Shape& b) {
  const size_t rank = std::max(a.size(), b.size());
  const auto size = [&](const Shape& shape, size_t axis) {
    return axis + shape.size() < rank ? Expr(1) : checker.builder().resolve(shape[axis + shape.size() - rank]);
  };
  Shape result;
  for (size_t axis = 0; axis < rank; ++axis) result.push_back(broadcast_sizes(checker, size(a, axis), size(b, axis)));
  return checker.builder().resolve(result);
}

Exprs broadcast_position(const Builder& b, const Shape& shape, const Shape& result, const Exprs& position) {
  const size_t skipped = result.size() - shape.size();
  Exprs read;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr size = b.resolve(shape[axis]);
    const Expr& i = position[skipped + axis];
    if (size.as_int() == 1) {
      read.emplace_back(0);
    } else if (size == b.resolve(result[skipped + axis])) {
      read.push_back(i);
    } else {
      read.push_back(i * cast(DType::I64, b.resolve(not_equal(size, 1))));
    }
  }
  return read;
}

Value* broadcast_to(Builder& b, Value* tensor, const Shape& shape) {
  if (b.resolve(tensor->shape()) == b.resolve(shape)) return tensor;
  return b.compute(shape,
                   [&](const Exprs& i) { return load(tensor, broadcast_position(b, tensor->shape(), shape, i)); });
}

Value* map_broadcast(Checker& checker, const Values& operands, FunctionRef<Expr(const Exprs&)> formula) {
  Builder& b = checker.builder();
  Shape shape;
  for (Value* operand : operands) shape = broadcast_shapes(checker, shape, operand->shape());
  return b.compute(shape, [&](const Exprs& i) {
    Exprs elements;
    for (Value* operand : operands)
      elements.push_back(load(operand, broadcast_position(b, operand->shape(), shape, i)));
    return formula(elements);
  });
}

}  // namespace ingot::tensor
