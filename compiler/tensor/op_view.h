// A node of any format as its importer sees it: inputs to read, outputs to set, and checks in its name.
#pragma once

#include "compiler/tensor/checker.h"
#include "compiler/tensor/types.h"

namespace ingot::tensor {

class OpView : public Checker {
 public:
  // What each format provides.
  virtual int input_count() const = 0;
  // Refuses an input that is missing or is not a tensor.
  virtual ir::Value* input(int index) = 0;
  virtual void set_output(int index, ir::Value* tensor) = 0;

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
};

// These fail unless the inputs have one type, which is in the set.
ir::Value* typed_input(OpView& op, int index, TypeSet allowed);
ir::Values typed_inputs(OpView& op, int first, int count, TypeSet allowed);
// The one element of an input.
ir::Expr scalar_input(OpView& op, int index, TypeSet allowed);

}  // namespace ingot::tensor
