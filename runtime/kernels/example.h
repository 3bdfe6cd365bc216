// tf.train.Example and SequenceExample, taken apart one level at a time. Inner messages pass between kernels as
// strings.
//
// TensorFlow's parser is stricter than protobuf's, and so is this one: only the record itself may have unknown fields.
#pragma once

#include "runtime/text/wire.h"

namespace ingot::rt {
namespace {

// Gives `bool take(Text)` the bytes of each field of a message that may have only field 1. False if it says so.
template <typename Take>
bool for_each_item(Text message, Take take) {
  WireField field{};
  for (WireReader reader(message); !reader.at_end();) {
    if (!reader.read_field(field) || field.number != 1 || field.type != WireType::Bytes) return false;
    if (!take(field.bytes)) return false;
  }
  return true;
}

// A map's entry is a key and a value, in either order.
inline bool read_map_entry(Text entry, Text& key, Text& value) {
  WireReader reader(entry);
  WireField first{}, second{};
  if (!reader.read_field(first) || !reader.read_field(second) || !reader.at_end()) return false;
  key = (first.number == 1 ? first : second).bytes;
  value = (first.number == 1 ? second : first).bytes;
  return first.type == WireType::Bytes && second.type == WireType::Bytes && first.number + second.number == 3;
}

// (records[n], keys[k], settings) -> the map's values[k, n], bool present[k, n]
// The settings are the number of the field that holds the map, then the keys whose value an empty one does not replace.
inline Status example_entries(Call& call) {
  const auto keeps_value = [&](int64_t key) {
    for (int64_t i = 1; i < call.operands[2].size(0); ++i) {
      if (int_operand(call, 2, i) == key) return true;
    }
    return false;
  };
  const int64_t keys = call.results[0].size(0), records = call.results[0].size(1);
  String* values = call.results[0].data<String>();
  bool* present = call.results[1].data<bool>();
  for (int64_t i = 0; i < keys * records; ++i) values[i] = String{}, present[i] = false;
  Status status = kOk;
  for (int64_t record = 0; record < records; ++record) {
    const auto take_entry = [&](Text entry) {
      Text name{}, value{};
      if (!read_map_entry(entry, name, value)) return false;
      for (int64_t key = 0; key < keys && status == kOk; ++key) {
        if (!same_text(name, text_operand(call, 1, key)) || (value.size == 0 && keeps_value(key))) continue;
        present[key * records + record] = true;
        status = store_text(call, values[key * records + record], value);
      }
      return true;
    };
    WireField field{};
    for (WireReader reader(text_operand(call, 0, record)); !reader.at_end();) {
      const bool is_read = reader.read_field(field) && field.type != WireType::GroupStart;
      const bool is_map = field.number == int_operand(call, 2) && field.type == WireType::Bytes;
      if (!is_read || (is_map && !for_each_item(field.bytes, take_entry))) {
        return call.fail("record ", record, " is not a valid example");
      }
    }
  }
  return status;
}

// (FeatureLists[n], key) -> Features, row splits
inline Status example_steps(Call& call) {
  return write_ragged<String>(call, [&](int64_t row, GrowingVector<String>& steps) {
    Status status = kOk;
    const auto take = [&](Text step) { return (status = add_string(call, steps, step)) == kOk; };
    if (for_each_item(text_operand(call, 0, row), take) || status != kOk) return status;
    return call.fail("feature list '", text_operand(call, 1), "' is malformed");
  });
}

// A Feature's field `kind` is a list, whose field 1 has values of `type`. `Status add(values, field)` takes each.
template <typename T, typename Add>
Status read_features(Call& call, int64_t kind, WireType type, Add add) {
  return write_ragged<T>(call, [&](int64_t row, GrowingVector<T>& values) {
    const Text feature = text_operand(call, 0, row);
    call.results[2].data<bool>()[row] = feature.size > 0;
    if (feature.size == 0) return kOk;
    WireField list{}, field{};
    bool valid = WireReader(feature).read_field(list) && list.type == WireType::Bytes;
    if (valid && list.number != kind) return call.fail("feature '", text_operand(call, 1), "' has the wrong type");
    Status status = kOk;
    bool is_first = true;
    for (WireReader reader(list.bytes); valid && !reader.at_end() && status == kOk; is_first = false) {
      // Packed numbers must be all of their list. TensorFlow drops what follows them.
      valid = reader.read_field(field) && field.number == 1 &&
              (field.type == type || (field.type == WireType::Bytes && is_first && reader.at_end())) &&
              for_each_wire_value(field, type, [&](const WireField& value) { status = add(values, value); });
    }
    return valid ? status : call.fail("feature '", text_operand(call, 1), "' is malformed");
  });
}

// (Features[n], key) -> values (strings, f32 or i64), row splits, bool[n]: whether the feature holds a list
inline Status example_values(Call& call) {
  if (call.results[0].type() == Type::String) {
    return read_features<String>(call, 1, WireType::Bytes, [&](GrowingVector<String>& values, const WireField& value) {
      return add_string(call, values, value.bytes);
    });
  }
  if (call.results[0].type() == Type::F32) {
    return read_features<float>(call, 2, WireType::Fixed32, [](GrowingVector<float>& values, const WireField& value) {
      return values.add(read_unaligned<float>(&value.bits)), kOk;
    });
  }
  return read_features<uint64_t>(
      call, 3, WireType::Varint,
      [](GrowingVector<uint64_t>& values, const WireField& value) { return values.add(value.bits), kOk; });
}

}  // namespace
}  // namespace ingot::rt
