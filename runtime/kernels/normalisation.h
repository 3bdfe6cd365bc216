// Unicode normalisation (UAX #15), and BERT's cleaning of text. The tables are operands, made at compile time.
#pragma once

#include "runtime/heap.h"
#include "runtime/text/trie.h"
#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

// Hangul syllables are composed by arithmetic from a leading consonant, a vowel and perhaps a trailing consonant.
struct Hangul {
  static constexpr int32_t kSyllable = 0xac00, kLeading = 0x1100, kVowel = 0x1161, kTrailing = 0x11a7;
  static constexpr int32_t kLeadings = 19, kVowels = 21, kTrailings = 28;

  static bool is_among(int32_t code, int32_t first, int32_t count) { return code >= first && code < first + count; }
  static bool is_syllable(int32_t code) { return is_among(code, kSyllable, kLeadings * kVowels * kTrailings); }

  // 0 if they do not compose.
  static int32_t compose(int32_t first, int32_t second) {
    if (is_among(first, kLeading, kLeadings) && is_among(second, kVowel, kVowels)) {
      return kSyllable + ((first - kLeading) * kVowels + second - kVowel) * kTrailings;
    }
    const bool is_open = is_syllable(first) && (first - kSyllable) % kTrailings == 0;
    return is_open && is_among(second, kTrailing + 1, kTrailings - 1) ? first + second - kTrailing : 0;
  }
};

// Its operands, after the strings:
//   1, 2  the rising i32 code points that change, and i32[+ 1] where in operand 3 what each becomes starts
//   3     a string: their full decompositions, in UTF-8
//   4, 5  i32 bounds, and the canonical combining class between them
//   6     i32[pairs, 3]: two code points and their composite, in rising order; none for a form that does not compose
class Normaliser {
 public:
  explicit Normaliser(Call& call) : call_(call), characters_(call) {
    for (int32_t code = 0; code < 0x80; ++code) {
      const Text changed = decomposition(code);
      ascii_[code] = changed.size == 1 ? changed.data[0] : static_cast<char>(code);
    }
  }

  // As in ICU, malformed bytes stay if the form composes, and else become U+FFFD.
  Status normalise(Text text, TextWriter& out) {
    for (int64_t at = 0; at < text.size;) {
      const int64_t start = at;
      const int32_t code = read_utf8(text, at);
      // Nothing composes with an ASCII character after it.
      if (code < 0x80) flush(out);
      if (code == kMalformed) {
        composes() ? out.add(text_between(text, start, at)) : write_utf8(out, kReplacementCharacter);
      } else if (code < 0x80 && (at == text.size || byte_at(text, at) < 0x80)) {
        out.add(ascii_[code]);
      } else {
        decompose(code);
      }
    }
    flush(out);
    return characters_.failed() ? call_.out_of_memory() : kOk;
  }

 private:
  struct Character {
    int32_t code, combining_class;
    int64_t position;
  };

  const int32_t* words(int64_t operand) const { return call_.operands[operand].data<int32_t>(); }

  bool composes() const { return call_.operands[6].size(0) > 0; }

  // Its size is -1 if the character does not change.
  Text decomposition(int32_t code) const {
    const int64_t entry = count_bounds_up_to(words(1), call_.operands[1].size(0), code) - 1;
    if (entry < 0 || words(1)[entry] != code) return {nullptr, -1};
    return text_between(text_operand(call_, 3), words(2)[entry], words(2)[entry + 1]);
  }

  void add(int32_t code) {
    characters_.add(
        {code, words(5)[count_bounds_up_to(words(4), call_.operands[4].size(0), code)], characters_.size()});
  }

  void decompose(int32_t code) {
    if (Hangul::is_syllable(code)) {
      const int32_t number = code - Hangul::kSyllable;
      add(Hangul::kLeading + number / (Hangul::kVowels * Hangul::kTrailings));
      add(Hangul::kVowel + number / Hangul::kTrailings % Hangul::kVowels);
      if (number % Hangul::kTrailings != 0) add(Hangul::kTrailing + number % Hangul::kTrailings);
      return;
    }
    const Text parts = decomposition(code);
    if (parts.size < 0) add(code);
    for (int64_t at = 0; at < parts.size;) add(read_utf8(parts, at));
  }

