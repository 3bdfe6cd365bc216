#include "compiler/interpreter/interpreter.h"

#include <fmt/core.h>

#include <map>

#include "compiler/interpreter/frame.h"

namespace ingot {
namespace {

void validate(const ir::Input& input, const Array& given, std::map<std::string, int64_t>& named_sizes) {
  bool fits = given.dtype() == input.value->dtype() && given.rank() == input.value->rank();
  for (int axis = 0; fits && axis < given.rank(); ++axis) {
    const ir::InputSize& wanted = input.sizes[axis];
    const int64_t size = given.shape()[axis];
    fits = size == wanted.fixed.value_or(size) && size <= wanted.bound.value_or(size) &&
           (wanted.name.empty() || named_sizes.emplace(wanted.name, size).first->second == size);
  }
  if (fits) return;
  throw CallFailure(fmt::format("input '{}' is {}{}, which does not fit {}{}", input.name, to_string(given.dtype()),
                                to_string(given.shape()), to_string(input.value->dtype()),
                                ir::describe_shape(input.value->shape())));
}

}  // namespace

Interpreter::Interpreter(const ir::Program& program, int64_t max_iterations) : max_iterations_(max_iterations) {
  for (const ir::State& state : program.states) states_.push_back(state.initial);
}

std::vector<Array> Interpreter::run(const ir::Function& function, const std::vector<Array>& inputs) {
  INGOT_ASSERT(inputs.size() == function.inputs.size());
  Frame frame(states_, max_iterations_);
  std::map<std::string, int64_t> named_sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    validate(function.inputs[i], inputs[i], named_sizes);
    frame.bind(function.inputs[i].value, inputs[i]);
  }
  frame.execute(function.body);
  std::vector<Array> outputs;
  for (const ir::Value* output : function.body.yields) outputs.push_back(frame.tensor(output));
  return outputs;
}

}  // namespace ingot
