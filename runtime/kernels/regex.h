// Runs compiled regular expressions. All threads of the automaton advance together (Pike's method), in order of
// priority, so a search takes time linear in the text and finds the match that RE2 finds.
#pragma once

#include "runtime/text/regex_program.h"
#include "runtime/text/utf8.h"

namespace ingot::rt {
namespace {

class RegexMatcher {
 public:
  RegexMatcher(Call& call, const int32_t* words)
      : words_(words),
        header_(read_unaligned<RegexHeader>(words)),
        instructions_(reinterpret_cast<const RegexInstruction*>(words + sizeof(RegexHeader) / sizeof(int32_t))),
        stride_(1 + header_.slot_count) {
    const int64_t count = header_.instruction_count;
    visited_ = call.temporary<int64_t>(count);
    pending_ = call.temporary<Pending>(count + 1);
    current_.words = call.temporary<int32_t>(count * stride_);
    next_.words = call.temporary<int32_t>(count * stride_);
    for (int64_t i = 0; visited_ && i < count; ++i) visited_[i] = 0;
  }

  bool has_memory() const { return visited_ && pending_ && current_.words && next_.words; }

  // Finds the first match that starts at `from` or, unless `anchored`, later.
  bool search(Text text, int64_t from, bool anchored) {
    text_ = text;
    bool found = false;
    current_.count = 0;
    for (int64_t at = from;;) {
      if (!found && !(anchored && at > from)) {
        if (current_.count == 0) {
          while (!anchored && at < text.size && !may_start(byte_at(text, at))) ++at;
          ++step_;
        }
        start_thread(current_, at);
      } else if (current_.count == 0) {
        return found;
      }
      int64_t after = at == text.size ? at + 1 : at;
      const int32_t code = at == text.size ? kMalformed : read_regex_character(text, after);
      if (!found && !anchored && after > at + 1 && header_.may_be_empty) found = matches_nothing_at(at + 1);
      found |= advance(code, at, after);
      if (at == text.size) return found;
      at = after;
    }
  }

  int64_t match_begin() const { return match_[0]; }
  int64_t match_end() const { return match_[1]; }
  // Empty if the group took no part.
  Text group(int32_t number) const {
    const int32_t begin = match_[2 * number], end = match_[2 * number + 1];
    return end < 0 ? Text{text_.data, 0} : text_between(text_, begin, end);
  }

 private:
  // A rewrite can name groups 0 to 9.
  static constexpr int32_t kMaxSlots = 20;

  // Each thread is its instruction, then its slots.
  struct Threads {
    int32_t* words;
    int64_t count;
  };

  // An instruction to follow or, if `slot` is not negative, a value to put back there.
  struct Pending {
    int32_t value, slot;
  };

  bool may_start(uint8_t byte) const {
    return header_.may_be_empty || (header_.first_bytes[byte / 32] >> byte % 32 & 1);
  }

  bool is_in_set(int32_t set_at, int32_t code) const {
    if (code < 0) return false;
    const auto* set = reinterpret_cast<const RegexSet*>(words_ + set_at);
    if (code < 0x80) return set->ascii[code / 32] >> code % 32 & 1;
    return count_bounds_up_to(reinterpret_cast<const int32_t*>(set + 1), set->bound_count, code) % 2 == 1;
  }

  bool is_word_byte(int64_t at) const {
    if (at < 0 || at >= text_.size) return false;
    const char byte = text_.data[at];
    return is_ascii_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
  }

  bool holds(RegexAnchor anchor, int64_t at) const {
    switch (anchor) {
      case RegexAnchor::TextStart: return at == 0;
      case RegexAnchor::TextEnd: return at == text_.size;
      case RegexAnchor::LineStart: return at == 0 || text_.data[at - 1] == '\n';
      case RegexAnchor::LineEnd: return at == text_.size || text_.data[at] == '\n';
      default: return (is_word_byte(at - 1) != is_word_byte(at)) == (anchor == RegexAnchor::WordEdge);
    }
  }

