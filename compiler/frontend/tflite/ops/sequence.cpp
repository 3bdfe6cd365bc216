#include "compiler/frontend/tflite/ops/sequence.h"

#include "compiler/tensor/product.h"
#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/recurrent.h"
#include "compiler/tensor/slices.h"

namespace ingot::tflite {

using namespace ir;

Value* dense_sums(OpContext& ctx, const Layer& layer, Value* rows) {
  if (layer.weights().tensor->rank() != 2) ctx.fail("its weights must be matrices");
  if (rows->dtype() != layer.input().tensor->dtype()) ctx.fail("its input and its state differ in type");
  return sum_products(ctx, layer.input().with(rows), layer.weights(), false, true);
}

Value* state_input(OpContext& ctx, int index, const Expr& batch, const Expr& size) {
  Value* state = ctx.input(index);
  ctx.require(equal(product(state->shape()), batch * size), "its state has {} elements, and a batch of {} needs {}",
              {product(state->shape()), batch, batch * size});
  return ctx.builder().reshape(state, {size.as_int() > 0 ? product(state->shape()) / size : batch, size});
}

Value* run_sequence(OpContext& ctx, Value* sequence, SequenceOrder order, Values& state,
                    FunctionRef<Values(Value*, const Values&)> step) {
  Builder& b = ctx.builder();
  const int time_axis = order.is_time_major ? 0 : 1;
  const Expr steps = b.resolve(sequence->size(time_axis));
  ctx.require_equal(sequence->size(1 - time_axis), state[0]->size(0), "the batches of the input and the state");
  if (steps.is_one()) {
    state = step(slice_at(b, sequence, time_axis, 0), state);
    return b.reshape(state[0], insert_axis(state[0]->shape(), time_axis, 1));
  }
  const StepResults results =
      run_steps(b, steps, steps, state, {state[0]->type}, [&](const Expr& t, const Values& before) {
        const Values after = step(slice_at(b, sequence, time_axis, order.is_reversed ? steps - 1 - t : t), before);
        return StepResults{after, {after[0]}};
      });
  state = results.state;
  Value* outputs = reverse_axes(b, results.outputs[0], {boolean(order.is_reversed), boolean(false), boolean(false)});
  return move_axis(b, outputs, 0, time_axis);
}

}  // namespace ingot::tflite
