// What recurrent layers share: dense steps, and the loop over time.
#pragma once

#include "compiler/frontend/tflite/ops/layer.h"

namespace ingot::tflite {

// rows x weights', for a layer whose weights are [outputs, inputs]. `rows` takes the place of the layer's input.
ir::Value* dense_sums(OpContext& ctx, const Layer& layer, ir::Value* rows);

// A state input as [batch, size].
ir::Value* state_input(OpContext& ctx, int index, const ir::Expr& batch, const ir::Expr& size);

struct SequenceOrder {
  // The axes are [time, batch, size], and not [batch, time, size].
  bool is_time_major = false;
  bool is_reversed = false;
};

// Calls `step` with each [batch, size] slice of `sequence` and the state, whose first tensor is also the step's output.
// Gives those outputs as a sequence, and leaves the last state in `state`.
ir::Value* run_sequence(OpContext& ctx, ir::Value* sequence, SequenceOrder order, ir::Values& state,
                        FunctionRef<ir::Values(ir::Value* rows, const ir::Values& state)> step);

}  // namespace ingot::tflite
