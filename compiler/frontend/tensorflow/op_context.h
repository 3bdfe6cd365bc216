// All that the importer of one TensorFlow op sees: its node, its inputs, and a builder for its outputs.
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/graph.h"
#include "compiler/ir/builder.h"
#include "compiler/support/error.h"

namespace ingot::tf {

// TensorFlow would fail at this node whenever it ran. Inside a branch or a loop that becomes a run-time failure;
// elsewhere the model is refused.
class AlwaysFails : public UserError {
 public:
  using UserError::UserError;
};

// A lookup table: the node that made it, which has its attributes, and the growing state that holds it.
struct Table {
  Node node;
  int state = -1;
};

class OpContext {
 public:
  virtual ~OpContext() = default;

  // What the graph importer provides.
  virtual const Node& node() const = 0;
  virtual ir::Builder& builder() = 0;
  // Control inputs do not count.
  virtual int input_count() const = 0;
  // A variable gives its current value. Refuses an input that is missing or is not a tensor.
  virtual ir::Value* input(int index) = 0;
  // Outputs are numbered flat, as in a GraphDef.
  virtual void set_output(int index, ir::Value* tensor) = 0;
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
  ir::Values inputs(int first, int count);
  void set_outputs(const ir::Values& tensors);
  // The input's shape, with sizes known to be equal made one.
  ir::Shape input_shape(int index);
  // Fails unless the input has this rank.
  ir::Value* input_of_rank(int index, int rank);
  // The elements of an integer input, as i64. Refuses if their number is known only at run time.
  ir::Exprs input_ints(int index);
  // The same for an input of one element.
  ir::Expr input_int(int index);
  // input_ints(), each checked to be a valid size.
  ir::Shape input_sizes(int index);
  std::optional<Array> try_constant(int index);
  // Refuses unless the input is known at compile time. `what` names it: "the pattern".
  Array constant(int index, std::string_view what);
  // The element type in an attribute. Refuses one that Ingot lacks.
  DType dtype_attr(std::string_view name, std::optional<DType> fallback = std::nullopt);
  // The same for a list, which is empty if it is left out.
  std::vector<DType> dtypes_attr(std::string_view name) const;
  // The place of a string attribute among `choices`, the first of which is its default. Fails for any other value.
  int choice_attr(std::string_view name, const std::vector<std::string_view>& choices) const;

  // A run-time check; see ir::Builder::check for `message`. Throws AlwaysFails if it is known to be false.
  void require(const ir::Expr& condition, std::string message, const ir::Exprs& details = {});
  // The same at every position of `domain`.
  void require_all(const ir::Shape& domain, FunctionRef<ir::Expr(const ir::Exprs&)> condition, std::string message,
                   const ir::Exprs& details = {});
  // Requires two sizes to be equal, and returns the one to go on with. `what` names them: "inner sizes".
  ir::Expr require_equal(const ir::Expr& a, const ir::Expr& b, std::string_view what);
  // Builds `each` for the value that `selector` has in [low, high): directly if it is known, else as a chain of
  // branches, whose results must agree in rank. Fails outside the range. This is how an axis may be an input.
  ir::Values for_each_value(const ir::Expr& selector, int64_t low, int64_t high, std::string_view what,
                            FunctionRef<ir::Values(int64_t)> each);

  // TensorFlow would reject this too: throws AlwaysFails.
  [[noreturn]] void fail(std::string_view message) const;
  // TensorFlow accepts this, but Ingot cannot: throws UserError, naming the node and the way out.
  [[noreturn]] void refuse(std::string_view message, std::string_view help) const;
};

// Returns `size`, checked to be in [0, kMaxSize]. `what` names it: "the depth".
ir::Expr require_size(OpContext& ctx, const ir::Expr& size, std::string_view what);
// Text from the model, made safe to be part of a check's message.
std::string literal_message(std::string_view text);

}  // namespace ingot::tf
