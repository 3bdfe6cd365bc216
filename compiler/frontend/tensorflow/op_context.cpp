// Reading attributes that hold element types and choices.
#include "compiler/frontend/tensorflow/op_context.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::tf {

namespace {

DType known_dtype(const OpContext& ctx, std::string_view attr, DataType type) {
  if (const auto dtype = to_dtype(type)) return *dtype;
  ctx.refuse(fmt::format("attribute '{}' has {}, a type that Ingot lacks here", attr, to_string(type)),
             "export the model with another type, or cut the graph with --input or --output");
}

}  // namespace

DType OpContext::dtype_attr(std::string_view name, std::optional<DType> fallback) {
  if (fallback && !node().has(name)) return *fallback;
  return known_dtype(*this, name, node().get<DataType>(name));
}

std::vector<DType> OpContext::dtypes_attr(std::string_view name) const {
  std::vector<DType> dtypes;
  for (const DataType type : node().get<std::vector<DataType>>(name, {}))
    dtypes.push_back(known_dtype(*this, name, type));
  return dtypes;
}

int OpContext::choice_attr(std::string_view name, const std::vector<std::string_view>& choices) const {
  const std::string chosen = node().get(name, std::string(choices[0]));
  const auto found = std::find(choices.begin(), choices.end(), chosen);
  if (found == choices.end()) fail(fmt::format("attribute '{}' cannot be '{}'", name, chosen));
  return static_cast<int>(found - choices.begin());
}

}  // namespace ingot::tf
