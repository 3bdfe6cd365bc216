// Sets of element types, and the type that arithmetic is done in.
#pragma once

#include "compiler/ir/expr.h"

namespace ingot::tensor {

// A set of element types, joined with `|`.
using TypeSet = uint32_t;
constexpr TypeSet type_set(DType dtype) { return TypeSet{1} << static_cast<int>(dtype); }
constexpr TypeSet type_set(DType first, DType last) { return 2 * type_set(last) - type_set(first); }
constexpr TypeSet kBools = type_set(DType::Bool);
constexpr TypeSet kIntegers = type_set(DType::I8, DType::U64);
constexpr TypeSet kFloats = type_set(DType::F16, DType::F64);
constexpr TypeSet kComplex = type_set(DType::C64);
constexpr TypeSet kReals = kIntegers | kFloats;
constexpr TypeSet kNumbers = kReals | kComplex;
constexpr TypeSet kAllTypes = kNumbers | kBools | type_set(DType::String);

// The type to accumulate in: f32 for f16 and bf16.
constexpr DType widened(DType dtype) { return is_half(dtype) ? DType::F32 : dtype; }
inline ir::Expr widen(const ir::Expr& x) { return ir::cast(widened(x.dtype()), x); }

}  // namespace ingot::tensor
