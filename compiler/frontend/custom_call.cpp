#include "compiler/frontend/custom_call.h"

#include <fmt/core.h>

namespace ingot {

using namespace ir;

namespace {

int64_t integer_attribute(tensor::OpView& node, const std::string& name, ReadAttribute attribute) {
  const Array value = attribute(name);
  if (value.rank() != 0 || !is_integer(value.dtype())) {
    node.refuse(fmt::format("attribute '{}' is not an integer", name), "correct its --custom-op");
  }
  return value.int_at(0);
}

Expr evaluate(tensor::OpView& node, const std::vector<SizeTerm>& terms, ReadAttribute attribute) {
  Expr sum = 0;
  Expr sign = 1;
  Expr last = 0;
  for (const SizeTerm& term : terms) {
    Expr operand = term.attribute.empty() ? term.number : integer_attribute(node, term.attribute, attribute);
    if (term.input >= 0) {
      const Shape shape = node.input_shape(term.input);
      if (term.number >= std::ssize(shape)) {
        node.refuse(fmt::format("input {} has no axis {}", term.input, term.number), "correct its --custom-op");
      }
      operand = shape[term.number];
    }
    if (term.operation == '*' || term.operation == '/') {
      last = term.operation == '*' ? last * operand : last / operand;
      continue;
    }
    sum = sum + sign * last;
    sign = term.operation == '+' ? 1 : -1;
    last = operand;
  }
  return require_size(node, sum + sign * last, "a size of its result");
}

}  // namespace

void call_custom_op(tensor::OpView& node, const CustomOp& op, ReadAttribute attribute) {
  Values operands = node.inputs(0, node.input_count());
  for (const std::string& name : op.attributes) operands.push_back(node.builder().constant(attribute(name)));
  std::vector<Type> types;
  for (const CustomResult& result : op.results) {
    Type& type = types.emplace_back(Type{result.dtype ? *result.dtype : node.input(result.like_input)->dtype()});
    if (!result.shape) type.shape = node.input_shape(result.like_input);
    for (const auto& size : result.shape.value_or(std::vector<std::vector<SizeTerm>>())) {
      type.shape.push_back(evaluate(node, size, attribute));
    }
  }
  node.set_outputs(node.builder().call(op.function, operands, types, Effect::Foreign));
}

}  // namespace ingot
