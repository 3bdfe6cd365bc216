// Plain evaluation of the tensor IR: the reference for tests, and the engine of constant folding.
#pragma once

#include <vector>

#include "compiler/ir/program.h"
#include "compiler/support/error.h"

namespace ingot {

// What a compiled library would report as a failed call.
class CallFailure : public UserError {
 public:
  using UserError::UserError;
};

// One instance of a program: its states persist from call to call.
class Interpreter {
 public:
  // A call fails once its loops have made `max_iterations` in all.
  explicit Interpreter(const ir::Program& program, int64_t max_iterations = INT64_MAX);

  // Inputs and outputs are in the function's order. `function` may be one that the program does not hold.
  // Throws CallFailure. An index out of range is an InternalError, since a check should have caught it.
  std::vector<Array> run(const ir::Function& function, const std::vector<Array>& inputs);

  const std::vector<Array>& states() const { return states_; }

 private:
  std::vector<Array> states_;
  int64_t max_iterations_;
};

}  // namespace ingot
