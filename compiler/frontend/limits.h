// The sizes past which a graph is refused. docs/limits.md lists them for users.
#pragma once

#include <cstdint>

namespace ingot {

// Live nodes, once functions are inlined.
constexpr int kMaxLiveNodes = 500'000;
// Functions that call functions, with branches and loop bodies counted as calls.
constexpr int kMaxCallDepth = 200;
// Loops and branches inside each other.
constexpr int kMaxNesting = 200;
constexpr int kMaxRank = 24;
constexpr int kMaxNodeOutputs = 1 << 16;
// The live constants and variables together.
constexpr int64_t kMaxWeightBytes = int64_t{2} << 30;

}  // namespace ingot
