// Reading inputs as shapes, lists of integers and constants.
#include "compiler/tensor/op_view.h"

#include <fmt/core.h>

#include "compiler/interpreter/fold.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// Shapes, axes and paddings are short. This stops a huge tensor from being taken apart into expressions.
constexpr int64_t kMaxListedInts = 1 << 16;

// Arithmetic on values that are not constants takes time quadratic in their number.
constexpr int64_t kMaxComputedInts = 64;

Value* integer_input(OpView& op, int index) {
  Value* tensor = op.input(index);
  if (!is_integer(tensor->dtype())) {
    op.fail(fmt::format("input {} must hold integers, but holds {}", index, to_string(tensor->dtype())));
  }
  return tensor;
}

}  // namespace

Values OpView::inputs(int first, int count) {
  Values tensors;
  for (int n = 0; n < count; ++n) tensors.push_back(input(first + n));
  return tensors;
}

void OpView::set_outputs(const Values& tensors) {
  for (size_t n = 0; n < tensors.size(); ++n) set_output(static_cast<int>(n), tensors[n]);
}

Shape OpView::input_shape(int index) { return builder().resolve(input(index)->shape()); }

Value* OpView::input_of_rank(int index, int rank) {
  Value* tensor = input(index);
  if (tensor->rank() != rank) {
    fail(fmt::format("input {} must have rank {}, but has shape {}", index, rank, describe_shape(tensor->shape())));
  }
  return tensor;
}

Exprs OpView::input_ints(int index) {
  Value* tensor = integer_input(*this, index);
  const auto shape = static_shape(input_shape(index));
  if (!shape) {
    refuse(fmt::format("the number of elements of input {} is known only at run time", index),
           "fix the sizes that it depends on, with --input NAME=DIMS");
  }
  const int64_t count = element_count(*shape);
  if (count > kMaxListedInts) fail(fmt::format("input {} has {} elements, which is too many", index, count));
  if (count > kMaxComputedInts && !tensor->constant) {
    refuse(fmt::format("input {} has {} elements, and at most {} may be computed at run time", index, count,
                       kMaxComputedInts),
           "make it a constant before you export the model");
  }
  Exprs elements;
  for (int64_t n = 0; n < count; ++n) {
    elements.push_back(builder().resolve(to_size(load(tensor, unflatten_index(n, to_shape(*shape))))));
  }
  return elements;
}

Expr OpView::input_int(int index) {
  const Shape shape = input_shape(index);
  require(equal(product(shape), 1), fmt::format("input {} must have one element, but has {{}}", index),
          {product(shape)});
  return static_shape(shape) ? input_ints(index)[0]
                             : builder().resolve(to_size(load(integer_input(*this, index), Exprs(shape.size(), 0))));
}

Shape OpView::input_sizes(int index) {
  Shape sizes = input_ints(index);
  for (Expr& size : sizes) size = require_size(*this, size, "a size");
  return sizes;
}

std::optional<Array> OpView::try_constant(int index) {
  Value* tensor = input(index);
  if (tensor->constant) return tensor->constant;
  if (auto folded = evaluate_constant(tensor)) return folded;

  // A few sizes, each of which an earlier check may have pinned down.
  constexpr int64_t kFewElements = 64;
  const auto shape = static_shape(input_shape(index));
  if (!shape || element_count(*shape) > kFewElements) return std::nullopt;
  Array known(tensor->dtype(), *shape);
  for (int64_t n = 0; n < known.size(); ++n) {
    const Expr element = builder().resolve(load(tensor, unflatten_index(n, to_shape(*shape))));
    if (!element.is_constant()) return std::nullopt;
    known.set_bits(n, element.bits());
  }
  return known;
}

Array OpView::constant(int index, std::string_view what) {
  auto known = try_constant(index);
  if (!known) {
    refuse(fmt::format("{} must be known at compile time", what), "make it a constant before you export the model");
  }
  return std::move(*known);
}

Value* typed_input(OpView& op, int index, TypeSet allowed) {
  Value* tensor = op.input(index);
  if (!(type_set(tensor->dtype()) & allowed)) {
    op.fail(fmt::format("input {} cannot have type {}", index, to_string(tensor->dtype())));
  }
  return tensor;
}

Values typed_inputs(OpView& op, int first, int count, TypeSet allowed) {
  Values tensors = {typed_input(op, first, allowed)};
  for (int n = 1; n < count; ++n) tensors.push_back(typed_input(op, first + n, type_set(tensors[0]->dtype())));
  return tensors;
}

Expr scalar_input(OpView& op, int index, TypeSet allowed) {
  Value* tensor = typed_input(op, index, allowed);
  const Expr count = product(op.input_shape(index));
  op.require(equal(count, 1), fmt::format("input {} must have one element, not {{}}", index), {count});
  return load(tensor, Exprs(tensor->rank(), Expr(0)));
}

}  // namespace ingot::tensor
