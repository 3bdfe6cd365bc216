// Tries every shape that fits the registers against a model of a core that starts two multiply-adds and two loads a
// cycle, with a latency of four.
#include "compiler/lowering/schedule/tile_shape.h"

#include <algorithm>

namespace ingot::lowering {
namespace {

constexpr int kMaxVectors = 12;

double cycles_a_step(const TileProblem& problem, int64_t rows, int64_t vectors) {
  if (rows == 0 || vectors == 0) return 0;
  const auto products = static_cast<double>(rows * vectors);
  const auto loads = static_cast<double>(vectors + (problem.rows_load_vectors ? rows * vectors : rows));
  // One row waits for the second-level cache.
  if (problem.rows == 1) return std::max(loads - 1, 4.0) + 0.2;
  // Vectors cost more than the numbers that are broadcast: they come from further away.
  return std::max({products / 2, loads / 2, 4.0}) + 0.2 + 0.05 * loads + 0.1 * static_cast<double>(vectors);
}

double cycles(const TileProblem& problem, TileShape shape, int lanes) {
  const auto for_columns = [&](int64_t vectors) {
    const int64_t full_tiles = problem.rows / shape.rows;
    return static_cast<double>(full_tiles) * cycles_a_step(problem, shape.rows, vectors) +
           cycles_a_step(problem, problem.rows % shape.rows, vectors);
  };
  const int64_t vectors = (problem.columns + lanes - 1) / lanes;
  const int64_t panels = vectors / shape.vectors;
  // A last, narrower panel doubles the code.
  const double code_cost = vectors % shape.vectors == 0 || panels == 0 ? 1 : 1.03;
  return (static_cast<double>(panels) * for_columns(shape.vectors) + for_columns(vectors % shape.vectors)) * code_cost;
}

}  // namespace

TileShape choose_tile(const TileProblem& problem, const Cpu& cpu) {
  const int max_totals = problem.favours_size ? 4 : cpu.lanes() == 1 ? 8 : cpu.registers * 3 / 4;
  const int max_rows = static_cast<int>(std::min<int64_t>(problem.rows, problem.has_row_pointers    ? 6
                                                                        : problem.rows_load_vectors ? 8
                                                                                                    : 12));
  TileShape best;
  for (int vectors = 1; vectors <= kMaxVectors && (vectors - 1) * cpu.lanes() < problem.columns; ++vectors) {
    const int width = vectors * cpu.lanes();
    if (problem.panel_width % width != 0 && width % problem.panel_width != 0) continue;
    for (int rows = 1; rows <= max_rows && rows * vectors <= max_totals; ++rows) {
      const int operands = rows == 1                   ? 2
                           : problem.rows_load_vectors ? 6 * vectors
                                                       : std::min(vectors, rows) + 1 + !cpu.has(kFma);
      // With no register to spare, compilers spill a total.
      if (rows * vectors + operands >= cpu.registers) break;
      if (cycles(problem, {rows, vectors}, cpu.lanes()) < cycles(problem, best, cpu.lanes())) best = {rows, vectors};
    }
  }
  return best;
}

}  // namespace ingot::lowering
