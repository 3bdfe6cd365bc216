// tf.train.Example and SequenceExample, taken apart one level at a time. Inner messages pass between kernels as
// strings.
#pragma once

#include "runtime/text/wire.h"

namespace ingot::rt {
namespace {

// Gives `bool take(Text)` the bytes of each field `number`. False if it says so, or the message is malformed.
template <typename Take>
bool for_each_submessage(Text message, int64_t number, Take take) {
  WireField field{};
  for (WireReader reader(message); !reader.at_end();) {
    if (!reader.read_field(field)) return false;
    if (field.number == number && field.type == WireType::Bytes && !take(field.bytes)) return false;
  }
  return true;
}

inline bool find_last_submessage(Text message, int64_t number, Text& found) {
  found = {message.data, 0};
  return for_each_submessage(message, number, [&](Text bytes) { return found = bytes, true; });
}

// (records[n], keys[k], the number of the field that holds the map) -> the map's values[k, n], bool present[k, n]
inline Status example_entries(Call& call) {
  const int64_t keys = call.results[0].size(0), records = call.results[0].size(1);
  String* values = call.results[0].data<String>();
  bool* present = call.results[1].data<bool>();
  for (int64_t i = 0; i < keys * records; ++i) values[i] = String{}, present[i] = false;
  Status status = kOk;
  for (int64_t record = 0; record < records; ++record) {
    const auto take_entry = [&](Text entry) {
      Text name{}, value{};
      if (!find_last_submessage(entry, 1, name) || !find_last_submessage(entry, 2, value)) return false;
      for (int64_t key = 0; key < keys && status == kOk; ++key) {
        if (!same_text(name, text_operand(call, 1, key))) continue;
        present[key * records + record] = true;
        status = store_text(call, values[key * records + record], value);
      }
      return true;
    };
    const auto take_map = [&](Text map) { return for_each_submessage(map, 1, take_entry); };
    if (!for_each_submessage(text_operand(call, 0, record), int_operand(call, 2), take_map)) {
      return call.fail("record ", record, " is not a valid example");
    }
  }
  return status;
}

// (FeatureLists[n], key) -> Features, row splits
inline Status example_steps(Call& call) {
  return write_ragged<String>(call, [&](int64_t row, GrowingVector<String>& steps) {
    Status status = kOk;
    const auto take = [&](Text step) { return (status = add_string(call, steps, step)) == kOk; };
    if (for_each_submessage(text_operand(call, 0, row), 1, take) || status != kOk) return status;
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
    for (WireReader reader(list.bytes); valid && !reader.at_end() && status == kOk;) {
      valid = reader.read_field(field) && field.number == 1 && (field.type == type || field.type == WireType::Bytes) &&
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
