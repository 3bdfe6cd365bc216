// The update rules of TensorFlow's optimisers.
#pragma once

#include <span>

#include "compiler/frontend/tensorflow/graph.h"
#include "compiler/ir/expr.h"

namespace ingot::tf {

struct Optimizer {
  // What follows "Apply" in the op's name.
  std::string_view name;
  // The inputs of the dense op: first the trained variable and its slots, then scalars and the gradient.
  int variable_count;
  int gradient_input;
  int input_count;
  // From one element of each input to the new element of each variable.
  ir::Exprs (*formula)(const Node& node, const ir::Exprs& inputs);
  bool has_sparse_op = true;
  bool is_resource_only = false;
};

std::span<const Optimizer> optimizers();

}  // namespace ingot::tf
