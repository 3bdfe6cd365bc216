// The first step of SentencePiece: replacing characters by the model's rules, and tidying and marking spaces.
#pragma once

#include "runtime/text/tokens.h"
#include "runtime/text/trie.h"
#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

// U+2581, which stands for a space inside pieces.
constexpr Text kSpaceMark{"\xe2\x96\x81", 3};

inline bool ends_with(Text text, Text end) {
  return text.size >= end.size && same_text(text_from(text, text.size - end.size), end);
}

class SentencepieceNormaliser {
 public:
  // `rules` maps text to an offset in `replacements`, where a string that ends in a zero byte starts. `symbols` are
  // kept.
  SentencepieceNormaliser(Call& call, const SentencepieceOptions& options, Trie rules, Text replacements, Trie symbols)
      : options_(options),
        rules_(rules),
        symbols_(symbols),
        replacements_(replacements),
        space_(options.escapes_spaces ? kSpaceMark : Text{" ", 1}),
        text_(call),
        sources_(call),
        spare_(call) {}

  bool failed() const { return text_.failed() || sources_.failed() || spare_.failed(); }
  // Where in the input a byte of the result, or its end, comes from.
  int32_t source(int64_t at) const { return sources_.data()[at]; }

  Text normalise(Text input) {
    text_.clear();
    sources_.clear();
    if (input.size > 0) options_.is_converted ? normalise_converted(input) : normalise_original(input);
    return text_.text();
  }

 private:
  struct Step {
    int64_t consumed;
    Text written;
  };

  void write(Text piece, int64_t source) {
    text_.add(piece);
    for (int64_t i = 0; i < piece.size; ++i) sources_.add(static_cast<int32_t>(source));
  }

  // It consumes nothing if no rule applies.
  Step apply_rule(Text rest) const {
    const Trie::Match rule = rules_.longest_prefix(rest);
    if (rule.length == 0 || rule.value >= replacements_.size) return {};
    Text written{replacements_.data + rule.value, 0};
    while (rule.value + written.size < replacements_.size && written.data[written.size] != '\0') ++written.size;
    return {rule.length, written};
  }

  Step next_step(Text rest) const {
    if (const int64_t length = symbols_.longest_prefix(rest).length) return {length, {rest.data, length}};
    if (const Step step = apply_rule(rest); step.consumed > 0) return step;
    int64_t length = 0;
    return read_utf8(rest, length) == kMalformed ? Step{1, {"\xef\xbf\xbd", 3}} : Step{length, {rest.data, length}};
  }

  void normalise_original(Text input) {
    const bool tidies = options_.removes_extra_spaces != 0;
    int64_t at = 0;
    while (tidies && at < input.size) {
      const Step step = next_step(text_from(input, at));
      if (!same_text(step.written, {" ", 1})) break;
      at += step.consumed;
    }
    if (at == input.size) return;
    if (options_.adds_dummy_space && !options_.has_spaces_as_suffixes) write(space_, at);
    for (bool follows_space = tidies; at < input.size;) {
      auto [consumed, piece] = next_step(text_from(input, at));
      while (follows_space && piece.size > 0 && piece.data[0] == ' ') piece = text_from(piece, 1);
      for (int64_t i = 0; i < piece.size; ++i) write(piece.data[i] == ' ' ? space_ : Text{piece.data + i, 1}, at);
      if (piece.size > 0) follows_space = tidies && piece.data[piece.size - 1] == ' ';
      at += consumed;
    }
    while (tidies && !failed() && ends_with(text_.text(), space_)) {
      text_.truncate(text_.size() - space_.size);
      at = source(text_.size());
      sources_.truncate(text_.size());
    }
    if (options_.adds_dummy_space && options_.has_spaces_as_suffixes) write(space_, at);
    sources_.add(static_cast<int32_t>(at));
  }

  // A converted model has no symbols, keeps malformed bytes, and treats tabs and line ends as spaces. It gives no
  // offsets.
  void normalise_converted(Text input) {
    spare_.clear();
    if (options_.adds_dummy_space) spare_.add(' ');
    for (int64_t at = 0; at < input.size;) {
      const Step step = apply_rule(text_from(input, at));
      step.consumed > 0 ? spare_.add(step.written) : spare_.add(input.data[at]);
      at += step.consumed > 0 ? step.consumed : 1;
    }
    const Text text = spare_.text();
    const auto is_space = [&](int64_t at) {
      return at < text.size &&
             (text.data[at] == ' ' || text.data[at] == '\t' || text.data[at] == '\r' || text.data[at] == '\n');
    };
    for (int64_t at = 0; at < text.size; ++at) {
      const int64_t start = at;
      while (options_.removes_extra_spaces && is_space(at) && is_space(at + 1)) ++at;
      if (options_.removes_extra_spaces && is_space(at) && at + 1 == text.size) break;
      write(is_space(at) && (options_.escapes_spaces || at > start) ? space_ : Text{text.data + at, 1}, 0);
    }
    sources_.add(0);
  }

  const SentencepieceOptions& options_;
  Trie rules_, symbols_;
  Text replacements_, space_;
  TextWriter text_;
  GrowingVector<int32_t> sources_;
  TextWriter spare_;
};

}  // namespace
}  // namespace ingot::rt
