// ONNX's activations by name, which are both ops and options of the recurrent layers.
#pragma once

#include <string_view>

#include "compiler/ir/expr.h"

namespace ingot::onnx {

struct ActivationKind {
  std::string_view name;
  ir::Expr (*formula)(const ir::Expr& x, double alpha, double beta);
  // What the op calls its two parameters, or empty for one that it lacks, and their defaults.
  std::string_view alpha_name = {};
  double alpha = 0;
  std::string_view beta_name = {};
  double beta = 0;
};

// In any letter case. Null for an unknown name.
const ActivationKind* find_activation(std::string_view name);

}  // namespace ingot::onnx
