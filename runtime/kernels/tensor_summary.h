// A tensor as text, as tf.strings.format shows it.
#pragma once

#include "runtime/text/format_number.h"
#include "runtime/text/parse_number.h"

namespace ingot::rt {
namespace {

class TensorSummary {
 public:
  TensorSummary(const Call& call, TextWriter& out) : call_(call), tensor_(call.operands[0]), out_(out) {
    const int64_t wanted = int_operand(call, 1);
    shown_ = wanted >= 0 && wanted < tensor_.count() ? wanted : tensor_.count();
  }

  // Writes the part at flat position `index` of the axes before `axis`.
  void write(int64_t axis, int64_t index) {
    if (axis == tensor_.rank) return write_element(index);
    const int64_t size = tensor_.size(axis);
    out_.add('[');
    for (int64_t i = 0; i < size; ++i) {
      const bool is_gap = i == shown_ && size > 2 * shown_;
      if (i > 0 || is_gap) {
        out_.repeat('\n', tensor_.rank - axis - 1);
        out_.repeat(' ', axis + 1 < tensor_.rank ? axis + 1 : 1);
      }
      is_gap ? out_.add("...") : write(axis + 1, index * size + i);
      if (is_gap) i = size - shown_ - 1;
    }
    out_.add(']');
  }

 private:
  void write_element(int64_t index) {
    switch (tensor_.type()) {
      case Type::F32: return write_round_trip(tensor_.data<float>()[index], 6, 9);
      case Type::F64: return write_round_trip(tensor_.data<double>()[index], 15, 17);
      case Type::String: return write_quoted(text_operand(call_, 0, index));
      default: return write_integer(out_, tensor_.data<uint64_t>()[index], tensor_.type() == Type::I64);
    }
  }

  // Uses the longer precision only if the shorter would read back as another number.
  template <typename T>
  void write_round_trip(T value, int64_t short_precision, int64_t long_precision) {
    if (__builtin_isnan(value)) return out_.add("nan");
    const int64_t start = out_.size();
    write_float(out_, value, {'g', '\0', 0, short_precision});
    T read = 0;
    if (out_.failed() || (parse_float(text_from(out_.text(), start), read) && read == value)) return;
    out_.truncate(start);
    write_float(out_, value, {'g', '\0', 0, long_precision});
  }

  void write_quoted(Text text) {
    out_.add('"');
    for (int64_t i = 0; i < text.size; ++i) {
      const uint8_t byte = byte_at(text, i);
      const bool is_control = byte < ' ' || byte == 0x7f;
      if (is_control || byte == '"' || byte == '\'' || byte == '\\') out_.add('\\');
      if (byte == '\n' || byte == '\r' || byte == '\t') {
        out_.add(byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
      } else if (is_control) {
        for (int shift = 6; shift >= 0; shift -= 3) out_.add(static_cast<char>('0' + (byte >> shift & 7)));
      } else {
        out_.add(text.data[i]);
      }
    }
    out_.add('"');
  }

  const Call& call_;
  const Tensor& tensor_;
  TextWriter& out_;
  // At each end of each axis.
  int64_t shown_;
};

// (i64, u64, f32, f64 or strings, the elements to show at each end or -1) -> string
inline Status tensor_summary(Call& call) {
  return write_strings(call, [&](int64_t, TextWriter& out) {
    TensorSummary(call, out).write(0, 0);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
