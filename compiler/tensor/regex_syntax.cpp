// A recursive-descent parser. Character classes become sets of code points as they are read.
#include "compiler/tensor/regex_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "compiler/support/error.h"
#include "compiler/tensor/unicode_data.h"
#include "runtime/text/parse_number.h"
#include "runtime/text/regex_program.h"
#include "runtime/text/utf8.h"

namespace ingot::tensor {
namespace {

using enum Regex::Kind;
using enum rt::RegexAnchor;

constexpr int kMaxBytes = 100'000, kMaxNesting = 200, kMaxRepeats = 1000;

// The ranges are pairs of first and last characters.
std::optional<CharacterSet> ascii_class(std::string_view name) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> kClasses[] = {{"alnum", "09AZaz"},
                                                                        {"alpha", "AZaz"},
                                                                        {"ascii", "\0\x7f"sv},
                                                                        {"blank", "\t\t  "},
                                                                        {"cntrl", "\0\x1f\x7f\x7f"sv},
                                                                        {"digit", "09"},
                                                                        {"graph", "!~"},
                                                                        {"lower", "az"},
                                                                        {"print", " ~"},
                                                                        {"punct", "!/:@[`{~"},
                                                                        {"space", "\t\r  "},
                                                                        {"upper", "AZ"},
                                                                        {"word", "09AZ__az"},
                                                                        {"xdigit", "09AFaf"},
                                                                        {"\\d", "09"},
                                                                        {"\\s", "\t\n\f\r  "},
                                                                        {"\\w", "09AZ__az"}};
  for (const auto& [known, ranges] : kClasses) {
    if (known != name) continue;
    CharacterSet set;
    for (size_t i = 0; i < ranges.size(); i += 2) set.add({ranges[i], ranges[i + 1]});
    return set;
  }
  return std::nullopt;
}

std::optional<CharacterSet> unicode_class(const std::string& name) {
  if (name == "Any") return CharacterSet(0, rt::kLastCodePoint);
  if (name == "C") {
    // RE2 leaves out the unassigned code points.
    CharacterSet set;
    for (const char* part : {"Cc", "Cf", "Co", "Cs"}) set.add(unicode_class(part).value());
    return set;
  }
  if (name.empty()) return std::nullopt;
  return CharacterSet::with_property(name.size() > 2 || name == "Yi" ? "sc" : "gc", name);
}

class Parser {
 public:
  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  ParsedRegex parse() {
    if (rest_.size() > kMaxBytes) fail(fmt::format("it is longer than {} bytes", kMaxBytes));
    Regex tree = choice(0);
    if (!rest_.empty()) fail("a ')' has no '('");
    return {std::move(tree), groups_};
  }

 private:
  struct Flags {
    bool ignore_case = false, multiline = false, dot_takes_newline = false, swap_greed = false;
  };

  [[noreturn]] static void fail(std::string problem) { throw UserError(std::move(problem)); }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string take_until(std::string_view end) {
    const size_t at = rest_.find(end);
    if (at == std::string_view::npos) fail(fmt::format("a '{}' is missing", end));
    const std::string taken(rest_.substr(0, at));
    rest_.remove_prefix(at + end.size());
    return taken;
  }

  int32_t character() {
    if (rest_.empty()) fail("it ends too soon");
    int64_t size = 0;
    const int32_t code = rt::read_regex_character({rest_.data(), std::ssize(rest_)}, size);
    if (code == rt::kMalformed || code == rt::kRegexLooseForm) fail("it is not UTF-8");
    rest_.remove_prefix(size);
    return code;
  }

  // Reads up to `most` digits. Empty if there are fewer than `least`.
  std::optional<int32_t> number(int base, size_t least, size_t most) {
    int64_t value = 0;
    size_t count = 0;
    for (; count < most && count < rest_.size() && rt::hex_digit_value(rest_[count]) < base; ++count) {
      value = std::min<int64_t>(value * base + rt::hex_digit_value(rest_[count]), INT32_MAX);
    }
    if (count < least) return std::nullopt;
    rest_.remove_prefix(count);
    return value;
  }

  Regex choice(int depth) {
    if (depth > kMaxNesting) fail(fmt::format("it nests more than {} groups", kMaxNesting));
    Regex node{Choice};
    do {
      Regex part = sequence(depth);
      while ((part.kind == Sequence || part.kind == Choice) && part.parts.size() == 1)
        part = Regex(std::move(part.parts[0]));
      if (part.kind != Choice)
        node.parts.push_back(std::move(part));
      else
        std::ranges::move(part.parts, std::back_inserter(node.parts));
    } while (take("|"));
    join_sets(node.parts);
    return node;
  }

