// XLA's slices, which move a window that would overhang back inside the tensor.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/shared_ops.h"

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
void import_dynamic_slice(OpContext& ctx) {
  const Shape whole = ctx.input_shape(0);
  const Shape window = one_for_each_axis(ctx, 2, whole.size());
  const Exprs start = clamped_start(ctx, one_for_each_axis(ctx, 1, whole.size()), window, whole);
  ctx.set_output(0, slice(ctx.builder(), ctx.input(0), start, window));
}

void import_dynamic_update_slice(OpContext& ctx) {
  import_window_update(ctx, one_for_each_axis(ctx, 2, ctx.input(0)->rank()));
}

}  // namespace

void add_dynamic_slice_ops(OpTable& table) {
  table.begin_family("Slicing and joining");
  table.add({"XlaDynamicSlice"}, import_dynamic_slice);
  table.add({"XlaDynamicUpdateSlice"}, import_dynamic_update_slice);
}

}  // namespace ingot::tf
