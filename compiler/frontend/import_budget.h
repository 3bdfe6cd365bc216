// A loop's body is imported again until its types settle, so a deep nest multiplies the work. This bounds it.
#pragma once

#include <cstdint>

namespace ingot {

class ImportBudget {
 public:
  explicit ImportBudget(int64_t node_count) : left_(kExtraImports + kImportsPerNode * node_count) {}

  // Counts one import of a node. False once there have been too many.
  [[nodiscard]] bool spend(bool has_subgraphs) { return (left_ -= has_subgraphs ? kSubgraphCost : 1) >= 0; }

 private:
  static constexpr int64_t kExtraImports = 300'000, kImportsPerNode = 64;
  // Opening and closing the regions of a loop or a branch takes far longer than a formula does.
  static constexpr int64_t kSubgraphCost = 32;

  int64_t left_;
};

}  // namespace ingot
