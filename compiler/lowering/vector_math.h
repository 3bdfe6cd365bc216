// float32 exp, log, tanh and their kin as branch-free loop IR, for any number of lanes. They need no libm, and give
// the same bits in every lane. docs/architecture.md states their error bounds.
#pragma once

#include "compiler/ir/expr.h"
#include "compiler/lowering/unit.h"

namespace ingot::lowering {

bool has_vector_math(ir::ExprKind kind);
// A call of the unit's inlined function for `kind`.
loop::Expr call_vector_math(Unit& unit, ir::ExprKind kind, const loop::Expr& x);

}  // namespace ingot::lowering
