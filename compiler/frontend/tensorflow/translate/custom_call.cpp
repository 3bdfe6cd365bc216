// Works out a custom op's operands and the sizes of its results.
#include "compiler/frontend/tensorflow/translate/custom_call.h"

#include <fmt/core.h>

namespace ingot::tf {

using namespace ir;

namespace {

Expr evaluate(OpContext& ctx, const std::vector<SizeTerm>& terms) {
  Expr sum = 0;
  Expr sign = 1;
  Expr last = 0;
  for (const SizeTerm& term : terms) {
    Expr operand = term.attribute.empty() ? term.number : ctx.node().get<int64_t>(term.attribute);
    if (term.input >= 0) {
      const Shape shape = ctx.input_shape(term.input);
      if (term.number >= std::ssize(shape)) {
        ctx.refuse(fmt::format("input {} has no axis {}", term.input, term.number), "correct its --custom-op");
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
  return require_size(ctx, sum + sign * last, "a size of its result");
}

template <typename T>
std::optional<std::vector<T>> items_of(const std::vector<Attr>& attrs) {
  std::vector<T> items;
  for (const Attr& attr : attrs) {
    if (!std::holds_alternative<T>(attr.value)) return std::nullopt;
    items.push_back(std::get<T>(attr.value));
  }
  return items;
}

Array attribute_as_array(OpContext& ctx, const std::string& name) {
  const auto found = ctx.node().attrs.find(name);
  if (found == ctx.node().attrs.end()) {
    ctx.refuse(fmt::format("it has no attribute '{}'", name),
               "correct its --custom-op, or export the model without stripping default attributes");
  }
  const Attr& attr = found->second;
  if (const auto* tensor = std::get_if<TensorAttr>(&attr.value)) return tensor->decode();
  const auto* list = std::get_if<std::vector<Attr>>(&attr.value);
  const std::vector<Attr> items = list ? *list : std::vector{attr};
  const Ints shape = list ? Ints{std::ssize(items)} : Ints{};
  if (const auto ints = items_of<int64_t>(items)) return Array::from_ints(DType::I64, shape, *ints);
  if (const auto reals = items_of<double>(items)) return Array::from_doubles(DType::F32, shape, *reals);
  if (const auto bools = items_of<bool>(items))
    return Array::from_ints(DType::Bool, shape, {bools->begin(), bools->end()});
  if (const auto strings = items_of<std::string>(items)) return Array::from_strings(shape, *strings);
  ctx.refuse(fmt::format("attribute '{}' is not a number, a string, a tensor or a list of the first two", name),
             "leave it out of --custom-op");
}

}  // namespace

void import_custom_op(OpContext& ctx, const CustomOp& op) {
  Values operands = ctx.inputs(0, ctx.input_count());
  for (const std::string& name : op.attributes)
    operands.push_back(ctx.builder().constant(attribute_as_array(ctx, name)));
  std::vector<Type> types;
  for (const CustomResult& result : op.results) {
    Type& type = types.emplace_back(Type{result.dtype ? *result.dtype : ctx.input(result.like_input)->dtype()});
    if (!result.shape) type.shape = ctx.input_shape(result.like_input);
    for (const auto& size : result.shape.value_or(std::vector<std::vector<SizeTerm>>())) {
      type.shape.push_back(evaluate(ctx, size));
    }
  }
  ctx.set_outputs(ctx.builder().call(op.function, operands, types, Effect::Foreign));
}

}  // namespace ingot::tf
