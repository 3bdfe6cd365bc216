// Turns a node's attributes into a custom op's operands.
#include "compiler/frontend/tensorflow/translate/import_custom_op.h"

#include <fmt/core.h>

#include "compiler/frontend/custom_call.h"

namespace ingot::tf {

namespace {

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
  call_custom_op(ctx, op, [&](const std::string& name) { return attribute_as_array(ctx, name); });
}

}  // namespace ingot::tf
