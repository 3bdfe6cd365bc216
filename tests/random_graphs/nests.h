// Random nests of loops, branches and lists. Each is a small imperative program, which is both evaluated directly, with
// no part of Ingot, and written out as a dataflow graph.
#pragma once

#include "tests/random_graphs/batch.h"

namespace ingot::test {

// Sets `expected` to the direct evaluation of each call.
Batch make_nests(Seeds seeds, std::vector<Arrays>& expected);

}  // namespace ingot::test
