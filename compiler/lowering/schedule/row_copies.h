// Plans how an integer tile copies one of its rows to the stack.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

// The row is `element` at each position of the Inner `axes`, and then zeros up to `length`.
RowBuffer plan_row_buffer(const Exprs& axes, const Expr& element, int64_t length, const PlanContext& context);

}  // namespace ingot::lowering
