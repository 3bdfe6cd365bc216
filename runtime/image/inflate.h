// Expands a zlib stream (RFC 1950 and 1951) into a buffer of known size.
#pragma once

#include "runtime/image/image.h"

namespace ingot::rt {
namespace {

// Deflate can expand data by at most this factor.
constexpr int64_t kMaxDeflateRatio = 1032;

// A canonical Huffman code: a table for the short codes, and the counts and sorted symbols for the rest.
struct DeflateCode {
  static constexpr int kTableBits = 10, kLongest = 15;
  // symbol << 4 | length, or 0.
  uint16_t table[1 << kTableBits];
  uint16_t counts[kLongest + 1];
  uint16_t symbols[288];

  // False if the lengths describe more codes than there are.
  bool build(const uint8_t* lengths, int count) {
    fill_bytes(this, 0, sizeof *this);
    for (int symbol = 0; symbol < count; ++symbol) ++counts[lengths[symbol]];
    uint32_t places[kLongest + 1] = {}, codes[kLongest + 1] = {};
    for (uint32_t length = 1, place = 0, code = 0; length <= kLongest; ++length, code <<= 1) {
      places[length] = place;
      codes[length] = code;
      place += counts[length];
      code += counts[length];
      if (code > 1u << length) return false;
    }
    for (int symbol = 0; symbol < count; ++symbol) {
      const int length = lengths[symbol];
      if (length == 0) continue;
      symbols[places[length]++] = static_cast<uint16_t>(symbol);
      // Codes are packed from their highest bit, into bytes that fill from their lowest.
      uint32_t reversed = 0;
      for (int bit = 0; bit < length; ++bit) reversed = reversed << 1 | (codes[length] >> bit & 1);
      ++codes[length];
      for (; length <= kTableBits && reversed < 1u << kTableBits; reversed += 1u << length) {
        table[reversed] = static_cast<uint16_t>(symbol << 4 | length);
      }
    }
    return true;
  }
};

class DeflateBits {
 public:
  explicit DeflateBits(Text bytes) : bytes_(bytes) {}

  // Makes at least 56 bits ready, which is enough for a length and a distance. Past the end they are zeros.
  void refill() {
    if (at_ + 8 <= bytes_.size) {
      bits_ |= read_unaligned<uint64_t>(bytes_.data + at_) << count_;
      at_ += (63 - count_) >> 3;
      count_ |= 56;
      return;
    }
    for (; count_ < 56; count_ += 8, ++at_) bits_ |= (at_ < bytes_.size ? uint64_t{byte_at(bytes_, at_)} : 0) << count_;
  }

  int32_t take(int count) {
    const auto value = static_cast<int32_t>(bits_ & ((1u << count) - 1));
    bits_ >>= count;
    count_ -= count;
    return value;
  }

  // -1 for bits that are no code.
  int32_t symbol(const DeflateCode& code) {
    if (const int32_t entry = code.table[bits_ & ((1 << DeflateCode::kTableBits) - 1)]) {
      take(entry & 15);
      return entry >> 4;
    }
    for (int32_t length = 1, rank = 0, place = 0; length <= DeflateCode::kLongest; ++length) {
      rank = 2 * rank + take(1);
      if (rank < code.counts[length]) return code.symbols[place + rank];
      rank -= code.counts[length];
      place += code.counts[length];
    }
    return -1;
  }

  bool is_cut_short() const { return position() > bytes_.size; }

  // Goes on at the next whole byte. Fewer bytes are returned only if the stream is cut short.
  Text take_bytes(int64_t count) {
    const int64_t start = position();
    at_ = start + count;
    bits_ = 0;
    count_ = 0;
    return is_cut_short() ? Text{} : text_between(bytes_, start, at_);
  }

 private:
  int64_t position() const { return at_ - (count_ >> 3); }

  Text bytes_;
  int64_t at_ = 0;
  uint64_t bits_ = 0;
  int count_ = 0;
};

inline uint32_t adler32(const uint8_t* bytes, int64_t size) {
  constexpr uint32_t kModulus = 65521;
  constexpr int64_t kStretch = 2048;
  uint32_t low = 1, high = 0;
  for (int64_t start = 0; start < size; start += kStretch) {
    const auto count = static_cast<uint32_t>(size - start < kStretch ? size - start : kStretch);
    // Two plain sums, which vectorise.
    uint32_t sum = 0, weighted = 0;
    for (uint32_t i = 0; i < count; ++i) {
      sum += bytes[start + i];
      weighted += bytes[start + i] * (count - i);
    }
    high = (high + count * low + weighted) % kModulus;
    low = (low + sum) % kModulus;
  }
  return high << 16 | low;
}

class Inflater {
 public:
  // `out` needs kSlack bytes of room after its `size`. `codes` is room for two.
  static constexpr int64_t kSlack = 8;
  Inflater(Text stream, uint8_t* out, int64_t size, DeflateCode* codes)
      : in_(stream), out_(out), size_(size), literals_(codes[0]), distances_(codes[1]) {}

