// A snapshot is a header, then for each state its size in eight bytes and its contents. Numbers are little-endian, like
// every target.
#pragma once

#include <stdint.h>

namespace ingot::rt::core {
namespace {

struct SnapshotHeader {
  uint32_t magic;
  uint32_t version;
  uint32_t state_fingerprint;
  // Of all that follows the header.
  uint32_t checksum;
};

constexpr uint32_t kSnapshotMagic = 'I' | 'N' << 8 | 'G' << 16 | 'S' << 24;
// Goes up with any change to a state's bytes, a table's included. tests/driver/saved_state holds a sample of each
// version.
constexpr uint32_t kSnapshotVersion = 1;

inline SnapshotHeader header_for(const uint8_t* body, const uint8_t* end, uint32_t state_fingerprint) {
  uint32_t fnv1a = 0x811c9dc5;
  for (; body != end; ++body) fnv1a = (fnv1a ^ *body) * 0x01000193;
  return {kSnapshotMagic, kSnapshotVersion, state_fingerprint, fnv1a};
}

}  // namespace
}  // namespace ingot::rt::core
