// float32 exp, log, sin, atan and their kin as loop IR, for any number of lanes. They give the same bits in every lane,
// and need libm only for a very large angle or quotient, and for a power out of range. docs/architecture.md states
// their error bounds.
#pragma once

#include "compiler/ir/expr.h"
#include "compiler/lowering/cpu_code.h"

namespace ingot::lowering {

// A call of the unit's inlined function for `kind`.
loop::Expr call_vector_math(CpuCode& unit, ir::ExprKind kind, const std::vector<loop::Expr>& args);

// On float32 or float64 scalars.
loop::Expr call_libm(ir::ExprKind kind, std::vector<loop::Expr> args);

}  // namespace ingot::lowering
