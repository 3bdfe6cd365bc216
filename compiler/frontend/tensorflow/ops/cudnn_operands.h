// The first inputs of cuDNN's recurrent ops, which their gradients have too, and what the former keep for the latter.
#pragma once

#include "compiler/frontend/tensorflow/ops/cudnn_network.h"

namespace ingot::tf {

// A cell is one direction of one layer. Tensors are in the type to compute in, and have time as their first axis.
class CudnnOperands {
 public:
  explicit CudnnOperands(NodeContext& ctx);

  // An input like the op's sequences, and the reverse for an output.
  ir::Value* sequence_input(int index) const;
  ir::Value* as_sequence_output(ir::Value* rows) const;
  // For each cell, its parts of the inputs from `first` on: h and, for an LSTM, c.
  std::vector<ir::Values> state_inputs(int first) const;
  ir::Values as_state_outputs(const std::vector<ir::Values>& states) const;

  // A sequence in the order in which the cell takes its steps. Doing so twice undoes it.
  ir::Value* in_step_order(int cell, ir::Value* rows) const;
  // Whether the cell's step falls within the length of a row of the batch.
  ir::Expr is_running(int cell, const ir::Expr& step, const ir::Expr& row) const;

  // The tensors that a cell keeps for its gradient, in step order: its input, the products of its input and of its
  // state with their biases, and then its state before each step.
  enum Kept { kInput, kFromInput, kFromState, kFirstState };
  // The op's reserve space is the places of the gates, and then those tensors for each cell.
  ir::Value* pack_reserve(const std::vector<ir::Values>& kept) const;
  std::vector<ir::Values> unpack_reserve(int index) const;

  CudnnNetwork network;
  DType dtype;
  ir::Expr steps, batch;
  ir::Value* x;
  // Null if every row is known to have all steps.
  ir::Value* lengths;
  std::vector<CellWeights> weights;

 private:
  ir::Value* widened_input(int index) const;
  ir::Exprs state_sizes() const;
  ir::Shape declared_shape(const ir::Expr& state_size) const;

  NodeContext& ctx_;
  bool is_time_major_;
};

}  // namespace ingot::tf
