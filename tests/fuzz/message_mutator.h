// For a fuzzer whose input is a protobuf message: changes one field, at any depth, and keeps the lengths around it
// right.
#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <array>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace ingot {

class MessageMutator {
 public:
  explicit MessageMutator(unsigned seed) : engine_(seed) {}

  // `path` is the field numbers that lead to these bytes.
  void mutate(std::string& bytes, const std::string& path) {
    if (!path.empty() && trade(bytes, path)) return;
    google::protobuf::UnknownFieldSet fields;
    if (one_in(40) || !fields.ParseFromString(bytes) || fields.empty()) return mutate_bytes(bytes);
    const int index = static_cast<int>(engine_() % fields.field_count());
    Field& field = *fields.mutable_field(index);
    if (one_in(20)) {
      fields.DeleteSubrange(index, 1);
    } else if (one_in(20)) {
      fields.AddField(Field(field));
    } else if (field.type() == Field::TYPE_LENGTH_DELIMITED) {
      mutate(*field.mutable_length_delimited(), path + "." + std::to_string(field.number()));
    } else if (field.type() == Field::TYPE_VARINT) {
      field.set_varint(awkward_number());
    } else {
      return mutate_bytes(bytes);
    }
    fields.SerializeToString(&bytes);
  }

 private:
  using Field = google::protobuf::UnknownField;

  bool one_in(unsigned count) { return engine_() % count == 0; }

  // Remembers the bytes, and may swap them for what another input had at that path: an op, a name, a tensor.
  bool trade(std::string& bytes, const std::string& path) {
    constexpr size_t kRemembered = 1000;
    static std::map<std::string, std::vector<std::string>> seen;
    std::vector<std::string>& others = seen[path];
    (others.size() < kRemembered ? others.emplace_back() : others[engine_() % kRemembered]) = bytes;
    if (!one_in(6)) return false;
    bytes = others[engine_() % others.size()];
    return true;
  }

  int64_t awkward_number() {
    constexpr std::array<int64_t, 7> kEdges = {100, 65536, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN};
    return one_in(4) ? kEdges[engine_() % kEdges.size()] : static_cast<int64_t>(engine_() % (one_in(2) ? 7 : 28)) - 2;
  }

  static void mutate_bytes(std::string& bytes) {
    const size_t size = bytes.size();
    bytes.resize(size + 16);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  std::mt19937 engine_;
};

}  // namespace ingot

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::string bytes(reinterpret_cast<const char*>(data), size);
  ingot::MessageMutator(seed).mutate(bytes, "");
  return bytes.copy(reinterpret_cast<char*>(data), max_size);
}
