#include "compiler/passes/feed_back.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/passes/feed_back_free_sizes.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

using namespace ir;

Array initial_contents(const Feedback& pair, const Value& input) {
  const std::optional<Ints> shape = static_shape(input.shape());
  INGOT_ASSERT(shape);
  if (input.dtype() == DType::String) throw refusal(pair, "strings cannot be fed back");
  if (!pair.initial) return Array(input.dtype(), *shape);
  if (pair.initial->dtype() != input.dtype() || pair.initial->shape() != *shape) {
    throw refusal(pair,
                  fmt::format("the initial value is {}{}, and the input is {}{}", to_string(pair.initial->dtype()),
                              to_string(pair.initial->shape()), to_string(input.dtype()), to_string(*shape)));
  }
  return *pair.initial;
}

// The input's value becomes the result of a first op, so its users stay as they are.
void read_instead(Function& function, std::vector<Input>::iterator input, int state) {
  Op* op = function.new_op(OpKind::ReadState);
  op->number = state;
  op->origins = {{input->name, "Placeholder"}};
  op->results = {input->value};
  input->value->op = op;
  function.body.ops.insert(function.body.ops.begin(), op);
  function.inputs.erase(input);
}

void write_last(Program& program, Function& function, const Feedback& pair, Value* output, int state) {
  const Array& initial = program.states[state].initial;
  bool fits = output->dtype() == initial.dtype() && output->rank() == initial.rank();
  for (int axis = 0; fits && axis < initial.rank(); ++axis) {
    const std::optional<Ints> size = static_shape({output->size(axis)});
    fits = !size || (*size)[0] == initial.shape()[axis];
  }
  if (!fits) {
    throw refusal(pair, fmt::format("the output is not {}{}, as the input is", to_string(initial.dtype()),
                                    to_string(initial.shape())));
  }
  Builder builder(program, function);
  builder.set_origins({{pair.output, "--state"}});
  const Shape shape = to_shape(initial.shape());
  for (int axis = 0; axis < initial.rank(); ++axis) {
    builder.check(equal(output->size(axis), shape[axis]), "it is fed back, and has size {} where the input has {}",
                  {output->size(axis), shape[axis]});
  }
  builder.write_state(state, builder.reshape(output, shape));
}

void feed_back(Program& program, const Feedback& pair) {
  const int state = static_cast<int>(program.states.size());
  bool is_written = false;
  for (Function& function : program.functions) {
    const auto input = std::find_if(function.inputs.begin(), function.inputs.end(),
                                    [&](const Input& each) { return each.name == pair.input; });
    if (input == function.inputs.end()) continue;
    Array initial = initial_contents(pair, *input->value);
    if (state == program.states.size()) {
      program.states.push_back({pair.input, std::move(initial)});
    } else if (!(program.states[state].initial == initial)) {
      throw refusal(pair, "signatures disagree on the input's type or shape");
    }
    read_instead(function, input, state);

    const auto& names = function.output_names;
    const auto output = std::find(names.begin(), names.end(), pair.output);
    if (output == names.end()) continue;
    write_last(program, function, pair, function.body.yields[output - names.begin()], state);
    is_written = true;
  }
  if (state == program.states.size()) {
    throw refusal(pair, fmt::format("there is no input '{}'", pair.input))
        .help("write it as in --input, and feed it only once");
  }
  if (!is_written) {
    throw refusal(pair, fmt::format("there is no output '{}'", pair.output)).help("write it as in --output");
  }
}

}  // namespace

UserError refusal(const Feedback& pair, const std::string& why) {
  return UserError(fmt::format("--state {}={}: {}", pair.output, pair.input, why));
}

void feed_back(Program& program, const std::vector<Feedback>& pairs) {
  for (const Feedback& pair : feed_back_free_sizes(program, pairs)) feed_back(program, pair);
}

}  // namespace ingot
