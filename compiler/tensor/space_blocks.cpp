// Each is a reshape around a transpose.
#include "compiler/tensor/space_blocks.h"

#include "compiler/tensor/rearrange.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// Views the image as `split`, swaps axes 2 and 3, and views that as `joined`.
Value* swap_middle(Builder& b, Value* image, const Shape& split, const Shape& joined) {
  return b.reshape(transpose(b, b.reshape(image, split), {0, 1, 3, 2, 4}), joined);
}

}  // namespace

Blocks::Blocks(Checker& checker, const Shape& block_sizes, const Shape& margins)
    : sizes(block_sizes), count(static_cast<int>(sizes.size())) {
  for (int n = 0; n < count; ++n) {
    checker.require(greater(sizes[n], 0), "a block size must be positive");
    volume = require_size(checker, volume * sizes[n], "the size of a block");
    before.push_back(margins[2 * n]);
    after.push_back(margins[2 * n + 1]);
  }
}

Value* space_to_batch(Checker& checker, Value* x, const Blocks& blocks) {
  Builder& b = checker.builder();
  Shape shape = b.resolve(x->shape());
  for (int n = 0; n < blocks.count; ++n) {
    const Expr padded = require_size(checker, shape[n + 1] + blocks.before[n] + blocks.after[n], "a padded size");
    checker.require(equal(padded % blocks.sizes[n], 0), "a padded size of {} is no multiple of the block size {}",
                    {padded, blocks.sizes[n]});
    shape[n + 1] = padded / blocks.sizes[n];
  }
  const Expr batch = require_size(checker, shape[0] * blocks.volume, "the result's batch size");
  Value* by_phase = b.compute(join_axes({blocks.sizes, shape}), [&](const Exprs& i) {
    Exprs source = axes_from(i, blocks.count);
    Expr inside = boolean(true);
    for (int n = 0; n < blocks.count; ++n) {
      source[n + 1] = source[n + 1] * blocks.sizes[n] + i[n] - blocks.before[n];
      if ((blocks.before[n] + blocks.after[n]).as_int() != 0) inside = inside & in_range(source[n + 1], x->size(n + 1));
    }
    return when(inside, load(x, source), zero(x->dtype()));
  });
  return b.reshape(by_phase, with_axis(shape, 0, batch));
}

Value* batch_to_space(Checker& checker, Value* x, const Blocks& blocks) {
  Builder& b = checker.builder();
  Shape shape = b.resolve(x->shape());
  checker.require(equal(shape[0] % blocks.volume, 0), "a batch of {} is no multiple of the {} places in a block",
                  {shape[0], blocks.volume});
  shape[0] = shape[0] / blocks.volume;
  Value* by_phase = b.reshape(x, join_axes({blocks.sizes, shape}));
  for (int n = 0; n < blocks.count; ++n) {
    shape[n + 1] =
        require_size(checker, shape[n + 1] * blocks.sizes[n] - blocks.before[n] - blocks.after[n], "a cropped size");
  }
  return b.compute(shape, [&](const Exprs& i) {
    Exprs phase, cell = i;
    for (int n = 0; n < blocks.count; ++n) {
      phase.push_back((i[n + 1] + blocks.before[n]) % blocks.sizes[n]);
      cell[n + 1] = (i[n + 1] + blocks.before[n]) / blocks.sizes[n];
    }
    return load(by_phase, join_axes({phase, cell}));
  });
}

Value* space_to_depth(Checker& checker, Value* image, const Expr& block) {
  const Shape shape = checker.builder().resolve(image->shape());
  checker.require(equal(shape[1] % block, 0) & equal(shape[2] % block, 0), "{} by {} does not divide into blocks of {}",
                  {shape[1], shape[2], block});
  const Expr rows = shape[1] / block, columns = shape[2] / block;
  const Expr run = require_size(checker, shape[3] * block, "the result's depth");
  const Expr depth = require_size(checker, run * block, "the result's depth");
  return swap_middle(checker.builder(), image, {shape[0], rows, block, columns, run}, {shape[0], rows, columns, depth});
}

Value* depth_to_space(Checker& checker, Value* image, const Expr& block) {
  const Shape shape = checker.builder().resolve(image->shape());
  checker.require(equal(shape[3] % (block * block), 0), "{} channels do not divide into blocks of {} by {}",
                  {shape[3], block, block});
  const Expr depth = shape[3] / (block * block);
  const Expr height = require_size(checker, shape[1] * block, "the result's height");
  const Expr width = require_size(checker, shape[2] * block, "the result's width");
  return swap_middle(checker.builder(), image, {shape[0], shape[1], shape[2], block, depth * block},
                     {shape[0], height, width, depth});
}

}  // namespace ingot::tensor
