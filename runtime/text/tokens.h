// What tokenisers give: a ragged i32[tokens, 4] of places in the text. Strings are made only if the graph uses them.
#pragma once

#include <stdint.h>

namespace ingot::rt {
namespace {

struct Token {
  // Bits of `form`: the token's string starts with the suffix indicator; it has the unknown token in place of its text.
  static constexpr int32_t kIsSuffix = 1, kIsUnknown = 2;

  int32_t begin, end, id, form;
};

struct WordpieceOptions {
  int64_t max_word_bytes;
  // 0 for no limit.
  int64_t max_piece_characters;
  int64_t uses_unknown_token, splits_unknown_characters;
  // Where the unknown token for a word that is too long ends, if it is used.
  int64_t unknown_token_bytes;
};

struct FastWordpieceOptions {
  int64_t max_word_bytes;
  int64_t unknown_id;
  // That of a word that is just the suffix indicator, or -1 if that is not in the vocabulary.
  int64_t indicator_id;
  // The trie's node from which the pieces after the first are found.
  int64_t suffix_root;
  // Whether the strings are texts, and not yet words.
  int64_t splits_words;
};

// The id within a value of a fast WordPiece model.
constexpr int32_t wordpiece_id(int32_t value) { return value >> 8 & ((1 << 22) - 1); }

// The numbers are SentencePiece's own.
enum class PieceKind : uint8_t { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

struct SentencepieceOptions {
  int64_t is_bpe;
  int64_t adds_dummy_space, removes_extra_spaces, escapes_spaces, has_spaces_as_suffixes;
  // -1 if the model has none.
  int64_t unknown_id, start_id, end_id;
  // Whether it was converted for tf.text's FastSentencepieceTokenizer, which has rules of its own.
  int64_t is_converted;
  // What a converted model adds to the ids of known pieces.
  int64_t id_offset;
  double unknown_score;
};

}  // namespace
}  // namespace ingot::rt
