// Moving blocks of space to the batch or to the channels, and back.
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/tensor/space_blocks.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr block_size(OpContext& ctx) {
  const auto size = ctx.node().get<int64_t>("block_size");
  if (size < 2) ctx.fail("'block_size' must be at least 2");
  return require_size(ctx, size, "'block_size'");
}

Blocks read_blocks(OpContext& ctx) {
  const bool is_square = ctx.input_count() == 2;
  ctx.input_of_rank(is_square ? 0 : 1, is_square ? 4 : 1);
  const Shape sizes = is_square ? Shape(2, block_size(ctx)) : ctx.input_sizes(1);
  require_min_rank(ctx, ctx.input(0), static_cast<int>(sizes.size()) + 1);
  const int last = ctx.input_count() - 1;
  require_same_shape(ctx, ctx.input_shape(last), {sizes.size(), 2}, "the margins and a pair for each block size");
  return {ctx, sizes, ctx.input_sizes(last)};
}

void import_space_to_batch(OpContext& ctx) { ctx.set_output(0, space_to_batch(ctx, ctx.input(0), read_blocks(ctx))); }

void import_batch_to_space(OpContext& ctx) { ctx.set_output(0, batch_to_space(ctx, ctx.input(0), read_blocks(ctx))); }

void import_space_to_depth(OpContext& ctx) {
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kAllTypes);
  layout.set_output(0, space_to_depth(ctx, image, block_size(ctx)));
}

void import_depth_to_space(OpContext& ctx) {
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kAllTypes);
  layout.set_output(0, depth_to_space(ctx, image, block_size(ctx)));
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
