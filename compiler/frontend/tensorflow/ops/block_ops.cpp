// Moving blocks of space to the batch or to the channels, and back.
#include "compiler/frontend/tensorflow/ops/window.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr block_size(OpContext& ctx) {
  const auto size = ctx.node().get<int64_t>("block_size");
  if (size < 2) ctx.fail("'block_size' must be at least 2");
  return require_size(ctx, size, "'block_size'");
}

// A block size and two margins (paddings or crops) for each of the axes that follow the batch.
struct Blocks {
  explicit Blocks(OpContext& ctx) {
    const bool is_square = ctx.input_count() == 2;
    ctx.input_of_rank(is_square ? 0 : 1, is_square ? 4 : 1);
    sizes = is_square ? Shape(2, block_size(ctx)) : ctx.input_sizes(1);
    count = static_cast<int>(sizes.size());
    require_min_rank(ctx, ctx.input(0), count + 1);
    const int last = ctx.input_count() - 1;
    require_same_shape(ctx, ctx.input_shape(last), {count, 2}, "the margins and a pair for each block size");
    const Shape margins = ctx.input_sizes(last);
    for (int n = 0; n < count; ++n) {
      ctx.require(greater(sizes[n], 0), "a block size must be positive");
      volume = require_size(ctx, volume * sizes[n], "the size of a block");
      before.push_back(margins[2 * n]);
      after.push_back(margins[2 * n + 1]);
    }
  }

  Shape sizes, before, after;
  int count;
  Expr volume = 1;
};

void import_space_to_batch(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Blocks blocks(ctx);
  Value* x = ctx.input(0);
  Shape shape = ctx.input_shape(0);
  for (int n = 0; n < blocks.count; ++n) {
    const Expr padded = require_size(ctx, shape[n + 1] + blocks.before[n] + blocks.after[n], "a padded size");
    ctx.require(equal(padded % blocks.sizes[n], 0), "a padded size of {} is no multiple of the block size {}",
                {padded, blocks.sizes[n]});
    shape[n + 1] = padded / blocks.sizes[n];
  }
  const Expr batch = require_size(ctx, shape[0] * blocks.volume, "the result's batch size");
  Value* by_phase = b.compute(join_axes({blocks.sizes, shape}), [&](const Exprs& i) {
    Exprs source = axes_from(i, blocks.count);
    Expr inside = boolean(true);
    for (int n = 0; n < blocks.count; ++n) {
      source[n + 1] = source[n + 1] * blocks.sizes[n] + i[n] - blocks.before[n];
      if ((blocks.before[n] + blocks.after[n]).as_int() != 0) inside = inside & in_range(source[n + 1], x->size(n + 1));
    }
    return when(inside, load(x, source), zero(x->dtype()));
  });
  ctx.set_output(0, b.reshape(by_phase, with_axis(shape, 0, batch)));
}

void import_batch_to_space(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Blocks blocks(ctx);
  Shape shape = ctx.input_shape(0);
  ctx.require(equal(shape[0] % blocks.volume, 0), "a batch of {} is no multiple of the {} places in a block",
              {shape[0], blocks.volume});
  shape[0] = shape[0] / blocks.volume;
  Value* by_phase = b.reshape(ctx.input(0), join_axes({blocks.sizes, shape}));
  for (int n = 0; n < blocks.count; ++n) {
    shape[n + 1] =
        require_size(ctx, shape[n + 1] * blocks.sizes[n] - blocks.before[n] - blocks.after[n], "a cropped size");
  }
  ctx.set_output(0, b.compute(shape, [&](const Exprs& i) {
    Exprs phase, cell = i;
    for (int n = 0; n < blocks.count; ++n) {
      phase.push_back((i[n + 1] + blocks.before[n]) % blocks.sizes[n]);
      cell[n + 1] = (i[n + 1] + blocks.before[n]) / blocks.sizes[n];
    }
    return load(by_phase, join_axes({phase, cell}));
  }));
}

// Views the image as `split`, swaps axes 2 and 3, and views that as `joined`.
Value* swap_middle(Builder& b, Value* image, const Shape& split, const Shape& joined) {
  return b.reshape(transpose(b, b.reshape(image, split), {0, 1, 3, 2, 4}), joined);
}

void import_space_to_depth(OpContext& ctx) {
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kAllTypes);
  const Expr block = block_size(ctx);
  const Shape shape = ctx.builder().resolve(image->shape());
  ctx.require(equal(shape[1] % block, 0) & equal(shape[2] % block, 0), "{} by {} does not divide into blocks of {}",
              {shape[1], shape[2], block});
  const Expr rows = shape[1] / block, columns = shape[2] / block;
  const Expr run = require_size(ctx, shape[3] * block, "the result's depth");
  const Expr depth = require_size(ctx, run * block, "the result's depth");
  layout.set_output(
      0, swap_middle(ctx.builder(), image, {shape[0], rows, block, columns, run}, {shape[0], rows, columns, depth}));
}

void import_depth_to_space(OpContext& ctx) {
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kAllTypes);
  const Expr block = block_size(ctx);
  const Shape shape = ctx.builder().resolve(image->shape());
  ctx.require(equal(shape[3] % (block * block), 0), "{} channels do not divide into blocks of {} by {}",
              {shape[3], block, block});
  const Expr depth = shape[3] / (block * block);
  const Expr height = require_size(ctx, shape[1] * block, "the result's height");
  const Expr width = require_size(ctx, shape[2] * block, "the result's width");
  layout.set_output(0, swap_middle(ctx.builder(), image, {shape[0], shape[1], shape[2], block, depth * block},
                                   {shape[0], height, width, depth}));
}

}  // namespace

void add_block_ops(OpTable& table) {
  table.begin_family("Space, batch and depth");
  table.add({"SpaceToBatch", "SpaceToBatchND"}, import_space_to_batch);
  table.add({"BatchToSpace", "BatchToSpaceND"}, import_batch_to_space);
  table.add({"SpaceToDepth"}, import_space_to_depth);
  table.add({"DepthToSpace"}, import_depth_to_space);
}

}  // namespace ingot::tf
