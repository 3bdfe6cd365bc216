#include "compiler/passes/simplify/bound_stacks.h"

#include <algorithm>

#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// The most rows that an iteration adds to a loop variable, which may be negative. Empty unless it has its own number.
std::optional<int64_t> most_growth(const Op& loop, size_t index) {
  const Value *argument = loop.arguments[index], *next = loop.regions[1].yields[index];
  if (!next || argument->rank() == 0 || !argument->owns_size(0)) return {};
  if (is_made_by(next, OpKind::While)) {
    const size_t inner = std::ranges::find(next->op->results, next) - next->op->results.begin();
    const bool only_shrinks = inner < next->op->results.size() && next->op->operands[inner] == argument &&
                              most_growth(*next->op, inner).value_or(1) <= 0;
    if (only_shrinks) return 0;
  }
  return (next->size(0) - argument->size(0)).range().high;
}

bool pops(const Op& op) {
  for (size_t index = 0; index < op.arguments.size(); ++index) {
    if (most_growth(op, index).value_or(0) < 0) return true;
  }
  return false;
}

class BoundStacks : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override { return any_op(function.body, pops); }

  int64_t most_first_rows(const Op& loop, size_t index) { return map(loop.operands[index])->size(0).range().high; }

  // A counter's range limits the iterations, and so do the rows of a stack that each of them pops.
  int64_t most_iterations(const Op& loop) {
    int64_t most = kMaxSize;
    for (size_t index = 0; index < loop.arguments.size(); ++index) {
      const Range range = loop.arguments[index]->range;
      if (is_counter(loop, index) && range.low >= 0) most = std::min(most, range.high - range.low);
      if (most_growth(loop, index).value_or(0) < 0) most = std::min(most, most_first_rows(loop, index));
    }
    return most;
  }

  Range argument_range(const Op& loop, size_t index) override {
    const std::optional<int64_t> growth = most_growth(loop, index);
    if (!growth) return Rewriter::argument_range(loop, index);
    const int64_t added = std::clamp<int64_t>(*growth, 0, kMaxSize) * most_iterations(loop);
    return {0, std::min(most_first_rows(loop, index), kMaxSize) + added};
  }
};

}  // namespace

void bound_stacks(Program& program) { BoundStacks(program).run(); }

}  // namespace ingot::passes