  // RE2 makes one class of neighbouring choices of one character. In doing so it takes a class such as [Kk] for the
  // letter in any case, so it adds k, the Kelvin sign and K, and stops at the first that the class has already.
  static void join_sets(std::vector<Regex>& choices) {
    std::vector<Regex> joined;
    for (size_t first = 0, end = 0; first < choices.size(); first = end) {
      end = first + 1;
      while (choices[first].kind == Set && end < choices.size() && choices[end].kind == Set) ++end;
      if (end == first + 1) {
        joined.push_back(std::move(choices[first]));
        continue;
      }
      CharacterSet all;
      for (size_t k = first; k < end; ++k) add_choice(all, choices[k].bounds);
      joined.push_back(set_node(all));
    }
    choices = std::move(joined);
  }

  static void add_choice(CharacterSet& all, const std::vector<int32_t>& bounds) {
    const int32_t upper = bounds.empty() ? 0 : bounds[0], lower = upper + 'a' - 'A';
    if (upper >= 'A' && upper <= 'Z' && bounds == std::vector{upper, upper + 1, lower, lower + 1}) {
      constexpr int32_t kKelvinSign = 0x212a, kLongS = 0x17f;
      for (const int32_t code : {lower, lower == 'k' ? kKelvinSign : lower == 's' ? kLongS : upper, upper}) {
        const std::vector<int32_t> so_far = all.bounds();
        if (rt::count_bounds_up_to(so_far.data(), std::ssize(so_far), code) % 2 == 1) break;
        all.add({code, code});
      }
      return;
    }
    for (size_t k = 0; k < bounds.size(); k += 2) all.add({bounds[k], std::min(bounds[k + 1] - 1, rt::kLastCodePoint)});
  }

  Regex sequence(int depth) {
    Regex node{Sequence};
    for (bool after_repeat = false; !rest_.empty() && rest_[0] != '|' && rest_[0] != ')';) {
      std::optional<Regex> repeat = repeat_operator();
      if (repeat) {
        if (after_repeat || node.parts.empty()) fail("a repetition has nothing to repeat");
        repeat->parts.push_back(std::move(node.parts.back()));
        node.parts.back() = std::move(*repeat);
      } else if (take("\\Q")) {
        while (!rest_.empty() && !take("\\E")) node.parts.push_back(literal(character()));
      } else if (!take("(")) {
        node.parts.push_back(atom());
      } else if (auto inner = group(depth)) {
        node.parts.push_back(std::move(*inner));
      }
      after_repeat = repeat || (after_repeat && node.parts.back().kind == Repeat);
    }
    return node;
  }

  std::optional<Regex> repeat_operator() {
    Regex node{.kind = Repeat, .max = Regex::kUnbounded};
    if (take("+")) {
      node.min = 1;
    } else if (take("?")) {
      node.max = 1;
    } else if (!take("*") && !counts(node)) {
      return std::nullopt;
    }
    node.is_greedy = take("?") == flags_.swap_greed;
    return node;
  }

  // To RE2, digits with a leading zero are no count, and neither are ten or more.
  std::optional<int32_t> count() {
    const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    return digits > 9 || (digits > 1 && rest_[0] == '0') ? std::nullopt : number(10, 1, digits);
  }

  // A brace that does not open {n}, {n,} or {n,m} is a literal.
  bool counts(Regex& node) {
    const std::string_view start = rest_;
    const auto min = take("{") ? count() : std::nullopt;
    if (min) node.min = *min, node.max = take(",") ? count().value_or(Regex::kUnbounded) : *min;
    if (!min || !take("}")) return rest_ = start, false;
    if (std::max(node.min, node.max) > kMaxRepeats || (node.max != Regex::kUnbounded && node.max < node.min)) {
      fail("a repetition count is out of range");
    }
    return true;
  }

  // Empty for "(?flags)", which holds until the enclosing group ends.
  std::optional<Regex> group(int depth) {
    const Flags outer = flags_;
    Regex node{Group};
    if (take("?P<") || (!rest_.starts_with("?<=") && !rest_.starts_with("?<!") && take("?<"))) {
      take_until(">");
    } else if (take("?")) {
      read_flags();
      if (take(")")) return std::nullopt;
      if (!take(":")) fail("a group starts with '(?' and what RE2 does not know");
      node.kind = Sequence;
    }
    if (node.kind == Group) node.number = ++groups_;
    node.parts.push_back(choice(depth + 1));
    if (!take(")")) fail("a ')' is missing");
    flags_ = outer;
    return node;
  }

