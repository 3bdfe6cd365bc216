// Conversions between strings and numbers.
#pragma once

#include "runtime/text/format_number.h"
#include "runtime/text/parse_number.h"

namespace ingot::rt {
namespace {

template <typename T>
Status parse_numbers(Call& call, bool (*parse)(Text, T&), const char* type) {
  for (int64_t i = 0, count = call.results[0].count(); i < count; ++i) {
    const Text text = text_operand(call, 0, i);
    if (!parse(text, call.results[0].data<T>()[i])) return call.fail("not a valid ", type, ": '", text, "'");
  }
  return kOk;
}

// (strings) -> f32 or f64
inline Status strings_to_floats(Call& call) {
  if (call.results[0].type() == Type::F32) return parse_numbers(call, parse_float<float>, "float32");
  return parse_numbers(call, parse_float<double>, "float64");
}

// (strings) -> integers of 32 or 64 bits
inline Status strings_to_integers(Call& call) {
  switch (call.results[0].type()) {
    case Type::I32: return parse_numbers(call, parse_integer<int32_t>, "int32");
    case Type::U32: return parse_numbers(call, parse_integer<uint32_t>, "uint32");
    case Type::I64: return parse_numbers(call, parse_integer<int64_t>, "int64");
    default: return parse_numbers(call, parse_integer<uint64_t>, "uint64");
  }
}

// The second operand of the kernels below is a NumberFormat's four fields.
inline NumberFormat number_format_operand(const Call& call) {
  return {static_cast<char>(int_operand(call, 1, 0)), static_cast<char>(int_operand(call, 1, 1)),
          int_operand(call, 1, 2), int_operand(call, 1, 3)};
}

// (i64 or u64, format) -> strings
inline Status integers_to_strings(Call& call) {
  const Tensor& numbers = call.operands[0];
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    write_integer(out, numbers.data<uint64_t>()[i], numbers.type() == Type::I64, number_format_operand(call));
    return kOk;
  });
}

// (f64, format) -> strings
inline Status floats_to_strings(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    write_float(out, call.operands[0].data<double>()[i], number_format_operand(call));
    return kOk;
  });
}

// (strings, format) -> strings
inline Status strings_pad(Call& call) {
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    out.add(text_operand(call, 0, i));
    pad_field(out, 0, number_format_operand(call), false);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
