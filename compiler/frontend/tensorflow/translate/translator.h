// Runs a plan's schedule against a builder, which makes one IR function of it.
#pragma once

#include <map>

#include "compiler/frontend/import_budget.h"
#include "compiler/frontend/tensorflow/resources/resources.h"
#include "compiler/frontend/tensorflow/structure/graph_plan.h"
#include "compiler/frontend/tensorflow/translate/item.h"

namespace ingot::tf {

class Translator {
 public:
  // An initialiser runs once, inside the compiler. Its variables are therefore plain values and not states, and the
  // caller takes their last values with read_variable().
  enum class Purpose : uint8_t { EntryPoint, Initialiser };

  Translator(const Plan& plan, const CustomOps& custom_ops, Resources& resources, ir::Builder& builder,
             Purpose purpose);

  // `feeds` go by the plan's feed numbers. Returns the plan's outputs.
  ir::Values run(const ir::Values& feeds);

  // For the ops.
  const Plan& plan() const { return plan_; }
  Resources& resources() { return resources_; }
  ir::Builder& builder() { return b_; }
  Cells& cells() { return cells_; }
  ir::Value* constant(const Node& node);
  int random_state(int node, const Array& initial);
  bool is_initialised(int variable);
  ir::Value* read_variable(int variable);
  void write_variable(int variable, ir::Value* tensor);

 private:
  // translator.cpp
  void run_block(const Block& block);
  void run_node(int id);
  void run_with_inputs(int id, std::vector<Item> inputs);
  std::vector<Item> evaluate(int id, const std::vector<Item>& inputs);
  const Item& item(Edge edge, int user) const;
  ir::Expr predicate(Edge edge, int user);
  void attribute_to(int id);
  bool is_in_cell(int variable) const;

  // Imports an if-else: calls `side(true)` and `side(false)`, and makes the cells that they set the results of an IR
  // `if`. Only the cells of resources and those that `is_kept` accepts are kept. With `keeps_shapes_apart`, short
  // integer vectors that differ between the sides become an Either, so that later ops still see each as a constant.
  void branch(int id, const ir::Expr& condition, FunctionRef<void(bool)> side, FunctionRef<bool(Edge)> is_kept,
              bool keeps_shapes_apart = false);
  // Reads a reference, and makes one value of an Either whose sides allow it.
  Item settled(const Item& item, int user);
  // Runs `build`. If that throws AlwaysFails, emits a check that fails at run time in its place, and returns false.
  bool survives(FunctionRef<void()> build);

  // translate_squeeze.cpp
  // The result of a Squeeze without axes whose input has free sizes. Empty where the op's own importer serves.
  std::optional<Item> squeeze_free_axes(int id, const std::vector<Item>& inputs);
  // An output has one rank, so there the axes that such a Squeeze dropped come back.
  Item with_squeezed_axes(const Item& item, int user);

  // translate_loops.cpp
  class LoopTranslator;
  void count_import(const FlatNode& node);
  void run_loop(int id);

  const Plan& plan_;
  const FlatGraph& graph_;
  const CustomOps& custom_ops_;
  Resources& resources_;
  ir::Builder& b_;
  Purpose purpose_;
  ir::Values feeds_;
  Cells cells_;
  ImportBudget budget_;
  std::string last_failure_;
  std::unordered_map<const Node*, ir::Value*> constants_;
  std::map<int, ir::Value*> constant_variables_;
  // A training step keeps the variables that it writes in cells until its end, so that a failed call changes none.
  // These are their values as the call begins.
  std::map<int, ir::Value*> first_values_;
  // The free sizes that are squeezed if they are 1.
  ir::Exprs squeezed_sizes_;
  // For each loop, the cells of resources from outside that it was seen to change.
  std::vector<std::vector<Edge>> changed_by_loops_;
};

}  // namespace ingot::tf
