// Element types, and one element held as 64 bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ingot {

// The numbers are those of ingot_type in ingot.h and of rt::Type. C64 is a pair of F32, real part first.
enum class DType : uint8_t { Bool = 1, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, String };

constexpr bool is_signed(DType type) { return type >= DType::I8 && type <= DType::I64; }
constexpr bool is_unsigned(DType type) { return type >= DType::U8 && type <= DType::U64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(DType type) { return type >= DType::F16 && type <= DType::F64; }
constexpr bool is_half(DType type) { return type == DType::F16 || type == DType::BF16; }

int byte_size(DType type);
std::string_view to_string(DType type);  // "f32", "bool", "string"
std::optional<DType> parse_dtype(std::string_view name);

// An element's bytes: sign-extended for signed integers, zero-extended otherwise, a handle for a string.
// All zero is every type's zero, and the empty string.
using Bits = uint64_t;

// Cuts `bits` to the type's width and extends it again.
Bits wrap_bits(DType type, uint64_t bits);
// Floats round to nearest even. Integers truncate and saturate, and NaN gives 0.
Bits bits_from_double(DType type, double value);
// Integers wrap.
Bits bits_from_int(DType type, int64_t value);
double bits_to_double(DType type, Bits bits);
// The least and the greatest finite value.
Bits lowest_bits(DType type);
Bits highest_bits(DType type);

}  // namespace ingot
