// The three string hashes whose values TensorFlow fixes for ever. Each kernel gives a u64 for each string.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

inline uint64_t rotate_right(uint64_t bits, int count) { return bits >> count | bits << (64 - count); }

// The bytes after the last whole word, as a number.
inline uint64_t trailing_bytes(Text text) {
  uint64_t word = 0;
  for (int64_t i = text.size - 1; i >= (text.size & ~int64_t{7}); --i) word = word << 8 | byte_at(text, i);
  return word;
}

// FarmHash's Fingerprint64, which has one formula for each range of lengths.
class Fingerprint {
 public:
  static uint64_t of(Text text) {
    const Fingerprint hash(text);
    if (text.size <= 16) return hash.up_to_16();
    return text.size <= 64 ? hash.up_to_64() : hash.long_text();
  }

 private:
  static constexpr uint64_t k0 = 0xc3a5c85c97cb3127, k1 = 0xb492b66fbe98f273, k2 = 0x9ae16a3b2f90404f;

  struct Pair {
    uint64_t low, high;
  };

  explicit Fingerprint(Text text) : text_(text), size_(static_cast<uint64_t>(text.size)), factor_(k2 + 2 * size_) {}

  // A negative position counts from the end.
  uint64_t word(int64_t at) const { return read_unaligned<uint64_t>(text_.data + (at < 0 ? text_.size + at : at)); }
  static uint64_t fold(uint64_t bits) { return bits ^ bits >> 47; }
  static uint64_t mix(uint64_t a, uint64_t b, uint64_t factor) {
    return fold((b ^ fold((a ^ b) * factor)) * factor) * factor;
  }

  uint64_t up_to_16() const {
    if (size_ >= 8) {
      const uint64_t a = word(0) + k2, b = word(-8);
      return mix(rotate_right(b, 37) * factor_ + a, (rotate_right(a, 25) + b) * factor_, factor_);
    }
    if (size_ >= 4) {
      const uint64_t first = read_unaligned<uint32_t>(text_.data);
      return mix(size_ + (first << 3), read_unaligned<uint32_t>(text_.data + text_.size - 4), factor_);
    }
    if (size_ == 0) return k2;
    const uint64_t y = byte_at(text_, 0) + (uint64_t{byte_at(text_, text_.size / 2)} << 8);
    const uint64_t z = size_ + (uint64_t{byte_at(text_, text_.size - 1)} << 2);
    return fold(y * k2 ^ z * k0) * k2;
  }

  uint64_t up_to_64() const {
    const uint64_t a = word(0) * (size_ <= 32 ? k1 : k2), b = word(8), c = word(-8) * factor_;
    const uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + word(-16) * k2;
    const uint64_t z = mix(y, a + rotate_right(b + k2, 18) + c, factor_);
    if (size_ <= 32) return z;
    const uint64_t e = word(16) * factor_, f = word(24), g = (y + word(-32)) * factor_, h = (z + word(-24)) * factor_;
    return mix(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g, factor_);
  }

  Pair absorb_32(int64_t at, uint64_t a, uint64_t b) const {
    const uint64_t first = a + word(at), sum = first + word(at + 8) + word(at + 16);
    return {sum + word(at + 24), rotate_right(b + first + word(at + 24), 21) + rotate_right(sum, 44) + first};
  }

  uint64_t long_text() const {
    constexpr uint64_t kSeed = 81;
    uint64_t x = kSeed * k2 + word(0), y = kSeed * k1 + 113, z = fold(y * k2 + 113) * k2;
    Pair v{0, 0}, w{0, 0};
    const auto absorb_64 = [&](int64_t at, uint64_t factor, uint64_t weight) {
      const uint64_t new_z = rotate_right(x + y + v.low + word(at + 8), 37) * factor ^ w.high * weight;
      y = rotate_right(y + v.high + word(at + 48), 42) * factor + v.low * weight + word(at + 40);
      x = rotate_right(z + w.low, 33) * factor;
      z = new_z;
      v = absorb_32(at, v.high * factor, z + w.low);
      w = absorb_32(at + 32, x + w.high, y + word(at + 16));
    };
    for (int64_t at = 0; at + 64 < text_.size; at += 64) absorb_64(at, k1, 1);
    const uint64_t factor = k1 + 2 * (z & 0xff);
    w.low += (size_ - 1) & 63;
    v.low += w.low;
    w.low += v.low;
    absorb_64(text_.size - 64, factor, 9);
    return mix(mix(v.low, w.low, factor) + fold(y) * k0 + z, mix(v.high, w.high, factor) + x, factor);
  }

  Text text_;
  uint64_t size_, factor_;
};

// (strings)
inline Status strings_fingerprint(Call& call) {
  return convert_strings<uint64_t>(call, [](Text text) { return Fingerprint::of(text); });
}

// (strings): MurmurHash64A with TensorFlow's seed.
inline Status strings_murmur_hash(Call& call) {
  return convert_strings<uint64_t>(call, [](Text text) {
    constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
    uint64_t hash = 0xdecafcaffe ^ static_cast<uint64_t>(text.size) * kFactor;
    for (int64_t at = 0; at + 8 <= text.size; at += 8) {
      const uint64_t word = read_unaligned<uint64_t>(text.data + at) * kFactor;
      hash = (hash ^ (word ^ word >> 47) * kFactor) * kFactor;
    }
    if (text.size % 8 != 0) hash = (hash ^ trailing_bytes(text)) * kFactor;
    hash = (hash ^ hash >> 47) * kFactor;
    return hash ^ hash >> 47;
  });
}

inline uint64_t sip_hash_2_4(Text text, const uint64_t* key) {
  uint64_t a = key[0] ^ 0x736f6d6570736575, b = key[1] ^ 0x646f72616e646f6d;
  uint64_t c = key[0] ^ 0x6c7967656e657261, d = key[1] ^ 0x7465646279746573;
  const auto rounds = [&](int count) {
    for (; count > 0; --count) {
      a += b;
      c += d;
      b = rotate_right(b, 64 - 13) ^ a;
      d = rotate_right(d, 64 - 16) ^ c;
      a = rotate_right(a, 32) + d;
      c += b;
      b = rotate_right(b, 64 - 17) ^ c;
      d = rotate_right(d, 64 - 21) ^ a;
      c = rotate_right(c, 32);
    }
  };
  for (int64_t at = 0; at <= text.size; at += 8) {
    const uint64_t word = at + 8 <= text.size ? read_unaligned<uint64_t>(text.data + at)
                                              : trailing_bytes(text) | static_cast<uint64_t>(text.size) << 56;
    d ^= word;
    rounds(2);
    a ^= word;
  }
  c ^= 0xff;
  rounds(4);
  return a ^ b ^ c ^ d;
}

// (strings, a key of two 64-bit integers)
inline Status strings_sip_hash(Call& call) {
  return convert_strings<uint64_t>(call,
                                   [&](Text text) { return sip_hash_2_4(text, call.operands[1].data<uint64_t>()); });
}

}  // namespace
}  // namespace ingot::rt
