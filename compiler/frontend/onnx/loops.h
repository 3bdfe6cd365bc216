// The loop behind Loop, Scan and the ops on sequences of unknown length.
#pragma once

#include "compiler/frontend/onnx/op_context.h"

namespace ingot::onnx {

struct LoopState {
  // A bool scalar: whether to go on. Null if only the number of trips ends the loop.
  ir::Value* condition = nullptr;
  Items carried = {};
  // From the body, one tensor for each list. From run_loop(), those lists.
  ir::Values collected = {};
};

// Runs `body` for trip = 0, 1, ... while the condition holds and trip < trips. A null `trips` is no limit.
// The body is imported several times, so it must be repeatable.
LoopState run_loop(OpContext& ctx, const ir::Expr& trips, const LoopState& initial,
                   FunctionRef<LoopState(const ir::Expr& trip, const LoopState& state)> body, bool may_collect = true);

// A list of `length` elements.
ir::Value* build_list(OpContext& ctx, const ir::Expr& length,
                      FunctionRef<ir::Value*(const ir::Expr& position)> element);

}  // namespace ingot::onnx
