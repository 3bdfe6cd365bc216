// SVDF and plain recurrent layers.
#include "compiler/frontend/tflite/ops/sequence.h"

namespace ingot::tflite {

using namespace ir;

namespace {

// Inputs 1 to 4 are the weights, the recurrent weights, the bias and the state.
Value* run_rnn(OpContext& ctx, Value* sequence, bool is_time_major, Activation activation) {
  Builder& b = ctx.builder();
  typed_input(ctx, 0, kF32);
  const Layer forward(ctx, {.input = 0, .weights = 1, .bias = 3, .channel_axis = 0});
  const Layer recurrent(ctx, {.input = 0, .weights = 2, .bias = ctx.input_count(), .channel_axis = 0});
  const Expr units = ctx.require_equal(ctx.input(1)->size(0), ctx.input(2)->size(0), "the numbers of units");
  Values state = {state_input(ctx, 4, sequence->size(is_time_major ? 1 : 0), units)};
  Value* outputs = run_sequence(ctx, sequence, {is_time_major}, state, [&](Value* x, const Values& before) {
    Value* from_x = forward.real_results(dense_sums(ctx, forward, x));
    Value* from_state = recurrent.real_results(dense_sums(ctx, recurrent, before[0]));
    return Values{b.compute(before[0]->shape(), [&](const Exprs& i) {
      return apply_activation(ctx, activation, load(from_x, i) + load(from_state, i));
    })};
  });
  ctx.write_input(4, b.reshape(state[0], ctx.input_shape(4)));
  return outputs;
}

void import_rnn(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input_of_rank(0, 2);
  Value* y = run_rnn(ctx, b.reshape(x, insert_axis(x->shape(), 0, 1)), true, ctx.options<schema::Rnn>().activation());
  ctx.set_output(0, b.reshape(y, remove_axis(y->shape(), 0)));
}

void import_sequence_rnn(OpContext& ctx) {
  const auto& options = ctx.options<schema::SequenceRnn>();
  ctx.set_output(0, run_rnn(ctx, ctx.input_of_rank(0, 3), options.is_time_major(), options.activation()));
}

// Each filter projects the input to one number, and the state keeps its last few. A unit weighs those over time, and
// adds up `rank` filters. Inputs 1 to 4 are the projection, the weights over time, the bias and the state.
void import_svdf(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::Svdf>();
  Value* x = ctx.input_of_rank(0, 2);
  const Expr filters = ctx.input_of_rank(2, 2)->size(0), memory = ctx.input(2)->size(1), rank = options.rank();
  ctx.require_equal(ctx.input_of_rank(1, 2)->size(0), filters, "the numbers of filters");
  ctx.require(greater(rank, 0) & equal(filters % rank, 0) & greater(memory, 0),
              "{} filters of length {} cannot have rank {}", {filters, memory, rank});
  Value* flat_state = state_input(ctx, 4, x->size(0), filters * memory);
  const Expr batch = ctx.require_equal(x->size(0), flat_state->size(0), "the batches of the input and the state"),
             units = filters / rank;
  Value* old_state = b.reshape(flat_state, {batch, filters, memory});

  const Layer projection(ctx, {.input = 0, .weights = 1, .bias = ctx.input_count(), .channel_axis = 0});
  const bool is_integer = projection.is_integer();
  const DType stored = typed_input(ctx, 4, is_integer ? kQuantized : kF32)->dtype();
  const Quantization kept = is_integer ? ctx.input_quantization(4) : Quantization();
  Value* sums = dense_sums(ctx, projection, x);
  Value* newest = !is_integer ? projection.real_results(sums) : map_elements(b, sums, [&](const Expr& sum) {
    const Multiplier ratio =
        to_multiplier(double{ctx.input_quantization(0).scale} * ctx.input_quantization(1).scale / kept.scale);
    return cast(stored, saturate(stored, rescale(cast(DType::I32, sum), ratio)) + kept.zero_point);
  });
  Value* older =
      b.compute({batch, filters, memory - 1}, [&](const Exprs& i) { return load(old_state, {i[0], i[1], i[2] + 1}); });
  Value* state = b.concat({older, b.reshape(newest, {batch, filters, 1})}, 2);
  ctx.write_input(4, b.reshape(state, ctx.input_shape(4)));

  Value* weights = b.reshape(is_integer ? typed_input(ctx, 2, kQuantized) : real_input(ctx, 2), {units, rank * memory});
  Value* history = b.reshape(state, {batch, units, rank * memory});
  Value* bias = ctx.has_input(3) ? typed_input(ctx, 3, is_integer ? type_set(DType::I32) : kF32) : nullptr;
  if (bias) require_same_shape(ctx, bias->shape(), {units}, "the bias and the units");
  ctx.set_output(0, b.compute({batch, units}, [&](const Exprs& i) {
    const Exprs k = inner_indices({rank * memory});
    const Expr past = load(history, {i[0], i[1], k[0]}), weight = load(weights, {i[1], k[0]});
    const Expr sum =
        reduce(Reducer::Sum, k, is_integer ? centred(past, kept.zero_point) * centred(weight, 0) : past * weight);
    const Expr total = bias ? sum + load(bias, {i[1]}) : sum;
    if (!is_integer) return apply_activation(ctx, options.activation(), total);
    // TFLite's integer kernel leaves the activation to the result's range.
    const QuantizedResult result(ctx);
    return result.store(
        rescale(total, to_multiplier(double{kept.scale} * ctx.input_quantization(2).scale / result.scale)));
  }));
}

}  // namespace

void add_recurrent_ops(OpTable& table) {
  table.begin_family("Recurrent layers");
  table.add("RNN", import_rnn);
  table.add("UNIDIRECTIONAL_SEQUENCE_RNN", import_sequence_rnn);
  table.add("SVDF", import_svdf);
}

}  // namespace ingot::tflite
