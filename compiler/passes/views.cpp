#include "compiler/passes/views.h"

#include <algorithm>

#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

namespace {

// A sum of positions times uniform strides.
bool is_affine(const Expr& position) {
  return collect({position}, [](const Expr& part) { return !part.is(ExprKind::Add) && !part.is(ExprKind::Mul); }) ==
         collect({position}, [](const Expr& part) {
           return part.is(ExprKind::Index) || part.is(ExprKind::Inner) ||
                  (part.is_uniform() && !part.is(ExprKind::Add) && !part.is(ExprKind::Mul));
         });
}

}  // namespace

bool is_affine_load(const Expr& expr) {
  return expr.is(ExprKind::Load) && std::all_of(expr.args().begin(), expr.args().end(), is_affine);
}

Expr look_through_reshape(const Expr& read) {
  Value* source = read.value()->op->operands[0];
  const Exprs position = unflatten_index(flatten_index(read.args(), read.value()->shape()), source->shape());
  const size_t divisions = collect(position, ExprKind::FloorDiv).size() + collect(position, ExprKind::FloorMod).size();
  const size_t before =
      collect(read.args(), ExprKind::FloorDiv).size() + collect(read.args(), ExprKind::FloorMod).size();
  return divisions > before ? Expr() : load(source, position);
}

}  // namespace ingot::passes
