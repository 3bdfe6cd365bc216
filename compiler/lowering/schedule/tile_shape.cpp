#include "compiler/lowering/schedule/tile_shape.h"

#include <algorithm>

namespace ingot::lowering {
namespace {

constexpr int kMaxVectors = 12;

// The small terms break ties: they stand for the loop's own instructions, and for loads that miss L1.
double cycles_per_step(const TileProblem& problem, const Tuning& tuning, int64_t rows, int64_t vectors) {
  if (rows == 0 || vectors == 0) return 0;
  const auto products = static_cast<double>(rows * vectors);
  const auto loads = static_cast<double>(vectors + (problem.rows_load_vectors ? rows * vectors : rows));
  const double latency = tuning.multiply_add_latency;
  // One row uses each weight once, so it waits for L2, which gives a vector a cycle.
  if (problem.rows == 1) return std::max(loads - 1, latency) + 0.2;
  const double bound = std::max({products / tuning.multiply_adds_per_cycle, loads / tuning.loads_per_cycle, latency});
  return bound + 0.2 + 0.05 * loads + 0.1 * static_cast<double>(vectors);
}

// For one step of the reduction, over all the results.
double cycles(const TileProblem& problem, const Tuning& tuning, TileShape shape) {
  const auto for_panel = [&](int64_t vectors) {
    const int64_t full_tiles = problem.rows / shape.rows;
    return static_cast<double>(full_tiles) * cycles_per_step(problem, tuning, shape.rows, vectors) +
           cycles_per_step(problem, tuning, problem.rows % shape.rows, vectors);
  };
  const int64_t vectors = (problem.columns + problem.lanes - 1) / problem.lanes;
  const int64_t panels = vectors / shape.vectors;
  // A last, narrower panel doubles the code.
  const double code_cost = vectors % shape.vectors == 0 || panels == 0 ? 1 : 1.03;
  return (static_cast<double>(panels) * for_panel(shape.vectors) + for_panel(vectors % shape.vectors)) * code_cost;
}

// The registers that a step needs besides the accumulators.
int operand_registers(const TileProblem& problem, int rows, int vectors) {
  // A window's taps are unrolled, so several of each vector's weights are live. With few registers that decides.
  constexpr int kFewRegisters = 8;
  if (problem.rows_load_vectors && problem.lanes > 1 && problem.registers <= kFewRegisters) return 4 * vectors;
  if (rows == 1) return 2;
  return problem.rows_load_vectors ? 6 * vectors : std::min(vectors, rows) + 1 + !problem.has_fma;
}

}  // namespace

TileShape choose_tile(const TileProblem& problem, const Tuning& tuning) {
  const int accumulators = problem.favours_size ? 4 : problem.lanes == 1 ? 8 : most_accumulators(problem.registers);
  const int most_rows = problem.has_row_pointers ? 6 : problem.rows_load_vectors ? 8 : 12;
  TileShape best;
  for (int vectors = 1; vectors <= kMaxVectors && (vectors - 1) * problem.lanes < problem.columns; ++vectors) {
    const int width = vectors * problem.lanes;
    if (problem.packed_columns % width != 0 && width % problem.packed_columns != 0) continue;
    for (int rows = 1; rows <= most_rows && rows <= problem.rows && rows * vectors <= accumulators; ++rows) {
      // With no register to spare, compilers spill an accumulator.
      if (rows * vectors + operand_registers(problem, rows, vectors) >= problem.registers) break;
      if (cycles(problem, tuning, {rows, vectors}) < cycles(problem, tuning, best)) best = {rows, vectors};
    }
  }
  return best;
}

}  // namespace ingot::lowering
