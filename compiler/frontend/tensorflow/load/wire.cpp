#include "compiler/frontend/tensorflow/load/wire.h"

#include <array>
#include <bit>
#include <cstring>

namespace ingot::tf {
namespace {

// Tables for the slicing-by-8 CRC algorithm: table k gives the CRC of a byte followed by k zero bytes.
constexpr auto kCrcTables = [] {
  constexpr uint32_t kCastagnoli = 0x82f63b78;
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * kCastagnoli;
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace

std::optional<std::vector<uint64_t>> take_varints(std::string_view& bytes, int64_t count) {
  std::vector<uint64_t> values;
  while (std::ssize(values) < count) {
    const auto value = take_varint(bytes);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

bool fill_strings(Array& array, const std::vector<uint64_t>& lengths, std::string_view bytes) {
  for (int64_t i = 0; i < array.size(); ++i) {
    if (lengths[i] > bytes.size()) return false;
    array.set_string(i, bytes.substr(0, lengths[i]));
    bytes.remove_prefix(lengths[i]);
  }
  return bytes.empty();
}

void normalise_bools(Array& array) {
  if (array.dtype() != DType::Bool) return;
  for (uint8_t& value : array.elements<uint8_t>()) value = value != 0;
}

uint32_t crc32c(std::string_view bytes, uint32_t crc) {
  crc = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= kCrcTables[7 - i][word >> 8 * i & 0xff];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ kCrcTables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

uint32_t mask_crc(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace ingot::tf
