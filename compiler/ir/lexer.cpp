#include "compiler/ir/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "compiler/support/error.h"

namespace ingot::ir {

void Lexer::fail(std::string_view problem) const {
  throw UserError(fmt::format("line {}: {}, at '{}'", line_, problem, kind_ == Kind::LineEnd ? "end of line" : token_));
}

bool Lexer::accept(std::string_view token) {
  if (!is_at(token)) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected '{}'", token));
}

std::string Lexer::take(Kind kind) {
  if (kind_ != kind) fail("unexpected token");
  std::string token = token_;
  advance();
  return token;
}

int64_t Lexer::take_integer() {
  const std::string digits = (accept("-") ? "-" : "") + token_;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) fail("expected an integer");
  advance();
  return number;
}

void Lexer::read_quoted() {
  token_.clear();
  for (++position_; position_ < text_.size() && text_[position_] != '"'; ++position_) {
    unsigned char byte = text_[position_];
    if (byte == '\\' && position_ + 2 < text_.size()) {
      std::from_chars(&text_[position_ + 1], &text_[position_ + 3], byte, 16);
      position_ += 2;
    }
    token_ += static_cast<char>(byte);
  }
  if (position_++ >= text_.size()) fail("a string does not end");
  kind_ = Kind::Quoted;
}

// Blank lines and comments make no tokens, and every other line ends in a LineEnd.
void Lexer::advance() {
  const auto at = [&](size_t i) { return static_cast<unsigned char>(i < text_.size() ? text_[i] : '\0'); };
  for (;; ++position_) {
    if (at(position_) == '/' && at(position_ + 1) == '/')
      position_ = std::min(text_.find('\n', position_), text_.size());
    if (position_ >= text_.size() || at(position_) == '\n') {
      token_.clear();
      if (kind_ != Kind::LineEnd || position_ >= text_.size()) {
        kind_ = kind_ == Kind::LineEnd || kind_ == Kind::End ? Kind::End : Kind::LineEnd;
        return;
      }
      ++line_;
    } else if (!std::isspace(at(position_))) {
      break;
    }
  }
  if (at(position_) == '"') return read_quoted();
  const size_t start = position_++;
  kind_ = std::isdigit(at(start))                       ? Kind::Number
          : std::isalpha(at(start)) || at(start) == '%' ? Kind::Word
                                                        : Kind::Symbol;
  const auto continues = [&](unsigned char c) {
    const bool is_exponent_sign = (c == '-' || c == '+') && at(position_ - 1) == 'e';
    return std::isalnum(c) || (kind_ == Kind::Word ? c == '_' : c == '.' || is_exponent_sign);
  };
  while (kind_ != Kind::Symbol && continues(at(position_))) ++position_;
  token_ = text_.substr(start, position_ - start);
}

}  // namespace ingot::ir
