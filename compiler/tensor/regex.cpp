// Thompson's construction, from the tree of regex_syntax.h.
#include "compiler/tensor/regex.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "compiler/tensor/regex_syntax.h"
#include "runtime/text/regex_program.h"
#include "runtime/text/utf8.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// Counted repetitions multiply. This bounds the nodes that are visited, and so the program.
constexpr int kMaxExpandedNodes = 100'000;

template <typename Record>
void append_words(std::vector<int32_t>& words, const Record& record) {
  const size_t at = words.size();
  words.resize(at + sizeof record / sizeof(int32_t));
  std::memcpy(&words[at], &record, sizeof record);
}

void set_bit(uint32_t* bits, int32_t index) { bits[index / 32] |= 1u << index % 32; }

class RegexCompiler {
 public:
  RegexCompiler(const Checker& checker, int last_used_group) : checker_(checker), last_used_group_(last_used_group) {}

  Array compile(const Regex& tree, bool must_reach_end) {
    emit(tree);
    if (must_reach_end) add(Require, static_cast<int32_t>(rt::RegexAnchor::TextEnd));
    add(Match);

    std::vector<int32_t> words, sets, set_offsets;
    append_words(words, header());
    const size_t sets_at = words.size() + code_.size() * sizeof(rt::RegexInstruction) / sizeof(int32_t);
    for (const std::vector<int32_t>* bounds : sets_) {
      set_offsets.push_back(static_cast<int32_t>(sets_at + sets.size()));
      append_words(sets, describe(*bounds));
      sets.insert(sets.end(), bounds->begin(), bounds->end());
    }
    for (rt::RegexInstruction instruction : code_) {
      if (instruction.op == Consume) instruction.argument = set_offsets[instruction.argument];
      append_words(words, instruction);
    }
    words.insert(words.end(), sets.begin(), sets.end());
    return Array::from_ints(DType::I32, {std::ssize(words)}, {words.begin(), words.end()});
  }

 private:
  using enum rt::RegexOp;

  int32_t here() const { return static_cast<int32_t>(code_.size()); }

  int32_t add(rt::RegexOp op, int32_t argument = 0) {
    code_.push_back({op, argument, 0});
    return here() - 1;
  }

  void aim_split(int32_t split, int32_t repeat, int32_t leave, bool is_greedy) {
    code_[split] = {Split, is_greedy ? repeat : leave, is_greedy ? leave : repeat};
  }

  void emit(const Regex& node) {
    if (++expanded_ > kMaxExpandedNodes) {
      checker_.refuse(fmt::format("the pattern expands to more than {} parts", kMaxExpandedNodes),
                      "lower its repetition counts");
    }
    switch (node.kind) {
      case Regex::Kind::Choice: return emit_choice(node.parts);
      case Regex::Kind::Repeat: return emit_repeat(node);
      case Regex::Kind::Anchor: add(Require, node.number); return;
      case Regex::Kind::Set: {
        const auto [entry, is_new] = set_numbers_.try_emplace(node.bounds, sets_.size());
        if (is_new) sets_.push_back(&entry->first);
        add(Consume, entry->second);
        return;
      }
      default: {
        const bool is_saved = node.kind == Regex::Kind::Group && node.number <= last_used_group_;
        if (is_saved) add(Save, 2 * node.number);
        for (const Regex& part : node.parts) emit(part);
        if (is_saved) add(Save, 2 * node.number + 1);
      }
    }
  }

  void emit_choice(const std::vector<Regex>& parts) {
    std::vector<int32_t> exits;
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const int32_t split = add(Split);
      emit(parts[i]);
      exits.push_back(add(Jump));
      aim_split(split, split + 1, here(), true);
    }
    emit(parts.back());
    for (const int32_t exit : exits) code_[exit].argument = here();
  }

  // x* is written (x+)?, which gives the right priorities even if x can be empty.
  void emit_repeat(const Regex& node) {
    const bool loops = node.max == Regex::kUnbounded;
    std::vector<int32_t> skips;
    int32_t last_copy = 0;
    for (int copy = 0; copy < (loops ? std::max(node.min, 1) : node.max); ++copy) {
      if (copy >= node.min) skips.push_back(add(Split));
      last_copy = here();
      emit(node.parts[0]);
    }
    if (loops) {
      const int32_t again = add(Split);
      aim_split(again, last_copy, here(), node.is_greedy);
    }
    for (const int32_t skip : skips) aim_split(skip, skip + 1, here(), node.is_greedy);
  }

  static rt::RegexSet describe(const std::vector<int32_t>& bounds) {
    rt::RegexSet set{{}, static_cast<int32_t>(bounds.size())};
    for (int32_t code = 0; code < 0x80; ++code) {
      if (rt::count_bounds_up_to(bounds.data(), set.bound_count, code) % 2 == 1) set_bit(set.ascii, code);
    }
    return set;
  }

  // Finds what a match can start with, supposing that every anchor holds.
  rt::RegexHeader header() const {
    rt::RegexHeader header{here(), 2 * (last_used_group_ + 1), {}, false};
    std::vector<bool> seen(code_.size());
    for (std::vector<int32_t> pending = {0}; !pending.empty();) {
      const int32_t index = pending.back();
      pending.pop_back();
      if (seen[index]) continue;
      seen[index] = true;
      const rt::RegexInstruction& instruction = code_[index];
      if (instruction.op == Split) pending.push_back(instruction.alternative);
      if (instruction.op == Split || instruction.op == Jump) pending.push_back(instruction.argument);
      if (instruction.op == Save || instruction.op == Require) pending.push_back(index + 1);
      if (instruction.op == Match) header.may_be_empty = true;
      if (instruction.op != Consume) continue;
      const std::vector<int32_t>& bounds = *sets_[instruction.argument];
      const rt::RegexSet set = describe(bounds);
      for (int word = 0; word < 4; ++word) header.first_bytes[word] |= set.ascii[word];
      // Lead bytes are from 0xc0.
      if (!bounds.empty() && bounds.back() > 0x80) header.first_bytes[6] = header.first_bytes[7] = UINT32_MAX;
    }
    return header;
  }

  const Checker& checker_;
  int last_used_group_;
  int expanded_ = 0;
  std::vector<rt::RegexInstruction> code_;
  std::map<std::vector<int32_t>, int32_t> set_numbers_;
  std::vector<const std::vector<int32_t>*> sets_;
};

}  // namespace

Value* compile_regex(Checker& checker, const std::string& pattern, int last_used_group, bool must_reach_end) {
  ParsedRegex parsed;
  try {
    parsed = parse_regex(pattern);
  } catch (const UserError& error) {
    checker.refuse(fmt::format("cannot compile the pattern '{:.200}': {}", pattern, error.what()),
                   "use RE2's syntax, without \\C");
  }
  if (last_used_group > parsed.group_count) {
    checker.refuse(fmt::format("the rewrite uses group {}, which the pattern lacks", last_used_group),
                   "correct the rewrite");
  }
  return checker.builder().constant(RegexCompiler(checker, last_used_group).compile(parsed.tree, must_reach_end));
}

}  // namespace ingot::tensor
