#include "compiler/ir/named_sizes.h"

#include "compiler/ir/walk.h"

namespace ingot::ir {
namespace {

constexpr int kMaxPlainWeight = 12;

// A named size that is known when the call begins does not count as a load.
bool is_name_of_input_size(const Expr& part) { return part.is(ExprKind::Load) && !part.has_load(); }

}  // namespace

bool is_involved(const Expr& size) {
  using enum ExprKind;
  // Sums and products stay open, so that reshapes still cancel.
  if (!size.is(Broadcast) && !size.is(Select) && !size.is(FloorDiv)) return false;
  if (size.dtype() != DType::I64 || !size.is_uniform()) return false;
  if (size.is(Broadcast)) return size.weight() > kMaxPlainWeight || follows_from_input_sizes({size});
  return size.weight() > kMaxPlainWeight && !collect({size}, is_name_of_input_size).empty();
}

bool is_named_size(const Value* value) {
  return value->rank() == 0 && is_made_by(value, OpKind::Compute) && value->op->exprs.size() == 1 &&
         is_involved(value->op->exprs[0]);
}

Expr spelled_out(const Expr& size) {
  return size.is(ExprKind::Load) && is_named_size(size.value()) ? formula_of(size.value()) : size;
}

bool follows_from_input_sizes(const Exprs& sizes) {
  const auto comes_later = [](const Expr& part) {
    return part.value() && !is_name_of_input_size(part) && (part.is(ExprKind::Load) || part.value()->op);
  };
  return collect(sizes, comes_later).empty();
}

bool names_an_input_size(const Op& op) {
  return op.results.size() == 1 && is_named_size(op.result()) && follows_from_input_sizes(op.exprs);
}

bool branches_on_input_sizes(const Op& op) { return op.kind == OpKind::If && follows_from_input_sizes({op.condition}); }

}  // namespace ingot::ir
