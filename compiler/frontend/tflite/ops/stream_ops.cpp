// TFLite Micro's ops that keep the recent past of a stream: delays, frames and stacks of frames.
#include <fmt/core.h>

#include "compiler/frontend/tflite/custom_options.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/frontend/tflite/translator.h"
#include "compiler/tensor/recurrent.h"
#include "compiler/tensor/slices.h"

namespace ingot::tflite {

using namespace ir;

namespace {

Ints fixed_shape(OpContext& ctx, int least_rank) {
  require_min_rank(ctx, typed_input(ctx, 0, kReals), least_rank);
  const std::optional<Ints> shape = static_shape(ctx.input_shape(0));
  if (!shape)
    ctx.refuse("it keeps state, so its input's sizes must be fixed", "fix the model's sizes with --input NAME=DIMS");
  return *shape;
}

int own_state(OpContext& ctx, const std::string& part, const Array& initial) {
  return ctx.translator().states().of_operator(ctx.op(), part, initial);
}

// The input with the last `length` elements of earlier calls before it, along its last axis. Those start as zeros.
Value* with_history(OpContext& ctx, int64_t length) {
  Builder& b = ctx.builder();
  Ints shape = fixed_shape(ctx, 1);
  Value* x = ctx.input(0);
  if (length == 0) return x;
  const int64_t fresh = std::exchange(shape.back(), length);
  const int state = own_state(ctx, "history", Array(x->dtype(), shape));
  Value* joined = b.concat({b.read_state(state), x}, x->rank() - 1);
  ctx.translator().states().write(ctx, state, slice_axis(b, joined, x->rank() - 1, fresh, length));
  return joined;
}

// False for `wait` calls, then true once in each `period`.
Value* count_down(OpContext& ctx, int64_t wait, int64_t period) {
  Builder& b = ctx.builder();
  if (wait == 0 && period == 1) return b.scalar(boolean(true));
  const int state = own_state(ctx, "wait", Array::from_ints(DType::I32, {}, {wait}));
  const Expr left = load(b.read_state(state)), is_due = less_equal(left, 0);
  Value* result = b.scalar(is_due);
  b.write_state(state, b.scalar(select(is_due, integer(DType::I32, period - 1), left - 1)));
  return result;
}

void import_delay(OpContext& ctx) {
  Value* joined = with_history(ctx, CustomOptions(ctx).integer("delay_length", 0, kMaxSize));
  ctx.set_output(0, slice_axis(ctx.builder(), joined, joined->rank() - 1, 0, ctx.input(0)->size(-1)));
}

// Cuts overlapping frames. Without `prefill`, they are valid only once a whole one has arrived.
void import_framer(OpContext& ctx) {
  const CustomOptions options(ctx);
  const int64_t step = options.integer("frame_step", 1, kMaxSize), size = options.integer("frame_size", step, kMaxSize);
  const bool is_prefilled = options.integer("prefill", 0, 1) != 0;
  const int64_t fresh = fixed_shape(ctx, 1).back(), history = (is_prefilled ? size : align_up(size, step)) - step;
  if (fresh == 0 || fresh % step != 0)
    ctx.fail(fmt::format("{} samples are not a whole number of steps of {}", fresh, step));
  Value* joined = with_history(ctx, history);
  const int last = joined->rank() - 1;
  ctx.set_output(0, ctx.builder().compute(
                        join_axes({with_axis(joined->shape(), last, fresh / step), {size}}), [&](const Exprs& i) {
                          return load(joined, with_axis(remove_axis(i, last + 1), last, i[last] * step + i.back()));
                        }));
  ctx.set_output(1, count_down(ctx, is_prefilled ? 0 : align_up(history, fresh) / fresh, 1));
}

// Gives the last few frames side by side. The first frame also stands for those before it.
void import_stacker(OpContext& ctx) {
  Builder& b = ctx.builder();
  const CustomOptions options(ctx);
  const int64_t channels = options.integer("num_channels", 1, INT16_MAX),
                ahead = options.integer("stacker_right_context", 0, INT16_MAX);
  const int64_t frames = options.integer("stacker_left_context", 0, INT16_MAX) + 1 + ahead;
  ctx.input_of_rank(0, 1);
  Value* x = typed_input(ctx, 0, kReals);
  ctx.require_equal(x->size(0), channels, "the numbers of channels");
  const int state = own_state(ctx, "frames", Array(x->dtype(), {frames, channels})),
            begun = own_state(ctx, "has_begun", Array(DType::Bool, {}));
  Value* old = b.read_state(state);
  const Expr has_begun = load(b.read_state(begun));
  Value* stack = b.compute(old->shape(), [&](const Exprs& i) {
    return when(has_begun & less(i[0], frames - 1), load(old, {i[0] + 1, i[1]}), load(x, {i[1]}));
  });
  ctx.translator().states().write(ctx, state, stack);
  b.write_state(begun, b.scalar(boolean(true)));
  ctx.set_outputs({flatten(b, stack), count_down(ctx, ahead, options.integer("stacker_step", 1, frames))});
}

// The input is [..., frames, size]. Each frame is added to what is left of those before it, and `step` samples leave.
void import_overlap_add(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Ints shape = fixed_shape(ctx, 2), outer(shape.begin(), shape.end() - 2);
  const int64_t rows = element_count(outer), frames = shape[outer.size()], size = shape.back();
  const int64_t step = CustomOptions(ctx).integer("frame_step", 1, size);
  Value* x = b.reshape(typed_input(ctx, 0, kF32 | type_set(DType::I16)), {rows, frames, size});
  const DType dtype = x->dtype();
  const int state = own_state(ctx, "sums", Array(dtype, {rows, size}));
  const StepResults results = run_steps(
      b, frames, frames, {b.read_state(state)}, {{dtype, {rows, step}}}, [&](const Expr& t, const Values& before) {
        Value* sums = b.compute({rows, size}, [&](const Exprs& i) {
          const Expr left = when(less(i[1] + step, size), load(before[0], {i[0], i[1] + step}), zero(dtype)),
                     sample = load(x, {i[0], t, i[1]});
          return is_float(dtype) ? left + sample : cast(dtype, saturate(dtype, centred(left, 0) + centred(sample, 0)));
        });
        return StepResults{{sums}, {slice_axis(b, sums, 1, 0, step)}};
      });
  ctx.translator().states().write(ctx, state, results.state[0]);
  Value* by_row =
      b.compute({rows, frames, step}, [&](const Exprs& i) { return load(results.outputs[0], {i[1], i[0], i[2]}); });
  ctx.set_output(0, b.reshape(by_row, join_axes({to_shape(outer), {frames * step}})));
}

// The result is state: the last few inputs, along axis 1. A second output says whether a period has passed.
void import_circular_buffer(OpContext& ctx) {
  Builder& b = ctx.builder();
  const int64_t period = CustomOptions(ctx).integer("cycles_max", 0, kMaxSize, 0);
  if (period == 0 || (period > 1 && ctx.output_count() < 2)) {
    ctx.refuse("it would end some calls early, with no results",
               "give it the option cycles_max of 1, or a second output for an IF to test");
  }
  const int state = ctx.translator().states().of_tensor(ctx.declared_output());
  Value* old = b.read_state(state);
  require_min_rank(ctx, old, 2);
  ctx.require(greater(old->size(1), 0), "it has no slot");
  require_same_shape(ctx, with_axis(old->shape(), 1, 1), ctx.input_shape(0), "one slot and the input");
  Value* slots = b.concat({slice_axis(b, old, 1, 1, old->size(1) - 1), typed_input(ctx, 0, type_set(old->dtype()))}, 1);
  ctx.translator().states().write(ctx, state, slots);
  ctx.set_output(0, slots);
  if (ctx.output_count() > 1)
    ctx.set_output(1, reshape(ctx, count_down(ctx, period - 1, period), to_shape(ctx.declared_output(1).shape)));
}

}  // namespace

void add_stream_ops(OpTable& table) {
  table.begin_family("Signals");
  table.add("SignalDelay", import_delay);
  table.add("SignalFramer", import_framer);
  table.add("SignalStacker", import_stacker);
  table.add("SignalOverlapAdd", import_overlap_add);
  table.add("CIRCULAR_BUFFER", import_circular_buffer, "A period above 1 needs the second output.");
}

}  // namespace ingot::tflite
