// WordPiece: a word is cut into pieces from the left, each the longest that the vocabulary has. Pieces after the first
// are listed there behind a suffix indicator, usually "##". A word that cannot be cut so is one unknown token.
#pragma once

#include "runtime/kernels/splitting.h"
#include "runtime/kernels/table_read.h"
#include "runtime/text/trie.h"

namespace ingot::rt {
namespace {

// Finds pieces in a lookup table from strings to i64.
class TableVocabulary {
 public:
  TableVocabulary(Call& call, const WordpieceOptions& options)
      : table(table_operand(call)), call_(call), options_(options), key_(call), ends_(call) {}

  bool failed() const { return key_.failed() || ends_.failed(); }

  // Returns where the longest piece from `begin` ends, or `begin`.
  int64_t piece_end(Text word, int64_t begin) {
    ends_.clear();
    for (int64_t at = begin;
         at < word.size && (options_.max_piece_characters <= 0 || ends_.size() < options_.max_piece_characters);) {
      read_utf8(word, at);
      ends_.add(at);
      if (failed()) return begin;
    }
    key_.clear();
    if (begin > 0) key_.add(text_operand(call_, 3));
    const int64_t skipped = begin - key_.size();
    key_.add(text_from(word, begin));
    for (int64_t i = ends_.size() - 1; i >= 0 && !failed(); --i) {
      const Text key{key_.data(), ends_.data()[i] - skipped};
      const TableView::Search search = table.find(key, table_hash(key));
      if (search.found && search.value.size == 8 && read_unaligned<int64_t>(search.value.data) != -1)
        return ends_.data()[i];
    }
    return begin;
  }

  TableView table;

 private:
  Call& call_;
  const WordpieceOptions& options_;
  TextWriter key_;
  GrowingVector<int64_t> ends_;
};

// (table, words[n], WordpieceOptions, the suffix indicator) -> tokens without ids, row splits
inline Status wordpiece(Call& call) {
  const auto options = read_unaligned<WordpieceOptions>(call.operands[2].data<void>());
  const int32_t unknown = options.uses_unknown_token ? Token::kIsUnknown : 0;
  TableVocabulary vocabulary(call, options);
  if (const Status status = check_table_is_ready(call, vocabulary.table)) return status;
  return write_ragged<Token>(call, [&](int64_t row, GrowingVector<Token>& tokens) {
    const Text word = text_operand(call, 1, row);
    if (word.size > options.max_word_bytes) {
      tokens.add(token_between(0, unknown ? options.unknown_token_bytes : word.size, 0, unknown));
      return kOk;
    }
    const int64_t first = tokens.size();
    for (int64_t begin = 0, end = 0; begin < word.size; begin = end) {
      end = vocabulary.piece_end(word, begin);
      const int32_t form = (begin > 0 ? Token::kIsSuffix : 0) | (end == begin ? unknown : 0);
      if (end == begin && !options.splits_unknown_characters) {
        tokens.truncate(first);
        tokens.add(token_between(0, word.size, 0, unknown));
        break;
      }
      if (end == begin) read_utf8(word, end);
      tokens.add(token_between(begin, end, 0, form));
    }
    return vocabulary.failed() ? call.out_of_memory() : check_table_is_ready(call, vocabulary.table);
  });
}

// Finds pieces in the trie of one of tf.text's FastWordpieceTokenizer models.
struct TrieVocabulary {
  Trie trie;
  Text indicator;
  FastWordpieceOptions options;

  Token token(int64_t begin, int64_t end, int64_t id, bool is_suffix) const {
    return token_between(begin, end, static_cast<int32_t>(id),
                         id == options.unknown_id ? Token::kIsUnknown
                         : is_suffix              ? Token::kIsSuffix
                                                  : 0);
  }

  void add_word(Text text, int64_t begin, int64_t end, GrowingVector<Token>& tokens) const {
    if (begin == end) return;
    if (options.indicator_id >= 0 && same_text(text_between(text, begin, end), indicator)) {
      return tokens.add(token(begin, end, options.indicator_id, false));
    }
    const int64_t first = tokens.size();
    int64_t at = begin;
    while (at < end && end - begin <= options.max_word_bytes) {
      const Trie::Match match =
          trie.longest_prefix(text_between(text, at, end), at == begin ? Trie::kRoot : options.suffix_root);
      if (match.length == 0) break;
      tokens.add(token(at, at + match.length, wordpiece_id(match.value), at > begin));
      at += match.length;
    }
    if (at == end) return;
    tokens.truncate(first);
    tokens.add(token(begin, end, options.unknown_id, false));
  }
};

// (strings[n], u32 trie, FastWordpieceOptions, the suffix indicator, the set of white space, the set of characters that
// are words on their own) -> tokens, row splits
inline Status fast_wordpiece(Call& call) {
  const TrieVocabulary vocabulary{Trie::of(call.operands[1]), text_operand(call, 3),
                                  read_unaligned<FastWordpieceOptions>(call.operands[2].data<void>())};
  const auto is_in = [&](int64_t set, int32_t code) {
    return count_bounds_up_to(call.operands[set].data<int32_t>(), call.operands[set].size(0), code) % 2 == 1;
  };
  return write_ragged<Token>(call, [&](int64_t row, GrowingVector<Token>& tokens) {
    const Text text = text_operand(call, 0, row);
    int64_t begin = 0;
    for (int64_t at = 0; at < text.size && vocabulary.options.splits_words;) {
      const int64_t end = at;
      const int32_t code = read_utf8(text, at);
      if (code >= 'a' && code <= 'z') continue;
      const bool is_space = is_in(4, code);
      if (!is_space && !is_in(5, code)) continue;
      vocabulary.add_word(text, begin, end, tokens);
      if (!is_space) vocabulary.add_word(text, end, at, tokens);
      begin = at;
    }
    vocabulary.add_word(text, begin, text.size, tokens);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
