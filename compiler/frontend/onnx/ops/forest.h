// Ensembles of decision trees, compiled to tables and a loop without branches.
#pragma once

#include "compiler/frontend/onnx/op_context.h"

namespace ingot::onnx {

struct TreeNode {
  // In the order of ONNX's numbers, but for Leaf.
  enum class Test : uint8_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual, Leaf };

  Test test = Test::Leaf;
  int64_t feature = 0;
  double threshold = 0;
  // Whether a NaN passes the test.
  bool missing_is_true = false;
  // Positions among the forest's nodes.
  int64_t if_true = 0, if_false = 0;
  // What a leaf adds to which targets.
  std::vector<std::pair<int64_t, double>> weights = {};
};

// In the order of ONNX's numbers.
enum class Aggregate : uint8_t { Average, Sum, Min, Max };

struct Forest {
  std::vector<TreeNode> nodes;
  Ints roots;
  int64_t target_count = 1;
  Aggregate aggregate = Aggregate::Sum;
};

// [rows, targets] from [rows, features], which is f32 or f64. Fails for a forest that is not valid.
ir::Value* evaluate_forest(OpContext& ctx, const Forest& forest, ir::Value* rows);

}  // namespace ingot::onnx
