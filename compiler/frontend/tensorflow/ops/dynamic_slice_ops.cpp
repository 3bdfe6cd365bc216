// XLA's slices, which move a window that would overhang back inside the tensor.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using namespace ir;

namespace {

Exprs one_for_each_axis(OpContext& ctx, int index, size_t rank) {
  ctx.input_of_rank(index, 1);
  Exprs numbers = ctx.input_ints(index);
  if (numbers.size() != rank) ctx.fail(fmt::format("input {} must have {} elements, one for each axis", index, rank));
  return numbers;
}

// Where the window begins, given the start that is asked for in input `index`.
Exprs clamped_start(OpContext& ctx, int index, const Shape& window, const Shape& whole) {
  Builder& b = ctx.builder();
  Exprs start = one_for_each_axis(ctx, index, whole.size());
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    ctx.require(less_equal(0, window[axis]) & less_equal(window[axis], whole[axis]),
                "a slice of {} elements does not fit a size of {}", {window[axis], whole[axis]});
    start[axis] = b.uniform(clamp(start[axis], 0, b.resolve(whole[axis] - window[axis])));
  }
  return start;
}

void import_dynamic_slice(OpContext& ctx) {
  const Shape whole = ctx.input_shape(0);
  const Shape window = one_for_each_axis(ctx, 2, whole.size());
  ctx.set_output(0, slice(ctx.builder(), ctx.input(0), clamped_start(ctx, 1, window, whole), window));
}

void import_dynamic_update_slice(OpContext& ctx) {
  const Values operands = typed_inputs(ctx, 0, 2, kAllTypes);
  ctx.input_of_rank(1, operands[0]->rank());
  const Shape window = ctx.input_shape(1);
  const Exprs start = clamped_start(ctx, 2, window, ctx.input_shape(0));
  ctx.set_output(0, ctx.builder().update(operands[0], window, [&](const Exprs& i, Value*) {
    Exprs position;
    for (size_t axis = 0; axis < i.size(); ++axis) position.push_back(start[axis] + i[axis]);
    return Write{position, load(operands[1], i)};
  }));
}

}  // namespace

void add_dynamic_slice_ops(OpTable& table) {
  table.begin_family("Slicing and joining");
  table.add({"XlaDynamicSlice"}, import_dynamic_slice);
  table.add({"XlaDynamicUpdateSlice"}, import_dynamic_update_slice);
}

}  // namespace ingot::tf