  // Adds the threads that `start` leads to without consuming anything. `slots` ends as it began.
  void follow(Threads& threads, int32_t start, int64_t at, int32_t* slots) {
    int64_t depth = 0;
    pending_[depth++] = {start, -1};
    while (depth > 0) {
      const Pending item = pending_[--depth];
      if (item.slot >= 0) {
        slots[item.slot] = item.value;
        continue;
      }
      for (int32_t index = item.value; visited_[index] != step_;) {
        visited_[index] = step_;
        const RegexInstruction& instruction = instructions_[index];
        if (instruction.op == RegexOp::Split || instruction.op == RegexOp::Jump) {
          if (instruction.op == RegexOp::Split) pending_[depth++] = {instruction.alternative, -1};
          index = instruction.argument;
        } else if (instruction.op == RegexOp::Save) {
          pending_[depth++] = {slots[instruction.argument], instruction.argument};
          slots[instruction.argument] = static_cast<int32_t>(at);
          ++index;
        } else if (instruction.op == RegexOp::Require) {
          if (holds(static_cast<RegexAnchor>(instruction.argument), at)) ++index;
        } else {
          int32_t* thread = threads.words + threads.count++ * stride_;
          thread[0] = index;
          for (int32_t slot = 0; slot < header_.slot_count; ++slot) thread[1 + slot] = slots[slot];
        }
      }
    }
  }

  void start_thread(Threads& threads, int64_t at) {
    int32_t slots[kMaxSlots] = {static_cast<int32_t>(at)};
    for (int32_t slot = 1; slot < header_.slot_count; ++slot) slots[slot] = -1;
    follow(threads, 0, at, slots);
  }

  // Takes the thread's match, if it has one.
  bool accept(const int32_t* thread, int64_t at) {
    if (instructions_[thread[0]].op != RegexOp::Match) return false;
    for (int32_t slot = 0; slot < header_.slot_count; ++slot) match_[slot] = thread[1 + slot];
    match_[1] = static_cast<int32_t>(at);
    return true;
  }

  // RE2 works on bytes, so it finds \B even inside a character.
  bool matches_nothing_at(int64_t at) {
    ++step_;
    next_.count = 0;
    start_thread(next_, at);
    for (int64_t i = 0; i < next_.count; ++i) {
      if (accept(next_.words + i * stride_, at)) return true;
    }
    return false;
  }

  // Steps all threads over one character. A thread that has matched ends those of lower priority.
  bool advance(int32_t code, int64_t at, int64_t after) {
    bool matched = false;
    ++step_;
    next_.count = 0;
    for (int64_t i = 0; i < current_.count && !matched; ++i) {
      int32_t* thread = current_.words + i * stride_;
      matched = accept(thread, at);
      if (!matched && is_in_set(instructions_[thread[0]].argument, code))
        follow(next_, thread[0] + 1, after, thread + 1);
    }
    const Threads spent = current_;
    current_ = next_;
    next_ = spent;
    return matched;
  }

  const int32_t* words_;
  RegexHeader header_;
  const RegexInstruction* instructions_;
  int64_t stride_;
  // The last step that reached each instruction.
  int64_t* visited_;
  int64_t step_ = 0;
  Pending* pending_;
  Threads current_{}, next_{};
  Text text_{};
  int32_t match_[kMaxSlots] = {};
};

// (strings, program) -> bool: whether it matches at the start.
inline Status regex_match(Call& call) {
  RegexMatcher matcher(call, call.operands[1].data<int32_t>());
  if (!matcher.has_memory()) return call.out_of_memory();
  return convert_strings<bool>(call, [&](Text text) { return matcher.search(text, 0, true); });
}

inline void write_rewrite(TextWriter& out, Text rewrite, const RegexMatcher& matcher) {
  for (int64_t i = 0; i < rewrite.size; ++i) {
    const bool is_group = rewrite.data[i] == '\\' && is_ascii_digit(rewrite.data[++i]);
    is_group ? out.add(matcher.group(rewrite.data[i] - '0')) : out.add(rewrite.data[i]);
  }
}

// (strings, program, a valid rewrite, whether to replace every match) -> strings
inline Status regex_replace(Call& call) {
  RegexMatcher matcher(call, call.operands[1].data<int32_t>());
  if (!matcher.has_memory()) return call.out_of_memory();
  return write_strings(call, [&](int64_t i, TextWriter& out) {
    const Text text = text_operand(call, 0, i);
    int64_t copied = 0;
    for (int64_t from = 0, last_end = -1; matcher.search(text, from, false);) {
      // An empty match right after another does not count.
      if (matcher.match_end() == last_end) {
        if (from == text.size) break;
        if (read_regex_character(text, from) == kRegexLooseForm) from = last_end + 1;
        continue;
      }
      out.add(text_between(text, copied, matcher.match_begin()));
      write_rewrite(out, text_operand(call, 2), matcher);
      copied = from = last_end = matcher.match_end();
      if (int_operand(call, 3) == 0) break;
    }
    out.add(text_from(text, copied));
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
