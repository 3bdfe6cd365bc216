#include "compiler/lowering/memory/liveness.h"

#include <algorithm>

#include "compiler/ir/walk.h"

namespace ingot::lowering {

const Value* owner_of(const Value* tensor) {
  while (is_made_by(tensor, OpKind::Reshape)) tensor = tensor->op->operands[0];
  return tensor;
}

Liveness::Liveness(const Function& function) { walk(function.body, open(-1, false)); }

int Liveness::advance(int span) {
  span_at_.push_back(span);
  return static_cast<int>(span_at_.size()) - 1;
}

int Liveness::open(int parent, bool is_loop) {
  spans_.push_back({parent, static_cast<int>(span_at_.size()), 0, is_loop});
  return static_cast<int>(spans_.size()) - 1;
}

void Liveness::use(const Value* tensor, int position) {
  if (tensor) uses_[owner_of(tensor)].push_back(position);
}

void Liveness::walk(const Region& region, int span) {
  for (const Op* op : region.ops) {
    const int here = starts_[op] = advance(span);
    for (const Value* operand : op->operands) use(operand, here);
    // A scalar is read from a register.
    for (const Expr& read : collect(expressions_of(*op), ExprKind::Load)) {
      if (!read.is_uniform()) use(read.value(), here);
    }
    if (writes_state(*op)) state_writes_[op->number].push_back(here);
    if (op->kind == OpKind::While) {
      const int loop = open(span, true);
      const int entry = advance(loop);
      for (const Value* argument : op->arguments) definitions_[argument] = entry;
      walk(op->regions[0], loop);
      for (const Value* argument : op->arguments) use(argument, end(op->regions[0]));
      walk(op->regions[1], loop);
    } else if (op->kind == OpKind::If) {
      const int first = open(span, false);
      walk(op->regions[0], first);
      walk(op->regions[1], open(span, false));
      spans_[first].skips_to = end(op->regions[1]);
    }
    const int done = op->regions.empty() ? here : advance(span);
    for (const Value* result : op->results) definitions_[result] = done;
  }
  spans_[span].last = ends_[&region] = advance(span);
  for (const Value* yield : region.yields) use(yield, end(region));
}

int Liveness::definition(const Value* tensor) const {
  const auto found = definitions_.find(owner_of(tensor));
  return found == definitions_.end() ? -1 : found->second;
}

int Liveness::last_use(const Value* tensor) const {
  const int defined = definition(tensor);
  const auto uses = uses_.find(owner_of(tensor));
  if (uses == uses_.end()) return defined;
  int last = uses->second.back();
  for (int span = span_at_[last]; span >= 0 && spans_[span].first > defined; span = spans_[span].parent) {
    if (spans_[span].is_loop) last = spans_[span].last;
  }
  return std::max(last, defined);
}

bool Liveness::dies_at(const Value* tensor, int position) const {
  const int defined = definition(tensor);
  const std::vector<int>& uses = uses_.at(owner_of(tensor));
  auto next = std::upper_bound(uses.begin(), uses.end(), position);
  for (int span = span_at_[position]; span >= 0 && spans_[span].first > defined; span = spans_[span].parent) {
    if (spans_[span].is_loop) return false;
    if (next != uses.end() && *next > spans_[span].last)
      next = std::upper_bound(next, uses.end(), spans_[span].skips_to);
  }
  return next == uses.end();
}

bool Liveness::is_written_between(int state, int first, int last) const {
  const auto writes = state_writes_.find(state);
  if (writes == state_writes_.end()) return false;
  const auto next = std::lower_bound(writes->second.begin(), writes->second.end(), first);
  return next != writes->second.end() && *next <= last;
}

}  // namespace ingot::lowering
