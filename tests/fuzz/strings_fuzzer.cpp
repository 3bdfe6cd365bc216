// The input is three bytes of options, then a string. Parsed floats must equal the C library's.
#include <string>

#include "runtime/kernels/csv.h"
#include "runtime/kernels/string_bytes.h"
#include "runtime/kernels/string_hash.h"
#include "runtime/kernels/string_numbers.h"
#include "runtime/kernels/string_split.h"
#include "runtime/kernels/strings.h"
#include "runtime/kernels/tensor_summary.h"
#include "runtime/kernels/unicode.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/harness.h"

using namespace ingot::rt;

void fuzz(std::string_view input) {
  if (input.size() < 3) return;
  const int64_t a = static_cast<int8_t>(input[0]), b = static_cast<int8_t>(input[1]),
                mode = static_cast<uint8_t>(input[2]);
  const std::string_view content = input.substr(3);
  Harness h;
  const Tensor text = h.text(content), flag = h.ints({mode & 1}), separator = h.text(input.substr(0, mode % 3));
  const Tensors one = {h.result(Type::String, {1})};
  const auto ragged = [&](Type type) { return Tensors{h.result(type, {-1}), h.result(Type::I64, {2})}; };

  for (const Kernel hash : {strings_fingerprint, strings_murmur_hash, strings_sip_hash}) {
    h.run(hash, {text, h.ints({a, b})}, {h.result(Type::U64, {1})});
  }
  for (const Kernel map : {strings_strip, strings_decode_base64, tensor_summary}) h.run(map, {text, flag}, one);
  h.run(strings_substring, {text, h.ints({a}), h.ints({b}), flag}, one);
  h.run(strings_to_raw, {text, h.ints({4}), flag}, {h.result(Type::I32, {1, mode % 8})});
  h.run(csv_fields, {text, h.ints({',', mode & 1}), separator, h.ints(mode & 2 ? Sizes{0, 2} : Sizes{})},
        {h.result(Type::String, {2, 1}), h.result(Type::Bool, {2, 1})});

  h.run(strings_split_at_bytes, {text, separator, flag}, ragged(Type::String));
  if (const Tensors tokens = h.run(strings_split, {text, separator, h.ints({b})}, ragged(Type::String));
      !tokens.empty()) {
    h.run(strings_ngrams,
          {tokens[0], tokens[1], h.texts({3}, {" ", "<", ">"}), h.ints({1 + mode % 5}), h.ints({a % 3}), flag},
          ragged(Type::String));
  }

  const Tensor options = h.ints({mode % 7, a & 1 ? 0 : (a & 2) + 1, mode % 3, '?', b & 1});
  h.run(unicode_transcode, {text, options}, one);
  h.run(unicode_decode, {text, options}, ragged(Type::I32));
  const auto words = [&](const std::vector<int32_t>& codes) {
    return h.operand(Type::I32, {std::ssize(codes)}, codes);
  };
  h.run(unicode_change_case, {text, words({0x3a3}), words({0x3c3, 0, 0}), words({'A', 0x400}), words({'.', '/'})}, one);

  for (const Type type : {Type::I32, Type::U64}) h.run(strings_to_integers, {text}, {h.result(type, {1})});
  if (const Tensors number = h.run(strings_to_floats, {text}, {h.result(Type::F64, {1})}); !number.empty()) {
    const double parsed = *number[0].data<double>(), expected = std::strtod(std::string(content).c_str(), nullptr);
    if (parsed != expected && expected == expected) std::abort();
    h.run(floats_to_strings, {number[0], h.ints({"feg"[mode % 3], " +-0#"[mode % 5], a & 31, b & 31})}, one);
  }

  const Tensors coded = h.run(strings_encode_base64, {text, flag}, one);
  const Tensors decoded = coded.empty() ? coded : h.run(strings_decode_base64, coded, one);
  if (!decoded.empty() && h.first_text(decoded[0]) != content) std::abort();
}
