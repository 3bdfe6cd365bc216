#include "compiler/support/dtype.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/support/error.h"
#include "runtime/half.h"

namespace ingot {
namespace {

struct Description {
  std::string_view name;
  int bytes;
};

constexpr std::array<Description, 15> kDescriptions = {Description{"bool", 1},
                                                       {"i8", 1},
                                                       {"i16", 2},
                                                       {"i32", 4},
                                                       {"i64", 8},
                                                       {"u8", 1},
                                                       {"u16", 2},
                                                       {"u32", 4},
                                                       {"u64", 8},
                                                       {"f16", 2},
                                                       {"bf16", 2},
                                                       {"f32", 4},
                                                       {"f64", 8},
                                                       {"c64", 8},
                                                       {"string", 8}};

const Description& describe(DType type) { return kDescriptions[static_cast<int>(type) - 1]; }

}  // namespace

int byte_size(DType type) { return describe(type).bytes; }

std::string_view to_string(DType type) { return describe(type).name; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t i = 0; i < kDescriptions.size(); ++i) {
    if (kDescriptions[i].name == name) return static_cast<DType>(i + 1);
  }
  return std::nullopt;
}

Bits wrap_bits(DType type, uint64_t bits) {
  if (type == DType::Bool) return (bits & 0xff) != 0;
  const int spare = 64 - 8 * byte_size(type);
  return is_signed(type) ? static_cast<Bits>(static_cast<int64_t>(bits << spare) >> spare) : bits << spare >> spare;
}

Bits bits_from_double(DType type, double value) {
  switch (type) {
    case DType::Bool: return value != 0;
    case DType::F16: return rt::float_to_f16(static_cast<float>(value));
    case DType::BF16: return rt::float_to_bf16(static_cast<float>(value));
    case DType::F32:
    case DType::C64: return std::bit_cast<uint32_t>(static_cast<float>(value));
    case DType::F64: return std::bit_cast<uint64_t>(value);
    case DType::String: INGOT_UNREACHABLE("a string is not a number");
    default: break;
  }
  if (std::isnan(value)) return 0;
  if (value <= bits_to_double(type, lowest_bits(type))) return lowest_bits(type);
  if (value >= bits_to_double(type, highest_bits(type))) return highest_bits(type);
  return is_signed(type) ? static_cast<Bits>(static_cast<int64_t>(value)) : static_cast<Bits>(value);
}

Bits bits_from_int(DType type, int64_t value) {
  if (is_integer(type)) return wrap_bits(type, value);
  if (type == DType::F32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return bits_from_double(type, static_cast<double>(value));
}

double bits_to_double(DType type, Bits bits) {
  switch (type) {
    case DType::F16: return rt::f16_to_float(static_cast<uint16_t>(bits));
    case DType::BF16: return rt::bf16_to_float(static_cast<uint16_t>(bits));
    case DType::F32:
    case DType::C64: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::F64: return std::bit_cast<double>(bits);
    case DType::String: INGOT_UNREACHABLE("a string is not a number");
    default: return is_signed(type) ? static_cast<double>(static_cast<int64_t>(bits)) : static_cast<double>(bits);
  }
}

Bits lowest_bits(DType type) {
  if (is_float(type)) return highest_bits(type) | Bits{1} << (8 * byte_size(type) - 1);
  return is_signed(type) ? ~highest_bits(type) : 0;
}

Bits highest_bits(DType type) {
  switch (type) {
    case DType::Bool: return 1;
    case DType::F16: return 0x7bff;
    case DType::BF16: return 0x7f7f;
    case DType::F32: return std::bit_cast<uint32_t>(std::numeric_limits<float>::max());
    case DType::F64: return std::bit_cast<uint64_t>(std::numeric_limits<double>::max());
    default: INGOT_ASSERT(is_integer(type)); return ~Bits{0} >> (64 - 8 * byte_size(type) + is_signed(type));
  }
}

}  // namespace ingot
