// All that the importer of one TensorFlow op sees: its node, its inputs, and a builder for its outputs.
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/graph.h"
#include "compiler/tensor/op_view.h"

namespace ingot::tf {

// TensorFlow's importers are written in the terms of compiler/tensor.
using namespace tensor;

// A lookup table: the node that made it, which has its attributes, and the growing state that holds it.
struct Table {
  Node node;
  int state = -1;
};

// Control inputs are not among its inputs, a variable gives its current value, and outputs are numbered flat, as in a
// GraphDef.
class OpContext : public OpView {
 public:
  std::string describe_node() const override { return describe(node()); }

  // What the graph importer provides.
  virtual const Node& node() const = 0;
  // Outputs the handle of this node's table. Nodes with one shared name get one table, first holding `empty`.
  virtual const Table& output_table(int index, const Array& empty) = 0;
  virtual const Table& input_table(int index) = 0;
  // The state of this node's random generator: made on first use, holding `initial`.
  virtual int random_state(const Array& initial) = 0;
  // The contents of a file that the graph names, to be built in.
  virtual std::string read_file(const std::string& name) = 0;
  // The first output of another op's importer on these operands. It sees this node's attributes, and `attrs` over them.
  virtual ir::Value* import_as(std::string_view op, const ir::Values& operands, const Attrs& attrs = {}) = 0;

  // Conveniences on top of that.
  // The element type in an attribute. Refuses one that Ingot lacks.
  DType dtype_attr(std::string_view name, std::optional<DType> fallback = std::nullopt);
  // The same for a list, which is empty if it is left out.
  std::vector<DType> dtypes_attr(std::string_view name) const;
  // The place of a string attribute among `choices`, the first of which is its default. Fails for any other value.
  int choice_attr(std::string_view name, const std::vector<std::string_view>& choices) const;
};

}  // namespace ingot::tf
