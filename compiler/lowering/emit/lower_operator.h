// The tensor IR's operators in terms of the loop IR's plainer ones, for scalars and vectors alike.
#pragma once

#include "compiler/ir/expr.h"
#include "compiler/loop_ir/code.h"
#include "compiler/lowering/cpu_code.h"

namespace ingot::lowering {

// `args` are the lowered args of `expr`: variables or constants, since they may be used more than once.
loop::Expr lower_operator(CpuCode& unit, loop::Code& code, const ir::Expr& expr, const std::vector<loop::Expr>& args);
// What a lane of `lane_bytes` holds `dtype` as. A narrower integer is sign- or zero-extended.
loop::Scalar lane_scalar(DType dtype, int lane_bytes);
// A vector whose lanes may have left the range of the narrow `dtype`, wrapped into it.
loop::Expr wrapped(DType dtype, const loop::Expr& value);
// One step of a reduction.
loop::Expr lower_combine(ir::Reducer reducer, DType dtype, const loop::Expr& total, const loop::Expr& term);

}  // namespace ingot::lowering