  // Sorts each run of combining marks by class. A heap keeps a hostile run from taking quadratic time.
  void reorder_marks() {
    const auto is_later = [](const Character& a, const Character& b) {
      return a.combining_class != b.combining_class ? a.combining_class > b.combining_class : a.position > b.position;
    };
    Character* all = characters_.data();
    for (int64_t begin = 0, end = 0; begin < characters_.size(); begin = ++end) {
      while (end < characters_.size() && all[end].combining_class != 0) ++end;
      build_heap(all + begin, end - begin, is_later);
      unwind_heap(all + begin, end - begin, is_later);
    }
  }

  // 0 if there is none.
  int32_t composite(int32_t first, int32_t second) const {
    for (int64_t low = 0, high = call_.operands[6].size(0); low < high;) {
      const int64_t middle = (low + high) / 2;
      const int32_t* pair = words(6) + 3 * middle;
      if (pair[0] == first && pair[1] == second) return pair[2];
      pair[0] < first || (pair[0] == first && pair[1] < second) ? low = middle + 1 : high = middle;
    }
    return Hangul::compose(first, second);
  }

  // A character joins the last starter, unless one that is left between them has the same class or a higher one.
  void compose() {
    Character* all = characters_.data();
    int64_t kept = 0;
    for (int64_t i = 0, starter = -1; i < characters_.size(); ++i) {
      const bool reaches =
          starter >= 0 && (starter == kept - 1 || all[kept - 1].combining_class < all[i].combining_class);
      if (const int32_t joined = reaches ? composite(all[starter].code, all[i].code) : 0) {
        all[starter].code = joined;
        continue;
      }
      if (all[i].combining_class == 0) starter = kept;
      all[kept++] = all[i];
    }
    characters_.truncate(kept);
  }

  void flush(TextWriter& out) {
    if (characters_.size() == 0) return;
    reorder_marks();
    if (composes()) compose();
    for (int64_t i = 0; i < characters_.size(); ++i) write_utf8(out, characters_.data()[i].code);
    characters_.clear();
  }

  Call& call_;
  GrowingVector<Character> characters_;
  char ascii_[0x80];
};

// (strings, the tables that Normaliser lists) -> strings
inline Status unicode_normalise(Call& call) {
  Normaliser normaliser(call);
  return write_strings(call,
                       [&](int64_t i, TextWriter& out) { return normaliser.normalise(text_operand(call, 0, i), out); });
}

// (strings, u32 trie from a character to its value, a string of replacements, i64 the value for U+0000) -> strings;
// optionally i64 where in its input each byte and each end comes from, and the row splits of that.
// A value with bit 30 set replaces the character. Its low 6 bits are a length, and those above an offset.
inline Status bert_normalise(Call& call) {
  const Trie trie = Trie::of(call.operands[1]);
  const Text pool = text_operand(call, 2);
  const bool has_offsets = call.result_count > 1;
  GrowingVector<int64_t> offsets(call);
  if (has_offsets) call.results[2].data<int64_t>()[0] = 0;
  const Status status = write_strings(call, [&](int64_t row, TextWriter& out) {
    const Text text = text_operand(call, 0, row);
    for (int64_t at = 0; at < text.size;) {
      const int64_t start = at;
      const int64_t value = read_utf8(text, at) == 0 ? int_operand(call, 3) : trie.find(text_between(text, start, at));
      const int64_t size = value & 63, offset = size == 0 ? 0 : value >> 6 & 0xffffff;
      const bool is_replaced = value >> 30 == 1 && offset + size <= pool.size;
      const Text piece = is_replaced ? Text{pool.data + offset, size} : text_between(text, start, at);
      out.add(piece);
      for (int64_t i = 0; has_offsets && i < piece.size; ++i) offsets.add(is_replaced ? start : start + i);
    }
    if (has_offsets) {
      offsets.add(text.size);
      call.results[2].data<int64_t>()[row + 1] = offsets.size();
    }
    return kOk;
  });
  return status == kOk && has_offsets ? offsets.store(1) : status;
}

}  // namespace
}  // namespace ingot::rt
