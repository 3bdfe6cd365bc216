// Ops that give, change or fill a shape, or move elements in a fixed pattern.
#include <algorithm>

#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/fill.h"
#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/space_blocks.h"

namespace ingot::tflite {

using namespace ir;

namespace {

// The stored number that stands for 0 in the output.
Expr output_zero(const OpContext& ctx) {
  const Ints& zero_points = ctx.declared_output().zero_points;
  return zero_points.size() == 1 ? integer(ctx.output_type(), zero_points[0]) : zero(ctx.output_type());
}

void set_sizes(OpContext& ctx, Exprs sizes) {
  if (!is_integer(ctx.output_type())) ctx.fail("sizes must be integers");
  for (Expr& size : sizes) size = cast(ctx.output_type(), size);
  ctx.set_output(0, ctx.builder().pack(ctx.output_type(), sizes));
}

// Old files have the shape among the options, where [0] is a scalar's, or only in the result.
void import_reshape(OpContext& ctx) {
  Exprs shape = to_shape(ctx.declared_output().shape);
  if (ctx.has_input(1) && ctx.input(1)->rank() == 1) {
    shape = ctx.input_ints(1);
  } else if (const auto* listed = ctx.options<schema::Reshape>().shape(); listed && listed->size() > 0) {
    shape = listed->size() == 1 && listed->Get(0) == 0 ? Exprs() : Exprs(listed->begin(), listed->end());
  }
  ctx.set_output(0, reshape(ctx, ctx.input(0), shape));
}

void import_squeeze(OpContext& ctx) {
  const auto* listed = ctx.options<schema::Squeeze>().axes();
  ctx.set_output(0, squeeze(ctx, ctx.input(0), listed ? Ints(listed->begin(), listed->end()) : Ints()));
}

void import_transpose(OpContext& ctx) {
  typed_input(ctx, 1, kIntegers);
  ctx.set_output(0, checked_transpose(ctx, ctx.input(0), ctx.constant(1, "the order of the axes").to_ints()));
}

void import_broadcast_to(OpContext& ctx) {
  const Shape shape = ctx.input_sizes(1);
  require_same_shape(ctx, broadcast_shapes(ctx, ctx.input_shape(0), shape), shape, "the broadcast input and the shape");
  ctx.set_output(0, broadcast_to(ctx.builder(), ctx.input(0), shape));
}

void import_range(OpContext& ctx) {
  const DType dtype = typed_inputs(ctx, 0, 3, kReals)[0]->dtype();
  const auto scalar = [&](int index) {
    return is_integer(dtype) ? ctx.input_int(index) : scalar_input(ctx, index, kFloats);
  };
  const Expr start = scalar(0), limit = scalar(1), step = scalar(2);
  ctx.require((greater(step, 0) & less_equal(start, limit)) | (less(step, 0) & less_equal(limit, start)),
              "the step must lead from the start to the limit");
  ctx.set_output(0, range(ctx, dtype, start, limit, step));
}

void import_one_hot(OpContext& ctx) {
  Value* hot = typed_input(ctx, 0, kIntegers);
  typed_inputs(ctx, 2, 2, kReals | kBools);
  const int axis = normalize_axis(ctx, ctx.options<schema::OneHot>().axis(), hot->rank() + 1);
  const Expr depth = require_size(ctx, ctx.input_int(1), "the depth");
  ctx.set_output(
      0, one_hot(ctx.builder(), hot, axis, depth, scalar_input(ctx, 2, kAllTypes), scalar_input(ctx, 3, kAllTypes)));
}

Padding padding_input(OpContext& ctx) {
  const Exprs pairs = ctx.input_ints(1);
  if (std::ssize(pairs) != 2 * ctx.input(0)->rank()) ctx.fail("the paddings must have two numbers for each axis");
  return checked_padding(ctx, ctx.input_shape(0), pairs);
}

void import_pad(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, type_set(ctx.output_type()));
  const Expr filler = ctx.has_input(2) ? scalar_input(ctx, 2, type_set(x->dtype())) : output_zero(ctx);
  ctx.set_output(0, pad(ctx.builder(), x, padding_input(ctx), filler));
}

void import_mirror_pad(OpContext& ctx) {
  const Mirror mirror = ctx.options<schema::MirrorPad>().is_symmetric() ? Mirror::Symmetric : Mirror::Reflect;
  ctx.set_output(0, mirror_pad(ctx, ctx.input(0), padding_input(ctx), mirror));
}

void import_tile(OpContext& ctx) {
  const Exprs multiples = ctx.input_sizes(1);
  if (std::ssize(multiples) != ctx.input(0)->rank()) ctx.fail("there must be a number of copies for each axis");
  ctx.set_output(0, tile(ctx, ctx.input(0), multiples));
}

void import_reverse_sequence(OpContext& ctx) {
  const auto& options = ctx.options<schema::ReverseSequence>();
  Value* x = ctx.input(0);
  const int batch = normalize_axis(ctx, options.batch_axis(), x->rank()),
            time = normalize_axis(ctx, options.time_axis(), x->rank());
  if (batch == time) ctx.fail("the batch and the time must be different axes");
  ctx.input_of_rank(1, 1);
  ctx.set_output(0, reverse_sequences(ctx, x, typed_input(ctx, 1, kIntegers), batch, time));
}

Blocks blocks_input(OpContext& ctx) {
  const Blocks blocks(ctx, ctx.input_sizes(1), ctx.input_sizes(2));
  require_min_rank(ctx, ctx.input(0), blocks.count + 1);
  return blocks;
}

// A quantised tensor is padded with its zero point, so that is done first.
void import_space_to_batch(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, type_set(ctx.output_type()));
  const Blocks blocks = blocks_input(ctx);
  Exprs pairs = join_axes({{0, 0}, ctx.input_sizes(2)});
  pairs.resize(2 * x->shape().size(), 0);
  Value* padded = pad(ctx.builder(), x, checked_padding(ctx, x->shape(), pairs), output_zero(ctx));
  ctx.set_output(0, space_to_batch(ctx, padded, Blocks(ctx, blocks.sizes, Shape(2 * blocks.sizes.size(), 0))));
}

