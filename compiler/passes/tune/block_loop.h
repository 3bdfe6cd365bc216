// A loop that fills a tensor block by block, so that what a block needs on the way can stay in the cache.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::passes {

// The part of the tensor that one iteration fills.
struct Block {
  ir::Exprs start;
  ir::Shape shape;
  // The tensor, with the earlier blocks filled in.
  ir::Value* tensor = nullptr;

  // Where the block's element at indices(shape) lies in the tensor.
  ir::Exprs position() const;
};

// An axis to cut, and the most that a block may take of it, which is at least 1.
struct Cut {
  int axis;
  ir::Expr most;
  // A block's size is a multiple of this, unless it takes the whole axis.
  int64_t multiple = 1;
};

// `cuts` go from the outermost loop to the innermost. `build` adds a block's ops, and returns its element in terms of
// indices(block.shape). All blocks have one shape, so the last may overlap the one before. The blocks
// are written over `base`, if there is one.
ir::Value* compute_in_blocks(ir::Builder& b, DType dtype, const ir::Shape& shape, const std::vector<Cut>& cuts,
                             FunctionRef<ir::Expr(const Block&)> build, ir::Value* base = nullptr);

// A block's element, and whether it may be kept.
struct Tried {
  ir::Expr element;
  ir::Expr is_good;
};

// Unless it has succeeded, the tensor must not be read.
struct Attempt {
  ir::Value* tensor;
  ir::Expr has_succeeded;
};

// Like compute_in_blocks, but it begins only if `is_worth_trying`, and stops at the first block that is not good.
Attempt try_in_blocks(ir::Builder& b, DType dtype, const ir::Shape& shape, const std::vector<Cut>& cuts,
                      const ir::Expr& is_worth_trying, FunctionRef<Tried(const Block&)> build,
                      ir::Value* base = nullptr);

// Shares `units` among the axes, which go from the outermost to the innermost. An axis gets more than 1 only once those
// inside it are whole. The innermost gets at least `least`.
std::vector<Cut> cuts_for(const ir::Shape& shape, const std::vector<int>& axes, ir::Expr units, int64_t least);

// The ops that passes which add code for speed may change: all but those of a function's general version.
void for_each_hot_region(const ir::Region& region, FunctionRef<void(const ir::Region&)> action);
void for_each_hot_op(const ir::Region& region, FunctionRef<void(const ir::Op&)> action);

}  // namespace ingot::passes
