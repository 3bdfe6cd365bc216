// The tokens of the IR's text form.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::ir {

class Lexer {
 public:
  enum class Kind : uint8_t { Word, Number, Quoted, Symbol, LineEnd, End };

  explicit Lexer(std::string_view text) : text_(text) { advance(); }

  Kind kind() const { return kind_; }
  // A quoted string without its quotes and escapes.
  const std::string& token() const { return token_; }
  bool is_at(std::string_view token) const { return kind_ != Kind::Quoted && token_ == token; }
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string take(Kind kind);
  int64_t take_integer();
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void advance();
  void read_quoted();

  std::string_view text_;
  size_t position_ = 0;
  int line_ = 1;
  Kind kind_ = Kind::LineEnd;
  std::string token_;
};

}  // namespace ingot::ir
