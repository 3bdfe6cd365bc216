// Regular expressions in RE2's syntax, as trees.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ingot::tensor {

struct Regex {
  enum class Kind { Sequence, Choice, Repeat, Group, Set, Anchor };
  static constexpr int kUnbounded = -1;

  Kind kind = Kind::Sequence;
  // Repeat and Group have one.
  std::vector<Regex> parts;
  // A Group's number, or an Anchor's rt::RegexAnchor.
  int number = 0;
  int min = 0, max = 0;
  bool is_greedy = true;
  // The rising code points at which membership of a Set changes.
  std::vector<int32_t> bounds;
};

struct ParsedRegex {
  Regex tree;
  int group_count = 0;
};

// Throws UserError, with what is wrong.
ParsedRegex parse_regex(std::string_view pattern);

}  // namespace ingot::tensor
