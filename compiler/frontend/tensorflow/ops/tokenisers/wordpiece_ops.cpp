// tf.text's WordPiece, with its vocabulary in a lookup table or, in the fast form, in a model.
#include <cstring>

#include "compiler/frontend/tensorflow/ops/tokenisers/flat_model.h"
#include "compiler/frontend/tensorflow/ops/tokenisers/tokens.h"
#include "compiler/tensor/unicode_data.h"
#include "runtime/text/tokens.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_wordpiece(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Node& node = ctx.node();
  const Table& table = ctx.input_table(1);
  if (to_dtype(table.node.get<DataType>("key_dtype")) != DType::String ||
      to_dtype(table.node.get<DataType>("value_dtype")) != DType::I64) {
    ctx.fail("the vocabulary must be a table from strings to int64");
  }
  const auto indicator = node.get<std::string>("suffix_indicator"), unknown = node.get<std::string>("unknown_token");
  const rt::WordpieceOptions options{.max_word_bytes = node.get<int64_t>("max_bytes_per_word"),
                                     .max_piece_characters = node.get<int64_t>("max_chars_per_token", 0),
                                     .uses_unknown_token = node.get<bool>("use_unknown_token"),
                                     .splits_unknown_characters = node.get<bool>("split_unknown_characters", false),
                                     .unknown_token_bytes = std::ssize(unknown)};
  Value* words = strings_input(ctx, 0);
  const Values operands = {b.read_state(table.state), words, records_constant(b, std::vector{options}),
                           text_constant(b, indicator)};
  const Tokens tokens = Tokens::call(b, "wordpiece", operands, words->size(0), Effect::MayFail);
  Value* partition = tokens.splits();
  if (ctx.choice_attr("output_row_partition_type", {"row_lengths", "row_splits"}) == 0) {
    partition = b.compute(words->shape(), [&](const Exprs& i) { return Ragged{nullptr, partition}.length(i[0]); });
  }
  ctx.set_outputs({tokens.strings(words, indicator, unknown), partition, tokens.begins(), tokens.ends()});
}

// The fields of a fast model.
enum Field {
  kTrie = 0,
  kSuffixRoot = 3,
  kMaxWordBytes,
  kIndicator,
  kUnknownToken,
  kUnknownId,
  kPiecesOfIndicator,
  kSplitsWords = 10,
  kDetokenises,
  kPieces,
  kIsSuffix
};

// Punctuation, all ASCII symbols, and the Chinese characters that BERT knows.
CharacterSet words_on_their_own() {
  constexpr std::pair<int32_t, int32_t> kRanges[] = {
      {'!', '/'},       {':', '@'},       {'[', '`'},         {'{', '~'},         {0x3400, 0x4dbf},
      {0x4e00, 0x9fff}, {0xf900, 0xfaff}, {0x20000, 0x2a6df}, {0x2a700, 0x2ceaf}, {0x2f800, 0x2fa1f}};
  CharacterSet set = CharacterSet::with_property("gc", "P", kUnicodeOfTfText).value();
  for (const auto& [first, last] : kRanges) set.add({first, last});
  return set;
}

void import_fast_wordpiece(OpContext& ctx) {
  Builder& b = ctx.builder();
  const FlatModel model(ctx, 1);
  rt::FastWordpieceOptions options{.max_word_bytes = model.integer(kMaxWordBytes),
                                   .unknown_id = model.integer(kUnknownId),
                                   .indicator_id = -1,
                                   .suffix_root = static_cast<uint32_t>(model.integer(kSuffixRoot)),
                                   .splits_words = model.flag(kSplitsWords)};
  if (const auto pieces = model.words(kPiecesOfIndicator); pieces.size() == sizeof(int32_t)) {
    int32_t value = 0;
    std::memcpy(&value, pieces.data(), sizeof value);
    options.indicator_id = rt::wordpiece_id(value);
  }
  Value* strings = strings_input(ctx, 0);
  const Values operands = {strings,
                           vector_constant(b, DType::U32, model.words(kTrie)),
                           records_constant(b, std::vector{options}),
                           text_constant(b, model.text(kIndicator)),
                           vector_constant(b, DType::I32, CharacterSet::with_property("White_Space").value().bounds()),
                           vector_constant(b, DType::I32, words_on_their_own().bounds())};
  const Tokens tokens = Tokens::call(b, "fast_wordpiece", operands, strings->size(0));
  ctx.set_outputs({tokens.strings(strings, model.text(kIndicator), model.text(kUnknownToken)), tokens.ids(),
                   tokens.splits(), tokens.begins(), tokens.ends()});
}

void import_fast_detokenise(OpContext& ctx) {
  const FlatModel model(ctx, 2);
  if (!model.flag(kDetokenises)) ctx.fail("its tokenizer was made without support_detokenization");
  const std::string is_suffix = model.text(kIsSuffix), indicator = model.text(kIndicator);
  std::vector<std::string> forms;
  for (const std::string& piece : model.texts(kPieces)) {
    const bool continues = forms.size() / 2 < is_suffix.size() && is_suffix[forms.size() / 2] != 0;
    forms.insert(forms.end(), {continues ? indicator + piece : piece, continues ? piece : " " + piece});
  }
  ctx.set_output(0, join_pieces(ctx, ragged_input(ctx, 0, 1, type_set(DType::I32)), forms));
}

}  // namespace

void add_wordpiece_ops(OpTable& table) {
  const std::string limits = "The model must be a constant.";
  table.begin_family("Tokenisers");
  table.add({"WordpieceTokenizeWithOffsets"}, import_wordpiece,
            {.outputs = {"output_values", "output_row_lengths", "start_values", "limit_values"}});
  table.add({"FastWordpieceTokenizeWithOffsets"}, import_fast_wordpiece,
            {limits, {"output_subwords", "output_ids", "output_row_splits", "start_values", "end_values"}});
  table.add({"TFText>FastWordpieceDetokenize"}, import_fast_detokenise, {limits});
}

}  // namespace ingot::tf
