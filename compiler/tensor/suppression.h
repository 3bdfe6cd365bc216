// Non-maximum suppression: keeps the best-scoring boxes that do not overlap a better one.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

inline ir::Expr no_threshold() { return ir::reducer_identity(ir::Reducer::Max, DType::F32); }

// All f32. A box must score above `score`, and overlap no kept one by more than `overlap` (intersection over union).
// With a positive `sigma` an overlap lowers its score instead, or with `is_soft_and_hard` as well.
struct Thresholds {
  ir::Expr overlap, score = no_threshold(), sigma = ir::zero(DType::F32);
  bool is_soft_and_hard = false;
};

// What is kept, best first, for each row of scores. The rows of `boxes` and `scores` are padded with zeros.
struct Selection {
  ir::Value *boxes, *scores, *counts;
};

// `boxes` is [groups, count, 4], with corners in either order, and `scores` is [rows, count]. Consecutive rows share a
// group.
Selection suppress_boxes(Checker& checker, ir::Value* boxes, ir::Value* scores, const ir::Expr& most,
                         const Thresholds& thresholds);
// The same from f32[count, count] overlaps.
Selection suppress_overlaps(ir::Builder& b, ir::Value* overlaps, ir::Value* scores, const ir::Expr& most,
                            const Thresholds& thresholds);

}  // namespace ingot::tensor
