#include "compiler/frontend/protobuf_outline.h"

namespace ingot {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

}  // namespace

std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::optional<WireField> take_field(std::string_view& message) {
  const uint64_t tag = take_varint(message).value_or(0);
  const uint64_t number = tag >> 3, type = tag & 7;
  std::optional<uint64_t> length;
  if (type == kVarint && take_varint(message)) length = 0;
  if (type == kDelimited) length = take_varint(message);
  if (type == kFixed64 || type == kFixed32) length = type == kFixed64 ? 8 : 4;
  if (number == 0 || !length) return std::nullopt;
  const std::string_view payload = message.substr(0, *length);
  message.remove_prefix(payload.size());
  return WireField{number, type == kDelimited, payload, payload.size() < *length};
}

WireOutline outline(std::string_view message) {
  WireOutline result;
  while (!message.empty()) {
    const std::optional<WireField> field = take_field(message);
    result.is_truncated = field ? field->is_truncated : message.empty();
    if (!field) break;
    if (field->is_delimited && field->number < WireOutline::kFieldCount && result.payload[field->number].empty())
      result.payload[field->number] = field->payload;
  }
  return result;
}

}  // namespace ingot
