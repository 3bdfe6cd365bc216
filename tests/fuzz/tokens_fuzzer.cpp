// The input is two bytes of options, then text to normalise and tokenise. It also stands in for a damaged trie.
#include <bit>
#include <string>

#include "compiler/frontend/tensorflow/ops/tokenisers/trie_builder.h"
#include "compiler/tensor/unicode_data.h"
#include "runtime/kernels/normalisation.h"
#include "runtime/kernels/ragged_variant.h"
#include "runtime/kernels/sentencepiece.h"
#include "runtime/kernels/wordpiece.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/harness.h"

using namespace ingot::rt;
using namespace ingot::tensor;
using namespace ingot::tf;
using namespace std::string_view_literals;

namespace {

template <typename T>
Tensor vector_of(Harness& h, Type type, const std::vector<T>& elements) {
  return h.operand(type, {std::ssize(elements)}, elements);
}

Tensors token_results(Harness& h) { return {h.result(Type::I32, {-1, 4}), h.result(Type::I64, {2})}; }

void normalise(Harness& h, std::string_view text) {
  const NormalisationTables& tables = normalisation_tables(Decomposition::CaseFolding);
  const auto words = [&](const std::vector<int32_t>& numbers) { return vector_of(h, Type::I32, numbers); };
  const Tensors operands = {h.text(text),
                            words(tables.changed),
                            words(tables.starts),
                            h.text(tables.decompositions),
                            words(tables.classes.bounds),
                            words(tables.classes.values),
                            h.operand(Type::I32, {std::ssize(tables.compositions) / 3, 3}, tables.compositions)};
  h.run(unicode_normalise, operands, {h.result(Type::String, {1})});
}

void split_into_wordpieces(Harness& h, std::string_view text, const Tensor& trie, int64_t splits_words) {
  const Tensor spaces = vector_of(h, Type::I32, std::vector{32, 33}),
               alone = vector_of(h, Type::I32, std::vector{33, 48});
  const Tensors tokens =
      h.run(fast_wordpiece, {h.text(text), trie, h.ints({20, 0, 1, 0, splits_words}), h.text("##"), spaces, alone},
            token_results(h));
  if (tokens.empty()) return;
  h.run(token_strings, {h.text(text), tokens[0], tokens[1], h.text("##"), h.text("?")},
        {h.result(Type::String, {tokens[0].size(0)})});
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.size() < 2) return;
  const auto bit = [&](int n) -> int64_t { return input[n / 8] >> n % 8 & 1; };
  const std::string_view text = input.substr(2);
  static const std::vector<uint32_t> pieces =
      build_trie({{"a", 1}, {"b", 2}, {"ab", 3}, {"abb", 4}, {"▁", 5}, {"▁a", 6}, {"é", 7}});
  static const std::vector<uint32_t> rules = build_trie({{"A", 0}, {"\t", 2}, {"x", 3}, {"yy", 4}}),
                                     symbols = build_trie({{"abb", 4}});
  std::vector<uint32_t> damaged(text.size() / 4);
  copy_bytes(damaged.data(), text.data(), 4 * std::ssize(damaged));

  Harness h;
  const auto trie = [&](const std::vector<uint32_t>& sound, int n) {
    return vector_of(h, Type::U32, bit(n) ? damaged : sound);
  };
  if (bit(12)) return normalise(h, text);
  split_into_wordpieces(h, text, trie(pieces, 0), bit(2));
  h.run(bert_normalise, {h.text(text), trie(rules, 1), h.text("abc"), h.ints({0})},
        {h.result(Type::String, {1}), h.result(Type::I64, {-1}), h.result(Type::I64, {2})});
  const Sizes options = {bit(2), bit(3), bit(4), bit(5), bit(6), 0, 8, 9, bit(7), 0, std::bit_cast<int64_t>(-20.0)};
  Tensors results = token_results(h);
  results.push_back(h.result(Type::String, {-1}));
  h.run(sentencepiece_encode,
        {h.text(text), h.ints(options), trie(pieces, 0),
         vector_of(h, Type::F32, std::vector<float>{0, -3, -3, -4, -2, -1, -5, -6}), trie(symbols, 8), trie(rules, 1),
         h.text("a\0 \0 a "sv), vector_of(h, Type::I32, std::vector<int32_t>(256 * bit(9), 1)),
         vector_of(h, Type::Bool, std::vector<uint8_t>{1, 1, static_cast<uint8_t>(bit(10))})},
        results);
  h.run(ragged_unpack, {h.texts({2}, {text, text})},
        {h.result(bit(11) ? Type::String : Type::I16, {-1, -1}), h.result(Type::I64, {3}), h.result(Type::I64, {-1})});
}
