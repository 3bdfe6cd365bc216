#include "compiler/passes/tune/row_reach.h"

#include "compiler/ir/estimate.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ir/range.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

const Value* owner_of(const Value* tensor) {
  while (is_made_by(tensor, OpKind::Reshape)) tensor = tensor->op->operands[0];
  return tensor;
}

Exprs reads_of(const Op& op, const Value* tensor) {
  Exprs reads = collect(op.exprs, ExprKind::Load);
  std::erase_if(reads, [&](const Expr& read) { return owner_of(read.value()) != tensor; });
  return reads;
}

std::optional<Reach> reach_of(const Op& op, const Value* operand, int axis) {
  if (axis + 1 >= operand->rank()) return {};
  std::optional<Reach> reach;
  for (const Expr& read : reads_of(op, operand)) {
    const auto linear = read.value() == operand ? split_linear(read.arg(axis), indices(op.domain)[axis]) : std::nullopt;
    const int64_t stride = linear ? linear->slope.as_int().value_or(0) : 0;
    if (stride < 1 || !fits(linear->rest.range(), DType::I32) || (reach && reach->stride != stride)) return {};
    const Range range = linear->rest.range();
    reach = Reach{stride, std::min(range.low, reach ? reach->low : range.low),
                  std::max(range.high, reach ? reach->high : range.high)};
  }
  return reach;
}

double work_for_an_element(const Op& op) {
  // To finish and store it.
  double work = 8;
  for (const Expr& reduction : collect(op.exprs, ExprKind::Reduce)) work += estimate_count(reduced_extents(reduction));
  return work;
}

}  // namespace ingot::passes
