// A trie of byte strings as a double array, in the format of the Darts-clone library, which the models of SentencePiece
// and tf.text hold. Each node is one 32-bit unit:
//
//   bits 0-7    the byte that leads to it
//   bit 8       whether a key ends here
//   bits 10-31  an offset, times 256 if bit 9 is set. The child for byte b is at (position ^ offset ^ b).
//
// A key's value is the low 31 bits of the child for byte 0, which has bit 31 set. Every position is checked, so any
// units are safe to read.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

struct Trie {
  static constexpr uint32_t kEndsKey = 1u << 8, kHasLongOffset = 1u << 9, kIsValue = 1u << 31;
  static constexpr int kOffsetShift = 10;
  static constexpr int64_t kRoot = 0, kNoNode = -1;

  const uint32_t* units;
  int64_t size;

  struct Match {
    // 0 if there is none.
    int32_t length, value;
  };

  static Trie of(const Tensor& units) { return {units.data<uint32_t>(), units.size(0)}; }

  int64_t child(int64_t node, uint8_t byte) const {
    if (node == kNoNode || node >= size || byte == 0) return kNoNode;
    const int64_t at = children(node) ^ byte;
    return at < size && (units[at] & (kIsValue | 0xff)) == byte ? at : kNoNode;
  }

  int64_t descend(int64_t node, Text key) const {
    for (int64_t i = 0; i < key.size && node != kNoNode; ++i) node = child(node, byte_at(key, i));
    return node;
  }

  // -1 if no key ends there.
  int32_t value(int64_t node) const {
    if (node == kNoNode || node >= size || (units[node] & kEndsKey) == 0 || children(node) >= size) return -1;
    return static_cast<int32_t>(units[children(node)] & ~kIsValue);
  }

  int32_t find(Text key) const { return value(descend(kRoot, key)); }

  // Calls visit(Match) for each key, continued from `node`, that `text` starts with, shortest first.
  template <typename Visit>
  void for_each_prefix(Text text, Visit visit, int64_t node = kRoot) const {
    for (int32_t i = 0; i < text.size && (node = child(node, byte_at(text, i))) != kNoNode; ++i) {
      if (const int32_t found = value(node); found >= 0) visit(Match{i + 1, found});
    }
  }

  Match longest_prefix(Text text, int64_t node = kRoot) const {
    Match longest{};
    for_each_prefix(text, [&](Match match) { longest = match; }, node);
    return longest;
  }

 private:
  int64_t children(int64_t node) const {
    return node ^ (units[node] >> kOffsetShift << (units[node] & kHasLongOffset ? 8 : 0));
  }
};

}  // namespace
}  // namespace ingot::rt
