// Parses OP=FUNCTION(ATTRIBUTES):RESULTS.
#include "compiler/frontend/custom_op.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "compiler/frontend/limits.h"
#include "compiler/support/error.h"
#include "compiler/support/function_ref.h"

namespace ingot {

namespace {

constexpr std::string_view kWordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::optional<int32_t> to_number(std::string_view word) {
  int32_t number = 0;
  const auto parsed = std::from_chars(word.data(), word.data() + word.size(), number);
  return parsed.ec == std::errc() && parsed.ptr == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

// 2 for "in2", and -1 for any other word.
int input_number(std::string_view word) { return word.starts_with("in") ? to_number(word.substr(2)).value_or(-1) : -1; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  void parse_into(CustomOps& ops) {
    const std::string name(rest_.substr(0, rest_.find('=')));
    rest_.remove_prefix(name.size());
    if (name.empty()) refuse("the op's name");
    expect('=');
    CustomOp op{word("the name of a C function")};
    if (op.function[0] >= '0' && op.function[0] <= '9') refuse("a function name that starts with a letter");
    if (take('(')) list(')', [&] { op.attributes.push_back(word("an attribute's name")); });
    expect(':');
    do op.results.push_back(result());
    while (take(','));
    if (!rest_.empty()) refuse("',' or the end");
    if (!ops.emplace(name, std::move(op)).second) throw UserError(fmt::format("--custom-op names '{}' twice", name));
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw UserError(fmt::format("--custom-op '{}': expected {} after '{}'", text_, wanted,
                                text_.substr(0, text_.size() - rest_.size())))
        .help("write OP=FUNCTION:RESULTS, as in 'Whiten=whiten:in0' or 'Pool=pool(width):f32[in0.0,in0.1/width]'");
  }

  bool take(char wanted) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char wanted) {
    if (!take(wanted)) refuse(fmt::format("'{}'", wanted));
  }

  std::string word(std::string_view what) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    std::string found(rest_.substr(0, rest_.find_first_not_of(kWordLetters)));
    if (found.empty()) refuse(what);
    rest_.remove_prefix(found.size());
    return found;
  }

  void list(char end, FunctionRef<void()> item) {
    if (take(end)) return;
    do item();
    while (take(','));
    expect(end);
  }

  SizeTerm term(char operation) {
    const std::string name = word("a size");
    if (const auto number = to_number(name)) return {operation, *number};
    if (input_number(name) < 0) return {operation, 0, -1, name};
    expect('.');
    const auto axis = to_number(word("an axis"));
    if (!axis) refuse("an axis");
    return {operation, *axis, input_number(name)};
  }

  std::vector<SizeTerm> size() {
    std::vector<SizeTerm> terms = {term('+')};
    for (size_t before = 0; before != terms.size();) {
      before = terms.size();
      for (const char operation : {'+', '-', '*', '/'}) {
        if (take(operation)) terms.push_back(term(operation));
      }
    }
    return terms;
  }

  CustomResult result() {
    CustomResult result;
    std::string type = word("a result");
    if (take('=')) result.name = std::exchange(type, word("a result"));
    result.dtype = parse_dtype(type);
    result.like_input = input_number(type);
    if (!result.dtype && result.like_input < 0)
      refuse("a type such as f32 or i64, or an input such as in0, in place of the last word");
    if (take('[')) {
      result.shape.emplace();
      list(']', [&] { result.shape->push_back(size()); });
      if (result.shape->size() > kMaxRank) refuse("fewer sizes");
    } else if (result.dtype) {
      refuse("a shape in brackets");
    }
    return result;
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

CustomOps parse_custom_ops(const std::vector<std::string>& texts) {
  CustomOps ops;
  for (const std::string& text : texts) Parser(text).parse_into(ops);
  return ops;
}

}  // namespace ingot
