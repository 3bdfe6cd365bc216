#include "compiler/interpreter/fold.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/interpreter/frame.h"
#include "compiler/ir/narrow_weights.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

// A result may be this large whatever its inputs: a table of positions is worth storing, a broadcast is not.
constexpr int64_t kComputedElements = 1 << 20;
constexpr int64_t kRepeatedElements = 1 << 10;
constexpr double kMaxSteps = 3e8;

bool is_worth_folding(const ir::Op& op) {
  if (ir::widens_weights(op)) return false;
  int64_t input_elements = 0;
  ir::for_each_use(op, [&](ir::Value* used, bool) { input_elements += used->constant->size(); });
  const bool repeats = op.kind == ir::OpKind::Compute && !op.exprs[0].has_reduce() &&
                       (op.exprs[0].is(ir::ExprKind::Load) || op.exprs[0].is_constant());
  const int64_t allowed = std::max(2 * input_elements, repeats ? kRepeatedElements : kComputedElements);
  for (const ir::Value* result : op.results) {
    const std::optional<Ints> shape = ir::static_shape(result->shape());
    if (shape && element_count(*shape) > allowed) return false;
  }
  double steps = 1;
  for (const ir::Expr& extent : op.domain) steps *= static_cast<double>(extent.range().high);
  for (const ir::Expr& inner : ir::collect(op.exprs, ir::ExprKind::Inner))
    steps *= static_cast<double>(inner.range().high) + 1;
  return steps <= kMaxSteps;
}

}  // namespace

std::optional<std::vector<Array>> fold_op(const ir::Op& op) {
  if (!is_worth_folding(op)) return std::nullopt;
  std::vector<Array> no_states;
  Frame frame(no_states);
  try {
    frame.execute(op);
  } catch (const Error&) {
    // Also an index out of range: the op follows a check that always fails.
    return std::nullopt;
  }
  std::vector<Array> results;
  for (const ir::Value* result : op.results) results.push_back(frame.tensor(result));
  return results;
}

std::optional<Array> evaluate_constant(const ir::Value* tensor) {
  if (tensor->constant) return tensor->constant;
  std::vector<const ir::Value*> needed = {tensor};
  std::unordered_set<const ir::Value*> seen = {tensor};
  for (size_t i = 0; i < needed.size(); ++i) {
    const ir::Op* op = needed[i]->op;
    if (!op || !op->regions.empty() || op->kind == ir::OpKind::ReadState || op->effect > ir::Effect::MayFail) {
      return std::nullopt;
    }
    ir::for_each_use(*op, [&](ir::Value* used, bool) {
      if (!used->constant && seen.insert(used).second) needed.push_back(used);
    });
  }
  std::sort(needed.begin(), needed.end(), [](const ir::Value* a, const ir::Value* b) { return a->id < b->id; });
  std::vector<Array> no_states;
  Frame frame(no_states);
  try {
    for (const ir::Value* value : needed) frame.execute(*value->op);
  } catch (const Error&) {
    return std::nullopt;
  }
  return frame.tensor(tensor);
}

}  // namespace ingot