template <typename Options, auto move>
void move_blocks(OpContext& ctx) {
  const int block = ctx.options<Options>().block();
  if (block < 1) ctx.fail("the block size must be positive");
  ctx.set_output(0, move(ctx, ctx.input_of_rank(0, 4), block));
}

void import_matrix_diag(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, type_set(ctx.output_type()));
  require_min_rank(ctx, x, 1);
  ctx.set_output(0, ctx.builder().compute(join_axes({x->shape(), {x->size(-1)}}), [&](const Exprs& i) {
    return select(equal(i.back(), i[x->rank() - 1]), load(x, remove_axis(i, x->rank())), output_zero(ctx));
  }));
}

void import_matrix_set_diag(OpContext& ctx) {
  const Values given = typed_inputs(ctx, 0, 2, kAllTypes);
  require_min_rank(ctx, given[0], 2);
  const int rows = given[0]->rank() - 2;
  const Shape shape = ctx.input_shape(0);
  const Shape diagonals = join_axes({axes_between(shape, 0, rows), {minimum(shape[rows], shape.back())}});
  require_same_shape(ctx, diagonals, given[1]->shape(), "the old and the new diagonals");
  ctx.set_output(0, ctx.builder().compute(shape, [&](const Exprs& i) {
    return when(equal(i[rows], i.back()), load(given[1], remove_axis(i, rows + 1)), load(given[0], i));
  }));
}

}  // namespace

void add_shape_ops(OpTable& table) {
  table.begin_family("Shapes");
  table.add("SHAPE", [](OpContext& ctx) { set_sizes(ctx, ctx.input_shape(0)); });
  table.add("RANK",
            [](OpContext& ctx) { ctx.set_output(0, ctx.builder().scalar(integer(DType::I32, ctx.input(0)->rank()))); });
  table.add("BROADCAST_ARGS",
            [](OpContext& ctx) { set_sizes(ctx, broadcast_shapes(ctx, ctx.input_sizes(0), ctx.input_sizes(1))); });
  table.add("RESHAPE", import_reshape);
  table.add("SQUEEZE", import_squeeze, "With no axes listed, a free size must not be 1.");
  table.add("EXPAND_DIMS", import_expand_dims);
  table.add("BROADCAST_TO", import_broadcast_to);
  table.add("FILL", [](OpContext& ctx) {
    ctx.set_output(0, ctx.builder().fill(ctx.input_sizes(0), scalar_input(ctx, 1, kAllTypes)));
  });
  table.add("ZEROS_LIKE",
            [](OpContext& ctx) { ctx.set_output(0, ctx.builder().fill(ctx.input_shape(0), output_zero(ctx))); });
  table.add("RANGE", import_range);
  table.add("ONE_HOT", import_one_hot);
  table.begin_family("Moving elements");
  table.add("TRANSPOSE", import_transpose, "The order must be a constant.");
  table.add("PAD", import_pad);
  table.add("PADV2", import_pad);
  table.add("MIRROR_PAD", import_mirror_pad);
  table.add("TILE", import_tile);
  table.add("REVERSE_V2", [](OpContext& ctx) {
    ctx.set_output(0,
                   reverse_axes(ctx.builder(), ctx.input(0), flag_axes(ctx, ctx.input_ints(1), ctx.input(0)->rank())));
  });
  table.add("REVERSE_SEQUENCE", import_reverse_sequence);
  table.add("SPACE_TO_BATCH_ND", import_space_to_batch);
  table.add("BATCH_TO_SPACE_ND",
            [](OpContext& ctx) { ctx.set_output(0, batch_to_space(ctx, ctx.input(0), blocks_input(ctx))); });
  table.add("SPACE_TO_DEPTH", move_blocks<schema::SpaceToDepth, space_to_depth>);
  table.add("DEPTH_TO_SPACE", move_blocks<schema::DepthToSpace, depth_to_space>);
  table.add("MATRIX_DIAG", import_matrix_diag);
  table.add("MATRIX_SET_DIAG", import_matrix_set_diag);
}

}  // namespace ingot::tflite
