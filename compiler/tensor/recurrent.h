// The parts of recurrent layers: an LSTM cell, and the loop over time.
#pragma once

#include <functional>

#include "compiler/ir/builder.h"

namespace ingot::tensor {

using Activation = std::function<ir::Expr(const ir::Expr&)>;

struct LstmSpec {
  // Which quarter of a row of gate sums belongs to each gate.
  int input_gate = 0, forget_gate = 1, candidate = 2, output_gate = 3;
  double forget_bias = 0;
  // If positive, the new state is clamped to within this distance of 0.
  double state_clip = 0;
  // None, or the vectors that weigh the state into the input, the forget and the output gate.
  ir::Values peepholes = {};
  // The forget gate is 1 minus the input gate.
  bool couples_gates = false;
  Activation gate_activation = [](const ir::Expr& x) { return ir::unary(ir::ExprKind::Sigmoid, x); };
  Activation candidate_activation = [](const ir::Expr& x) { return ir::unary(ir::ExprKind::Tanh, x); };
  Activation state_activation = candidate_activation;
};

struct LstmStep {
  ir::Value *input_gate, *forget_gate, *candidate, *state, *squashed_state, *output_gate, *output;
};

// `shape` is [batch, cells]. `gates` is [batch, 4 * cells]: the products of the input and the last output, and the
// bias.
LstmStep lstm_step(ir::Builder& b, const ir::Shape& shape, ir::Value* gates, ir::Value* old_state,
                   const LstmSpec& spec);

struct StepResults {
  ir::Values state, outputs;
};

// Calls `step` for t = 0 to steps - 1, passing the state on. Gives the last state, and each output stacked into
// `length` rows of its type in `output_types`. The rows from `steps` on are zeros.
StepResults run_steps(ir::Builder& b, const ir::Expr& steps, const ir::Expr& length, const ir::Values& state,
                      const std::vector<ir::Type>& output_types,
                      FunctionRef<StepResults(const ir::Expr& t, const ir::Values& state)> step);

}  // namespace ingot::tensor
