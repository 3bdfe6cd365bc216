// One table, in the order of ONNX's numbers.
#include "compiler/frontend/onnx/element_types.h"

#include <fmt/core.h>
#include <iterator>

namespace ingot::onnx {

namespace {

struct ElementType {
  const char* name;
  std::optional<DType> dtype = {};
};

using enum DType;
constexpr ElementType kTypes[] = {
    {"undefined"},      {"float32", F32}, {"uint8", U8},      {"int8", I8},   {"uint16", U16},    {"int16", I16},
    {"int32", I32},     {"int64", I64},   {"string", String}, {"bool", Bool}, {"float16", F16},   {"float64", F64},
    {"uint32", U32},    {"uint64", U64},  {"complex64"},      {"complex128"}, {"bfloat16", BF16}, {"float8e4m3fn"},
    {"float8e4m3fnuz"}, {"float8e5m2"},   {"float8e5m2fnuz"}, {"uint4"},      {"int4"},           {"float4e2m1"},
    {"float8e8m0"},     {"uint2"},        {"int2"},
};

bool is_listed(int64_t element_type) { return element_type >= 0 && element_type < std::ssize(kTypes); }

}  // namespace

std::optional<DType> to_dtype(int64_t element_type) {
  return is_listed(element_type) ? kTypes[element_type].dtype : std::nullopt;
}

std::string type_name(int64_t element_type) {
  return is_listed(element_type) ? kTypes[element_type].name : fmt::format("type number {}", element_type);
}

}  // namespace ingot::onnx
