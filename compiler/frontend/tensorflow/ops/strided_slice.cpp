// From a node's inputs and attributes to a SliceSpec.
#include "compiler/frontend/tensorflow/ops/strided_slice.h"

namespace ingot::tf {

StridedSlice read_strided_slice(OpContext& ctx) {
  const ir::Shape from = ctx.input_shape(0);
  for (int input = 1; input <= 3; ++input) ctx.input_of_rank(input, 1);
  const auto mask = [&](std::string_view name) { return ctx.node().get<int64_t>(name, 0); };
  return {ctx,
          from,
          {ctx.input_ints(1), ctx.input_ints(2), ctx.input_ints(3), mask("begin_mask"), mask("end_mask"),
           mask("ellipsis_mask"), mask("new_axis_mask"), mask("shrink_axis_mask")}};
}

}  // namespace ingot::tf
