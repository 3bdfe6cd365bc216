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
  // If not zero, the tile's width must divide this, or be a multiple of it.
  int64_t panel_width = 0;
  // Whether each row loads vectors of its own, as in a depthwise convolution, and not one number.
  bool rows_load_vectors = false;
  // Whether rows are reached through one pointer each, of which there are few.
  bool has_row_pointers = false;
  bool favours_size = false;
};

TileShape choose_tile(const TileProblem& problem, const Cpu& cpu);

}  // namespace ingot::lowering
