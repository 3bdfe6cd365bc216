#include "compiler/frontend/inspect.h"

namespace ingot {

std::string long_type_name(DType dtype) {
  if (dtype == DType::Bool) return "bool";
  if (dtype == DType::String) return "string";
  if (dtype == DType::C64) return "complex64";
  if (dtype == DType::BF16) return "bfloat16";
  return (is_float(dtype) ? "float" : is_signed(dtype) ? "int" : "uint") + std::to_string(8 * byte_size(dtype));
}

TensorSummary summarise_value(std::string name, const ir::Value& value) {
  Ints shape;
  for (const ir::Expr& size : value.shape()) shape.push_back(size.as_int().value_or(-1));
  return {std::move(name), long_type_name(value.dtype()), shape};
}

}  // namespace ingot
