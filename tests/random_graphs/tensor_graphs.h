// Random graphs of tensor ops, for finding miscompiles: free sizes, broadcasting, empty tensors, awkward lengths,
// loops, branches, lists and state. They never fail, and rounding can change a result only a little.
#pragma once

#include "tests/random_graphs/batch.h"

namespace ingot::test {

constexpr int kTensorGraphSteps = 14;

// With fewer steps, a seed gives the beginning of the same graph.
Batch make_tensor_graphs(Seeds seeds, int steps = kTensorGraphSteps);

}  // namespace ingot::test
