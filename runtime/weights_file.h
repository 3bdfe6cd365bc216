// The file of --weights-file: this header, then the weights as the code reads them. Numbers are little-endian.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace ingot::rt {
namespace {

// "INGOTWTS"
constexpr uint64_t kWeightsMagic = 0x535457544f474e49;
constexpr uint64_t kWeightsVersion = 1;
// The weights are padded to a multiple of this.
constexpr size_t kWeightsBlockBytes = 64;

struct alignas(kWeightsBlockBytes) WeightsHeader {
  uint64_t magic;
  uint64_t version;
  // A hash of the code that reads these weights.
  uint64_t code_id;
  uint64_t bytes;
  uint64_t checksum;
  // Zeros.
  uint64_t reserved[3];
};

// It finds damage, not forgery. Each step is invertible, so a change to one word always changes the result. Eight
// independent chains let it run at the speed of memory.
class WeightsChecksum {
 public:
  // `bytes` is a multiple of kWeightsBlockBytes.
  void add(const uint8_t* data, size_t bytes) {
    for (size_t at = 0; at < bytes; at += kWeightsBlockBytes) {
      for (int chain = 0; chain < kChains; ++chain) {
        uint64_t word = 0;
        __builtin_memcpy(&word, data + at + chain * sizeof word, sizeof word);
        chains_[chain] = mix(chains_[chain], word);
      }
    }
  }

  uint64_t value() const {
    uint64_t all = 0;
    for (const uint64_t chain : chains_) all = mix(all, chain);
    return all;
  }

 private:
  static constexpr int kChains = kWeightsBlockBytes / sizeof(uint64_t);

  static uint64_t mix(uint64_t state, uint64_t word) {
    const uint64_t product = (state ^ word) * 0x9e3779b97f4a7c15 + 1;
    return product ^ product >> 29;
  }

  uint64_t chains_[kChains] = {};
};

// Null unless `file` is whole, and is for the code `code_id`. It is aligned as a header.
inline const uint8_t* checked_weights(const void* file, size_t bytes, uint64_t code_id) {
  if (file == nullptr || bytes < sizeof(WeightsHeader) || bytes % kWeightsBlockBytes != 0) return nullptr;
  const WeightsHeader& header = *static_cast<const WeightsHeader*>(file);
  if (header.magic != kWeightsMagic || header.version != kWeightsVersion || header.code_id != code_id ||
      header.bytes != bytes - sizeof header || (header.reserved[0] | header.reserved[1] | header.reserved[2]) != 0) {
    return nullptr;
  }
  const uint8_t* weights = static_cast<const uint8_t*>(file) + sizeof header;
  WeightsChecksum checksum;
  checksum.add(weights, bytes - sizeof header);
  return checksum.value() == header.checksum ? weights : nullptr;
}

}  // namespace
}  // namespace ingot::rt
