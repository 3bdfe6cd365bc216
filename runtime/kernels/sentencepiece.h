// SentencePiece: from text to pieces, and back.
#pragma once

#include "runtime/text/sentencepiece_normaliser.h"
#include "runtime/text/sentencepiece_segmenter.h"

namespace ingot::rt {
namespace {

// Its operands, after the strings:
//   1     SentencepieceOptions
//   2, 3  u32 trie of the pieces, and their f32 scores
//   4     u32 trie of the user-defined symbols
//   5, 6  u32 trie of the normalisation rules, and a string of what they write
//   7     i32[256] the ids of the bytes that unknown text falls back to, or none
//   8     bool[3]: whether to add the start token, to add the end token, and to reverse
class SentencepieceEncoder {
 public:
  explicit SentencepieceEncoder(Call& call)
      : call_(call),
        options_(read_unaligned<SentencepieceOptions>(call.operands[1].data<void>())),
        normaliser_(call, options_, Trie::of(call.operands[5]), text_operand(call, 6), Trie::of(call.operands[4])),
        segmenter_(call, options_, Trie::of(call.operands[2]), call.operands[3], Trie::of(call.operands[4])) {}

  // Until place_in_input(), the tokens' places are in the normalised text.
  Status encode(Text input, GrowingVector<Token>& tokens) {
    const bool* extras = call_.operands[8].data<bool>();
    const int64_t first = tokens.size();
    text_ = normaliser_.normalise(input);
    if (normaliser_.failed() || text_.size >= INT32_MAX) return call_.out_of_memory();
    if (extras[0]) tokens.add({-1, -1, static_cast<int32_t>(options_.start_id), 0});
    bool follows_unknown = false;
    segmenter_.segment(text_, [&](int32_t begin, int32_t end, int32_t id) {
      const bool is_unknown = id == options_.unknown_id;
      if (is_unknown && call_.operands[7].size(0) > 0) {
        // The last byte stands for the whole character.
        for (int32_t at = begin; at < end; ++at) {
          tokens.add({begin, at + 1 == end ? end : begin, call_.operands[7].data<int32_t>()[byte_at(text_, at)], 0});
        }
      } else if (is_unknown && follows_unknown && !tokens.failed()) {
        tokens.data()[tokens.size() - 1].end = end;
      } else {
        tokens.add({begin, end, id, is_unknown ? Token::kIsUnknown : 0});
      }
      follows_unknown = is_unknown;
    });
    if (extras[1]) tokens.add({-1, -1, static_cast<int32_t>(options_.end_id), 0});
    for (int64_t low = first, high = tokens.size() - 1; extras[2] && low < high; ++low, --high) {
      const Token token = tokens.data()[low];
      tokens.data()[low] = tokens.data()[high];
      tokens.data()[high] = token;
    }
    return segmenter_.failed() ? call_.out_of_memory() : kOk;
  }

  Text normalised_text(const Token& token) const { return text_between(text_, token.begin, token.end); }

  void place_in_input(Token& token) const {
    token.begin = token.begin < 0 ? 0 : normaliser_.source(token.begin);
    token.end = token.end < 0 ? 0 : normaliser_.source(token.end);
  }

 private:
  Call& call_;
  SentencepieceOptions options_;
  SentencepieceNormaliser normaliser_;
  SentencepieceSegmenter segmenter_;
  Text text_{};
};

// (strings[n], what SentencepieceEncoder lists) -> tokens, row splits; optionally the normalised text of each token
// that is unknown, and "" for the others
inline Status sentencepiece_encode(Call& call) {
  SentencepieceEncoder encoder(call);
  GrowingVector<String> unknown_texts(call);
  const bool has_texts = call.result_count > 2;
  const Status status = write_ragged<Token>(call, [&](int64_t row, GrowingVector<Token>& tokens) {
    const int64_t first = tokens.size();
    if (const Status started = encoder.encode(text_operand(call, 0, row), tokens)) return started;
    for (int64_t i = first; i < tokens.size(); ++i) {
      Token& token = tokens.data()[i];
      if (has_texts && token.form == 0) unknown_texts.add(String{});
      if (has_texts && token.form != 0 && add_string(call, unknown_texts, encoder.normalised_text(token)) != kOk)
        return kOutOfMemory;
      encoder.place_in_input(token);
    }
    return kOk;
  });
  return status == kOk && has_texts ? unknown_texts.store(2) : status;
}

// (valid i32 ids, valid row splits, for each id its text, its u8 PieceKind, bool[2]: whether to drop a space from the
// start, and to reverse) -> strings. Byte pieces that are not UTF-8 each become U+FFFD.
inline Status sentencepiece_decode(Call& call) {
  const bool drops_space = call.operands[4].data<bool>()[0], reverses = call.operands[4].data<bool>()[1];
  TextWriter bytes(call);
  const auto flush_bytes = [&](TextWriter& out) {
    for (int64_t at = 0; at < bytes.size();) {
      const int64_t start = at;
      const int32_t code = read_utf8(bytes.text(), at);
      if (code == kMalformed) at = start + 1;
      write_utf8(out, code == kMalformed ? kReplacementCharacter : code);
    }
    bytes.clear();
  };
  return write_strings(call, [&](int64_t row, TextWriter& out) {
    const int64_t begin = int_operand(call, 1, row), end = int_operand(call, 1, row + 1);
    for (int64_t i = begin; i < end; ++i) {
      const int32_t id = call.operands[0].data<int32_t>()[reverses ? begin + end - 1 - i : i];
      const PieceKind kind = call.operands[3].data<PieceKind>()[id];
      const Text piece = text_operand(call, 2, id);
      if (kind == PieceKind::Byte) {
        bytes.add(piece);
        continue;
      }
      flush_bytes(out);
      const bool starts_with_space = kind != PieceKind::Unknown && piece.size > 0 && piece.data[0] == ' ';
      out.add(text_from(piece, drops_space && out.size() == 0 && starts_with_space));
    }
    flush_bytes(out);
    return bytes.failed() ? call.out_of_memory() : kOk;
  });
}

// (strings, u32 trie, i64 the value for a string that is no key) -> i32 values
inline Status trie_find(Call& call) {
  const Trie trie = Trie::of(call.operands[1]);
  return convert_strings<int32_t>(call, [&](Text key) {
    const int32_t value = trie.find(key);
    return value >= 0 ? value : static_cast<int32_t>(int_operand(call, 2));
  });
}

}  // namespace
}  // namespace ingot::rt
