// Takes a batch through a stretch of kernels one item at a time, where an item alone fills the cache, as an image in a
// CNN does. Then a batch takes no more time for each item than a single one, and hardly more memory.
// Weak spot: an item's own sizes must be fixed, or it might turn out too small to be worth a pass over the weights.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/target/target.h"

namespace ingot::passes {

// When a stretch is worth a loop.
struct SliceThresholds {
  // Of an item's largest tensor.
  double bytes = 0;
  // What a stretch hands on is copied, so it must make this many times as much.
  double made_for_each_kept = 8;
  // Weights this large do not stay in the cache, so a product with few rows leaves them to the whole batch to share.
  int64_t large_weight_bytes = INT64_MAX;
};

SliceThresholds thresholds_for(const Cpu& cpu);

void slice_batch(ir::Program& program, SliceThresholds thresholds);

}  // namespace ingot::passes
