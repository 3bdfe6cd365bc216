// Strings as code points. The tables of Unicode properties are operands, made at compile time.
#pragma once

#include "runtime/text/encoding.h"

namespace ingot::rt {
namespace {

// (strings[n], UnicodeOptions) -> i32 code points, row splits, i64 byte offsets
inline Status unicode_decode(Call& call) {
  const auto options = read_unaligned<UnicodeOptions>(call.operands[1].data<void>());
  GrowingVector<int64_t> offsets(call);
  const Status status = write_ragged<int32_t>(call, [&](int64_t row, GrowingVector<int32_t>& codes) {
    const Text text = text_operand(call, 0, row);
    for (int64_t at = 0; at < text.size;) {
      const int64_t start = at;
      const int32_t code = read_code_point(text, at, options.from);
      const bool replaced = code < (options.replaces_controls ? ' ' : 0);
      if (replaced && options.on_malformed == OnMalformed::Ignore) continue;
      if (code == kMalformed && options.on_malformed == OnMalformed::Fail) {
        return call.fail("string ", row, " is malformed at byte ", start);
      }
      codes.add(replaced ? static_cast<int32_t>(options.replacement) : code);
      if (call.result_count > 2) offsets.add(start);
    }
    return kOk;
  });
  return status == kOk && call.result_count > 2 ? offsets.store(2) : status;
}

// Writes what stands for a bad character. False if that is an error.
inline bool write_substitute(TextWriter& out, const UnicodeOptions& options) {
  if (options.on_malformed == OnMalformed::Replace) {
    write_code_point(out, static_cast<int32_t>(options.replacement), options.to);
  }
  return options.on_malformed != OnMalformed::Fail;
}

// (i32 code points, UnicodeOptions, valid row splits) -> strings
inline Status unicode_encode(Call& call) {
  const auto options = read_unaligned<UnicodeOptions>(call.operands[1].data<void>());
  return write_strings(call, [&](int64_t row, TextWriter& out) {
    for (int64_t i = int_operand(call, 2, row); i < int_operand(call, 2, row + 1); ++i) {
      const int32_t* codes = call.operands[0].data<int32_t>();
      int32_t code = codes[i];
      const bool is_noncharacter = (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;
      const bool is_code_point = code >= 0 && code <= kLastCodePoint;
      if (is_code_point && (options.on_malformed == OnMalformed::Ignore || (!is_surrogate(code) && !is_noncharacter))) {
        // TensorFlow goes through UTF-16, where two surrogates make a character. UTF-8 has no form for one alone.
        if (code >> 10 == 0xd800 >> 10) {
          const int64_t end = int_operand(call, 2, row + 1);
          while (i + 1 < end && (codes[i + 1] < 0 || codes[i + 1] > kLastCodePoint)) ++i;
          if (i + 1 < end && codes[i + 1] >> 10 == 0xdc00 >> 10)
            code = 0x10000 + ((code & 0x3ff) << 10 | (codes[++i] & 0x3ff));
        }
        write_code_point(out, is_surrogate(code) && options.to == Encoding::Utf8 ? kReplacementCharacter : code,
                         options.to);
      } else if (!write_substitute(out, options)) {
        return call.fail(int64_t{code}, " is not a Unicode character");
      }
    }
    return kOk;
  });
}

// (strings, UnicodeOptions) -> strings
inline Status unicode_transcode(Call& call) {
  const auto options = read_unaligned<UnicodeOptions>(call.operands[1].data<void>());
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    const Text text = text_operand(call, 0, i);
    for (int64_t at = 0; at < text.size;) {
      const int32_t code = read_code_point(text, at, options.from);
      if (code >= (options.replaces_controls ? ' ' : 0)) {
        write_code_point(out, code, options.to);
      } else if (!write_substitute(out, options)) {
        return call.fail("string ", i, " is malformed before byte ", at);
      }
    }
    return kOk;
  });
}

inline int64_t count_bounds_up_to(const Tensor& bounds, int32_t code) {
  return count_bounds_up_to(bounds.data<int32_t>(), bounds.size(0), code);
}

// (i32 code points, i32 bounds[n], i32 values[n + 1]) -> the value between the bounds around each code point
inline Status unicode_property(Call& call) {
  for (int64_t i = 0, count = call.results[0].count(); i < count; ++i) {
    const int64_t interval = count_bounds_up_to(call.operands[1], call.operands[0].data<int32_t>()[i]);
    call.results[0].data<int32_t>()[i] = call.operands[2].data<int32_t>()[interval];
  }
  return kOk;
}

// Whether the next character from `at` that is not ignorable has case.
inline bool cased_letter_follows(Text text, int64_t at, const Tensor& cased, const Tensor& ignorable) {
  while (at < text.size) {
    const int32_t code = read_utf8(text, at);
    if (count_bounds_up_to(ignorable, code) % 2 == 0) return count_bounds_up_to(cased, code) % 2 == 1;
  }
  return false;
}

// (UTF-8 strings, the rising i32 code points[n] that change, what they become[n, 3] padded with zeros,
//  the sets of cased and of case-ignorable characters) -> strings.
// The sets find a capital sigma that ends a word, and are empty when changing to upper case.
inline Status unicode_change_case(Call& call) {
  constexpr int32_t kCapitalSigma = 0x3a3, kFinalSigma = 0x3c2;
  const Tensor &changing = call.operands[1], &cased = call.operands[3], &ignorable = call.operands[4];
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    const Text text = text_operand(call, 0, i);
    // What follows the last capital sigma, or the start, is the only text that the next one needs to look back on.
    int64_t scanned = 0;
    bool after_cased = false;
    // TensorFlow stops at a zero byte.
    for (int64_t at = 0; at < text.size && text.data[at] != '\0';) {
      const int64_t start = at;
      const int32_t code = read_utf8(text, at);
      while (code == kCapitalSigma && scanned < start) {
        const int32_t before = read_utf8(text, scanned);
        if (count_bounds_up_to(ignorable, before) % 2 == 0) after_cased = count_bounds_up_to(cased, before) % 2 == 1;
      }
      const int64_t entry = count_bounds_up_to(changing, code) - 1;
      if (code == kCapitalSigma && after_cased && !cased_letter_follows(text, at, cased, ignorable)) {
        write_utf8(out, kFinalSigma);
      } else if (entry >= 0 && changing.data<int32_t>()[entry] == code) {
        const int32_t* changed = call.operands[2].data<int32_t>() + 3 * entry;
        for (int part = 0; part < 3 && changed[part] != 0; ++part) write_utf8(out, changed[part]);
      } else {
        write_utf8(out, code == kMalformed ? kReplacementCharacter : code);
      }
    }
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
