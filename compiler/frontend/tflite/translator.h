// From a model's subgraphs to the tensor IR, op by op.
#pragma once

#include <map>

#include "compiler/frontend/custom_op.h"
#include "compiler/frontend/import_budget.h"
#include "compiler/frontend/tflite/entry_points.h"
#include "compiler/frontend/tflite/op_context.h"
#include "compiler/frontend/tflite/states.h"

namespace ingot::tflite {

class Translator {
 public:
  Translator(const Model& model, CustomOps custom_ops, int64_t max_weight_bytes, ir::Program& program);

  // Runs a subgraph now, and makes what it leaves in the variables their first values.
  void initialise(int subgraph);
  // Adds a function to the program.
  void add_function(const EntryPoint& entry, bool favours_speed);

  // For ops.
  ir::Builder& builder() const { return *builder_; }
  States& states() { return states_; }
  // What one of a subgraph's tensors holds: a result or an input, else its state, else its constant.
  Item item(const Subgraph& graph, const Items& items, int tensor);
  ir::Value* constant(const Tensor& tensor);
  // Translates a subgraph in place, and gives its outputs.
  Items call(OpContext& caller, int subgraph, const Items& inputs);

 private:
  void run(const Subgraph& graph, const Operator& op, Items& items);

  const Model& model_;
  CustomOps custom_ops_;
  ir::Program& program_;
  States states_;
  ir::Builder* builder_ = nullptr;
  // Tensors of one type and shape may share a buffer, and are then decoded once, for all functions.
  std::map<std::tuple<const void*, const void*, std::string, Ints, Ints>, Array> arrays_;
  std::map<const std::byte*, ir::Value*> constants_;
  int64_t constant_bytes_ = 0, max_weight_bytes_;
  ImportBudget budget_;
};

}  // namespace ingot::tflite
