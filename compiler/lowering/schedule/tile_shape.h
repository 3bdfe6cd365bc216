// Chooses how many rows and vectors of results a tile keeps in registers.
#pragma once

#include <cstdint>

#include "compiler/target/target.h"

namespace ingot::lowering {

struct TileShape {
  int rows = 1;
  int vectors = 1;
};

struct TileProblem {
  int64_t rows = 1;
  int64_t columns = 1;
  int lanes = 1;
  // That can hold an accumulator.
  int registers = 16;
  bool has_fma = false;
  // If not zero, the tile's width must divide this, or be a multiple of it.
  int64_t packed_columns = 0;
  // Whether each row loads vectors of its own, as in a depthwise convolution, and not one number.
  bool rows_load_vectors = false;
  // Whether each row needs a register for its address.
  bool has_row_pointers = false;
  bool favours_size = false;
};

// The other registers hold operands.
inline int most_accumulators(int registers) { return registers * 3 / 4; }
// With fewer, a tile waits for the latency of its multiply-adds.
inline int busy_accumulators(const Tuning& tuning) {
  return tuning.multiply_add_latency * tuning.multiply_adds_per_cycle;
}

// Tries every shape that fits the registers against a model of the core's throughput and latency.
TileShape choose_tile(const TileProblem& problem, const Tuning& tuning);

}  // namespace ingot::lowering