  // As in libpng, data past the size is ignored.
  Problem run() {
    const uint32_t header = ByteReader(in_.take_bytes(2)).big_endian(2);
    if ((header & 0x8f20) != 0x0800 || header % 31 != 0) return kDamaged;
    for (bool is_last = false; !is_last && !has_excess_;) {
      in_.refill();
      is_last = in_.take(1) != 0;
      const int32_t kind = in_.take(2);
      const bool is_sound =
          kind == 0 ? copy_stored() : kind != 3 && (kind == 1 ? use_fixed_codes() : read_codes()) && expand();
      if (in_.is_cut_short()) return kCutShort;
      if (!is_sound) return kDamaged;
    }
    if (has_excess_) return nullptr;
    if (at_ < size_) return kCutShort;
    return ByteReader(in_.take_bytes(4)).big_endian(4) == adler32(out_, size_) ? nullptr : kDamaged;
  }

 private:
  static constexpr const char* kDamaged = "its compressed data is damaged";
  static constexpr int kEndOfBlock = 256, kLiteralCodes = 288, kDistanceCodes = 32;

  bool copy_stored() {
    ByteReader header(in_.take_bytes(4));
    const uint32_t size = header.little_endian(2);
    if ((size ^ header.little_endian(2)) != 0xffff) return false;
    const Text bytes = in_.take_bytes(size);
    has_excess_ = bytes.size > size_ - at_;
    const int64_t count = has_excess_ ? size_ - at_ : bytes.size;
    copy_bytes(out_ + at_, bytes.data, count);
    at_ += count;
    return true;
  }

  bool use_fixed_codes() {
    if (has_fixed_codes_) return true;
    has_fixed_codes_ = true;
    uint8_t lengths[kLiteralCodes];
    for (int i = 0; i < kLiteralCodes; ++i) lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : 8;
    literals_.build(lengths, kLiteralCodes);
    fill_bytes(lengths, 5, kDistanceCodes);
    return distances_.build(lengths, kDistanceCodes);
  }

  bool read_codes() {
    constexpr uint8_t kOrder[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    has_fixed_codes_ = false;
    const int32_t literals = in_.take(5) + 257, total = literals + in_.take(5) + 1, given = in_.take(4) + 4;
    uint8_t lengths[kLiteralCodes + kDistanceCodes] = {};
    for (int32_t i = 0; i < given; ++i) {
      in_.refill();
      lengths[kOrder[i]] = static_cast<uint8_t>(in_.take(3));
    }
    if (!distances_.build(lengths, sizeof kOrder)) return false;
    for (int32_t i = 0; i < total;) {
      in_.refill();
      const int32_t symbol = in_.symbol(distances_);
      if (symbol < 0 || (symbol == 16 && i == 0)) return false;
      const int32_t count = symbol < 16 ? 1 : symbol == 18 ? 11 + in_.take(7) : 3 + in_.take(symbol - 14);
      if (count > total - i) return false;
      fill_bytes(lengths + i, symbol < 16 ? symbol : symbol == 16 ? lengths[i - 1] : 0, count);
      i += count;
    }
    return literals_.build(lengths, literals) && distances_.build(lengths + literals, total - literals);
  }

  bool expand() {
    // Local copies stay in registers, which stores of bytes would otherwise prevent.
    DeflateBits in = in_;
    uint8_t *out = out_ + at_, *const begin = out_, *const end = out_ + size_;
    const DeflateCode &literals = literals_, &distances = distances_;
    int32_t symbol = 0;
    for (in.refill(); (symbol = in.symbol(literals)) >= 0 && symbol != kEndOfBlock && out < end; in.refill()) {
      if (symbol < kEndOfBlock) {
        *out++ = static_cast<uint8_t>(symbol);
        continue;
      }
      const int32_t size_code = symbol - 257, size_bits = size_code < 4 ? 0 : size_code / 4 - 1;
      if (size_code > 28) return false;
      int64_t size = size_code == 28
                         ? 258
                         : 3 + (size_code < 4 ? size_code : ((4 + size_code % 4) << size_bits) + in.take(size_bits));
      const int32_t code = in.symbol(distances), bits = code / 2 - 1;
      if (code < 0 || code > 29) return false;
      const int32_t distance = 1 + (code < 2 ? code : ((2 + code % 2) << bits) + in.take(bits));
      if (distance > out - begin) return false;
      if (size > end - out) {
        size = end - out;
        has_excess_ = true;
      }
      if (distance >= kSlack) {
        for (int64_t i = 0; i < size; i += kSlack) copy_bytes(out + i, out + i - distance, kSlack);
      } else {
        for (int64_t i = 0; i < size; ++i) out[i] = out[i - distance];
      }
      out += size;
    }
    in_ = in;
    at_ = out - begin;
    has_excess_ |= symbol != kEndOfBlock;
    return symbol >= 0;
  }

  DeflateBits in_;
  uint8_t* out_;
  int64_t size_, at_ = 0;
  DeflateCode &literals_, &distances_;
  bool has_fixed_codes_ = false, has_excess_ = false;
};

}  // namespace
}  // namespace ingot::rt
