#include "compiler/backend/cpp/wrap.h"

#include <algorithm>
#include <climits>

namespace ingot {
namespace {

constexpr size_t kColumns = 120;
// However deep the nesting, a line keeps this much room.
constexpr size_t kLeastRoom = 60;
constexpr int kContinuationIndent = 4;

size_t room_after(int indent) { return std::max(kColumns, indent + kLeastRoom) - indent; }

void append_line(int indent, std::string_view line, std::string& text) {
  text.append(indent, ' ').append(line) += '\n';
}

void append_comment(std::string_view comment, int indent, std::string& text) {
  const size_t room = room_after(indent) - 3;
  while (!comment.empty()) {
    size_t end = comment.size() <= room ? comment.size() : std::min(comment.rfind(' ', room), room);
    // A backslash at the end would join the next line to the comment.
    while (end > 0 && comment[end - 1] == '\\') --end;
    if (end == 0) end = 2;
    append_line(indent, "// " + std::string(comment.substr(0, end)), text);
    comment.remove_prefix(std::min(comment.find_first_not_of(' ', end), comment.size()));
  }
}

struct Break {
  // The line ends before this character. 0 if there is nowhere to break.
  size_t at = 0;
  bool is_in_string = false;
};

// The space in the fewest brackets, after a comma if possible, and else the last. Failing that, a string is split.
Break choose_break(std::string_view code, size_t room) {
  Break best;
  int least_cost = INT_MAX;
  const auto offer = [&](size_t at, bool is_in_string, int cost) {
    // A very short line is a last resort.
    if (at < room / 4) cost += 1000;
    if (at < 2 || cost > least_cost) return;
    best = {at, is_in_string};
    least_cost = cost;
  };
  int depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < code.size() && (at < room || best.at == 0); ++at) {
    const char c = code[at];
    if (is_in_string && c == '\\') {
      offer(at, true, code[at - 1] == ' ' ? 500 : 510);
      at += code[at + 1] >= '0' && code[at + 1] <= '7' ? 3 : 1;
    } else if (c == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      offer(at, true, code[at - 1] == ' ' ? 500 : 510);
    } else if (c == ' ' && at > 0) {
      const char last = code[at - 1];
      const bool follows_operator = std::string_view("+-*/%&|^=<>?:").find(last) != std::string_view::npos;
      if (last == ',' || follows_operator) offer(at, false, 2 * depth + (last != ','));
    } else {
      depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    }
  }
  return best;
}

}  // namespace

void append_wrapped(std::string_view code, std::string_view comment, int indent, std::string& text) {
  if (!comment.empty() && !code.empty() && code.size() + comment.size() + 5 <= room_after(indent)) {
    return append_line(indent, std::string(code).append("  // ").append(comment), text);
  }
  append_comment(comment, indent, text);
  std::string rest(code);
  size_t start = 0;
  for (int inner = indent; start < rest.size(); inner = indent + kContinuationIndent) {
    const std::string_view left = std::string_view(rest).substr(start);
    const Break end = left.size() > room_after(inner) ? choose_break(left, room_after(inner)) : Break{};
    if (end.at == 0) return append_line(inner, left, text);
    append_line(inner, std::string(left.substr(0, end.at)) + (end.is_in_string ? "\"" : ""), text);
    start += end.is_in_string ? end.at - 1 : end.at + 1;
    // The rest of a split string opens again, over a character that has been written.
    if (end.is_in_string) rest[start] = '"';
  }
}

}  // namespace ingot