  void read_flags() {
    for (bool value = true;;) {
      if (value && take("-")) value = false;
      bool* flag = take("i")   ? &flags_.ignore_case
                   : take("m") ? &flags_.multiline
                   : take("s") ? &flags_.dot_takes_newline
                   : take("U") ? &flags_.swap_greed
                               : nullptr;
      if (!flag) return;
      *flag = value;
    }
  }

  static Regex anchor(rt::RegexAnchor kind) { return {.kind = Anchor, .number = static_cast<int>(kind)}; }
  static Regex set_node(const CharacterSet& set) {
    std::vector<int32_t> bounds = set.bounds();
    if (!bounds.empty() && bounds.end()[-2] <= 0x80 && bounds.back() == rt::kRegexLooseForm) ++bounds.back();
    return {.kind = Set, .bounds = std::move(bounds)};
  }
  Regex literal(int32_t code) const { return set_node(adjusted({code, code}, false)); }

  CharacterSet adjusted(CharacterSet set, bool negated) const {
    if (flags_.ignore_case) set.add_other_cases();
    if (negated) set.invert();
    return set;
  }

  Regex atom() {
    if (take("^")) return anchor(flags_.multiline ? LineStart : TextStart);
    if (take("$")) return anchor(flags_.multiline ? LineEnd : TextEnd);
    if (take("\\A")) return anchor(TextStart);
    if (take("\\z")) return anchor(TextEnd);
    if (take("\\b")) return anchor(WordEdge);
    if (take("\\B")) return anchor(NotWordEdge);
    if (take("."))
      return set_node(adjusted(flags_.dot_takes_newline ? CharacterSet() : CharacterSet('\n', '\n'), true));
    if (take("[")) return set_node(bracket());
    if (const auto set = class_escape()) return set_node(*set);
    return literal(escaped_character());
  }

  CharacterSet bracket() {
    const bool negated = take("^");
    CharacterSet set;
    do {
      std::optional<CharacterSet> named = posix_class();
      if (!named) named = class_escape();
      set.add(named ? std::move(*named) : range());
    } while (!take("]"));
    if (negated) set.invert();
    return set;
  }

  CharacterSet range() {
    const int32_t first = escaped_character();
    const int32_t last = !rest_.starts_with("-]") && take("-") ? escaped_character() : first;
    if (last < first) fail("a range of characters runs backwards");
    return adjusted({first, last}, false);
  }

  std::optional<CharacterSet> posix_class() {
    if (!rest_.starts_with("[:") || rest_.find(":]", 2) == std::string_view::npos) return std::nullopt;
    take("[:");
    const bool negated = take("^");
    const std::string name = take_until(":]");
    return known_class(ascii_class(name), name, negated);
  }

  std::optional<CharacterSet> class_escape() {
    if (rest_.size() < 2 || rest_[0] != '\\') return std::nullopt;
    const char letter = static_cast<char>(std::tolower(static_cast<unsigned char>(rest_[1])));
    if (std::string_view("dswp").find(letter) == std::string_view::npos) return std::nullopt;
    bool negated = letter != rest_[1];
    rest_.remove_prefix(2);
    if (letter != 'p') return adjusted(ascii_class(std::string{'\\', letter}).value(), negated);
    const bool has_braces = take("{");
    if (has_braces && take("^")) negated = !negated;
    const std::string name = has_braces ? take_until("}") : std::string(1, static_cast<char>(character()));
    return known_class(unicode_class(name), name, negated);
  }

  CharacterSet known_class(std::optional<CharacterSet> set, const std::string& name, bool negated) const {
    if (!set) fail(fmt::format("there is no class '{}'", name));
    return adjusted(std::move(*set), negated);
  }

  int32_t escaped_character() {
    if (!take("\\")) return character();
    // A lone digit from 1 would refer back to a group.
    if (const auto octal = number(8, rest_.starts_with('0') ? 1 : 2, 3)) return *octal;
    if (take("x")) {
      const bool has_braces = take("{");
      const auto code = has_braces ? number(16, 1, SIZE_MAX) : number(16, 2, 2);
      if (!code || *code > rt::kLastCodePoint || (has_braces && !take("}"))) fail("a '\\x' has no valid code point");
      return *code;
    }
    const int32_t code = character();
    if (code < 0x80 && !std::isalnum(code)) return code;
    const size_t control =
        code < 0x80 ? std::string_view("aftnrv").find(static_cast<char>(code)) : std::string_view::npos;
    if (control == std::string_view::npos) fail("it has an escape that is not supported");
    return "\a\f\t\n\r\v"[control];
  }

  std::string_view rest_;
  Flags flags_;
  int groups_ = 0;
};

}  // namespace

ParsedRegex parse_regex(std::string_view pattern) { return Parser(pattern).parse(); }

}  // namespace ingot::tensor
