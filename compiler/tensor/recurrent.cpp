// Each gate is its own formula. The passes merge them into one kernel with the product before them.
#include "compiler/tensor/recurrent.h"

#include "compiler/tensor/elementwise.h"

namespace ingot::tensor {

using namespace ir;

LstmStep lstm_step(Builder& b, const Shape& shape, Value* gates, Value* old_state, const LstmSpec& spec) {
  const auto sum_for = [&](int gate, const Exprs& i) { return load(gates, {i[0], shape[1] * gate + i[1]}); };
  const auto open = [&](const Expr& sum, int peephole, Value* state, const Exprs& i) {
    return spec.gate_activation(spec.peepholes.empty() ? sum
                                                       : sum + load(state, i) * load(spec.peepholes[peephole], {i[1]}));
  };
  LstmStep step{};
  step.input_gate =
      b.compute(shape, [&](const Exprs& i) { return open(sum_for(spec.input_gate, i), 0, old_state, i); });
  step.forget_gate = b.compute(shape, [&](const Exprs& i) {
    if (spec.couples_gates) return 1 - load(step.input_gate, i);
    const Expr sum = sum_for(spec.forget_gate, i);
    return open(spec.forget_bias == 0 ? sum : sum + spec.forget_bias, 1, old_state, i);
  });
  step.candidate =
      b.compute(shape, [&](const Exprs& i) { return spec.candidate_activation(sum_for(spec.candidate, i)); });
  step.state = b.compute(shape, [&](const Exprs& i) {
    const Expr sum =
        load(step.candidate, i) * load(step.input_gate, i) + load(old_state, i) * load(step.forget_gate, i);
    return spec.state_clip > 0 ? clamp(sum, -spec.state_clip, spec.state_clip) : sum;
  });
  step.squashed_state = map_elements(b, step.state, spec.state_activation);
  step.output_gate =
      b.compute(shape, [&](const Exprs& i) { return open(sum_for(spec.output_gate, i), 2, step.state, i); });
  step.output =
      b.compute(shape, [&](const Exprs& i) { return load(step.squashed_state, i) * load(step.output_gate, i); });
  return step;
}

StepResults run_steps(Builder& b, const Expr& steps, const Expr& length, const Values& state,
                      const std::vector<Type>& output_types,
                      FunctionRef<StepResults(const Expr&, const Values&)> step) {
  // The loop carries the step, the state, and a list for each output.
  const size_t first_list = 1 + state.size();
  const auto state_of = [&](const Values& carried) { return Values(&carried[1], &carried[1] + state.size()); };
  Values initial = {b.scalar(0)};
  initial.insert(initial.end(), state.begin(), state.end());
  for (const Type& type : output_types) initial.push_back(b.list_new(type.dtype, length, type.shape));
  const Values last = b.loop(
      initial, [&](const Values& carried) { return less(load(carried[0]), steps); },
      [&](const Values& carried) {
        const Expr t = load(carried[0]);
        const StepResults results = step(t, state_of(carried));
        Values next = {b.scalar(t + 1)};
        next.insert(next.end(), results.state.begin(), results.state.end());
        for (size_t n = 0; n < output_types.size(); ++n)
          next.push_back(b.list_set(carried[first_list + n], t, results.outputs[n]));
        return next;
      });
  StepResults results{state_of(last), {}};
  for (size_t n = 0; n < output_types.size(); ++n)
    results.outputs.push_back(b.list_stack(last[first_list + n], output_types[n].shape));
  return results;
}

}  // namespace ingot::tensor
