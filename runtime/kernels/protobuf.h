// Protobuf messages to and from one tensor a field. Both kernels take a FieldCoding for each field, by rising number.
#pragma once

#include "runtime/text/wire.h"

namespace ingot::rt {
namespace {

class MessageDecoder {
 public:
  explicit MessageDecoder(Call& call)
      : call_(call),
        codings_(call.operands[1].data<FieldCoding>()),
        messages_(call.results[0].size(0)),
        fields_(call.results[0].size(1)) {}

  Status run() {
    for (int64_t message = 0; message < messages_; ++message) {
      if (!scan(message, [](const FieldCoding&, int64_t, const WireField&) {})) {
        return call_.fail("message ", message, " is not a valid protobuf");
      }
    }
    for (int64_t field = 0; field < fields_; ++field) {
      if (!allocate(field)) return call_.out_of_memory();
    }
    Status status = kOk;
    for (int64_t message = 0; message < messages_ && status == kOk; ++message) {
      scan(message, [&](const FieldCoding& coding, int64_t index, const WireField& value) {
        const Tensor& result = call_.results[1 + coding.position];
        const int64_t place = message * result.size(1) + index;
        if (coding.type != WireType::Bytes) {
          store_number(result, place, coding, value.bits);
        } else if (status == kOk) {
          status = store_text(call_, result.data<String>()[place], value.bytes);
        }
      });
    }
    return status;
  }

 private:
  int32_t* counts(int64_t message) const { return call_.results[0].data<int32_t>() + message * fields_; }

  // Counts the values of each field, and gives each to `take` with its index. Of a single field, the last value wins.
  template <typename Take>
  bool scan(int64_t message, Take take) const {
    for (int64_t field = 0; field < fields_; ++field) counts(message)[field] = 0;
    WireReader reader(text_operand(call_, 0, message));
    WireField field{};
    for (int64_t at = 0; !reader.at_end();) {
      if (!reader.read_field(field)) return false;
      // Fields nearly always come in order, so the search goes on from the last one.
      while (at > 0 && codings_[at].number > field.number) --at;
      while (at + 1 < fields_ && codings_[at].number < field.number) ++at;
      if (fields_ == 0 || codings_[at].number != field.number) continue;
      const FieldCoding& coding = codings_[at];
      int32_t& count = counts(message)[coding.position];
      const bool valid = for_each_wire_value(field, coding.type, [&](const WireField& value) {
        count = coding.is_repeated ? count + 1 : 1;
        take(coding, count - 1, value);
      });
      if (!valid) return false;
    }
    return true;
  }

  // Makes the field's result as wide as its longest row, and fills it with the default.
  bool allocate(int64_t field) const {
    Tensor& result = call_.results[1 + field];
    int64_t width = 1;
    for (int64_t message = 0; message < messages_; ++message) {
      if (counts(message)[field] > width) width = counts(message)[field];
    }
    if (result.buffer_address != 0) {
      result.sizes()[1] = width;
      if (call_.allocate<void>(1 + field) == nullptr) return false;
    }
    const Tensor& fallback = call_.operands[2 + field];
    switch (element_size(result.type())) {
      case 1: return fill<uint8_t>(result, fallback);
      case 4: return fill<uint32_t>(result, fallback);
      default: return fill<uint64_t>(result, fallback);
    }
  }

  template <typename T>
  static bool fill(const Tensor& result, const Tensor& scalar) {
    const T bits = read_unaligned<T>(scalar.data<T>());
    for (int64_t i = 0, count = result.count(); i < count; ++i) write_unaligned(result.data<T>() + i, bits);
    return true;
  }

  static void store_number(const Tensor& result, int64_t place, const FieldCoding& coding, uint64_t bits) {
    const int64_t width = element_size(result.type());
    if (width == 4) bits = static_cast<uint32_t>(bits);
    if (coding.is_zigzag) bits = bits >> 1 ^ (0 - (bits & 1));
    if (width == 1) result.data<bool>()[place] = bits != 0;
    if (width == 4) write_unaligned(result.data<uint32_t>() + place, static_cast<uint32_t>(bits));
    if (width == 8) write_unaligned(result.data<uint64_t>() + place, bits);
  }

  Call& call_;
  const FieldCoding* codings_;
  int64_t messages_, fields_;
};

// (messages[n], codings, each field's default...) -> i32 counts[n, fields], each field's values[n, width]...
inline Status protobuf_decode(Call& call) { return MessageDecoder(call).run(); }

inline void write_field_value(Call& call, TextWriter& out, const FieldCoding& coding, const Tensor& values,
                              int64_t at) {
  if (coding.type == WireType::Bytes) return write_wire_bytes(out, call.text(values.data<String>()[at]));
  const int64_t width = element_size(values.type());
  const char* bytes = values.data<char>() + at * width;
  if (coding.type != WireType::Varint) return out.add(Text{bytes, width});
  const int64_t number = width == 8                   ? read_unaligned<int64_t>(bytes)
                         : values.type() == Type::I32 ? read_unaligned<int32_t>(bytes)
                         : values.type() == Type::U32 ? int64_t{read_unaligned<uint32_t>(bytes)}
                                                      : bytes[0] != 0;
  const auto bits = static_cast<uint64_t>(number);
  write_varint(out, coding.is_zigzag ? bits << 1 ^ (0 - (bits >> 63)) : bits);
}

// (i32 counts[n, fields], codings, each field's values[n, width]...) -> messages[n]
inline Status protobuf_encode(Call& call) {
  const int64_t fields = call.operands[0].size(1);
  TextWriter packed(call);
  return write_strings(call, [&](int64_t message, TextWriter& out) {
    for (int64_t field = 0; field < fields; ++field) {
      const FieldCoding& coding = call.operands[1].data<FieldCoding>()[field];
      const Tensor& values = call.operands[2 + coding.position];
      const int64_t count = call.operands[0].data<int32_t>()[message * fields + coding.position];
      if (count > values.size(1)) {
        return call.fail("field ", coding.number, " is to have ", count, " values, but there are ", values.size(1));
      }
      for (int64_t i = 0; i < count; ++i) {
        if (!coding.is_packed) write_wire_tag(out, coding.number, coding.type);
        write_field_value(call, coding.is_packed ? packed : out, coding, values, message * values.size(1) + i);
      }
      if (coding.is_packed && count != 0) {
        write_wire_tag(out, coding.number, WireType::Bytes);
        write_wire_bytes(out, packed.text());
        packed.clear();
      }
    }
    return packed.failed() ? call.out_of_memory() : kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
