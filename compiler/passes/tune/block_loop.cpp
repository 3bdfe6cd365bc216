#include "compiler/passes/tune/block_loop.h"

#include "compiler/ir/named_sizes.h"
#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

Exprs Block::position() const {
  Exprs at = indices(shape);
  for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = at[axis] + start[axis];
  return at;
}

Attempt try_in_blocks(Builder& b, DType dtype, const Shape& shape, const std::vector<Cut>& cuts,
                      const Expr& is_worth_trying, FunctionRef<Tried(const Block&)> build, Value* base) {
  Block block{Exprs(shape.size(), Expr(0)), shape, base};
  Shape counts;
  for (const Cut& cut : cuts) {
    // Blocks of equal size overlap the least.
    counts.push_back(b.uniform(maximum(ceil_div(shape[cut.axis], cut.most), 0)));
    const Expr size = ceil_div(shape[cut.axis], maximum(counts.back(), 1) * cut.multiple) * cut.multiple;
    block.shape[cut.axis] = cut.most.is_one() ? cut.most : b.uniform(maximum(minimum(size, shape[cut.axis]), 0));
  }
  if (product(counts).is_one() && is_worth_trying.is_true()) {
    const Tried whole = build(block);
    return {b.compute_all(block.shape, {whole.element})[0], whole.is_good};
  }

  // A block that is not good sends the counter past the end.
  const Expr count = product(counts), given_up = count + 1;
  const Values initial = {b.scalar(select(is_worth_trying, 0, given_up)), base ? base : b.allocate(dtype, shape)};
  const auto step = [&](const Values& variables) {
    const Exprs numbers = unflatten_index(load(variables[0]), counts);
    for (size_t n = 0; n < cuts.size(); ++n) {
      const int axis = cuts[n].axis;
      const Expr start = numbers[n] * block.shape[axis];
      const bool overlaps = counts[n] * block.shape[axis] != shape[axis];
      block.start[axis] = counts[n].is_one() ? Expr(0)
                          : overlaps         ? minimum(start, shape[axis] - block.shape[axis])
                                             : start;
    }
    block.tensor = variables[1];
    const Tried tried = build(block);
    Value* filled = b.update(variables[1], block.shape,
                             [&](const Exprs&, Value*) { return Write{block.position(), tried.element}; });
    return Values{b.scalar(select(tried.is_good, load(variables[0]) + 1, given_up)), filled};
  };
  const auto has_more = [&](const Values& variables) { return less(load(variables[0]), count); };
  const Values results =
      b.typed_loop(initial, {initial[0]->type, initial[1]->type}, {{0, kMaxSize}, {}}, has_more, step);
  return {results[1], equal(load(results[0]), count)};
}

Value* compute_in_blocks(Builder& b, DType dtype, const Shape& shape, const std::vector<Cut>& cuts,
                         FunctionRef<Expr(const Block&)> build, Value* base) {
  const auto always_good = [&](const Block& block) { return Tried{build(block), boolean(true)}; };
  return try_in_blocks(b, dtype, shape, cuts, boolean(true), always_good, base).tensor;
}

std::vector<Cut> cuts_for(const Shape& shape, const std::vector<int>& axes, Expr units, int64_t least) {
  std::vector<Cut> cuts(axes.size());
  for (size_t n = axes.size(); n-- > 0;) {
    cuts[n] = {axes[n], maximum(units, n + 1 == axes.size() ? least : 1)};
    units = units / maximum(shape[axes[n]], 1);
  }
  return cuts;
}

void for_each_hot_region(const Region& region, FunctionRef<void(const Region&)> action) {
  action(region);
  for (const Op* op : region.ops) {
    for (const Region& nested : op->regions) {
      for_each_hot_region(nested, action);
      if (branches_on_input_sizes(*op)) break;
    }
  }
}

void for_each_hot_op(const Region& region, FunctionRef<void(const Op&)> action) {
  for_each_hot_region(region, [&](const Region& hot) {
    for (const Op* op : hot.ops) action(*op);
  });
}

}  // namespace ingot::passes
