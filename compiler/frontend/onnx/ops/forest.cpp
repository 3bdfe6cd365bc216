// A branch in a tree is mispredicted half the time, so there are none. Every test is rewritten as `column <= threshold`
// over a few derived columns of the features, and picks one of two children from a table. A leaf is its own child. All
// trees of about one depth then take their steps side by side, and the processor overlaps their loads.
#include "compiler/frontend/onnx/ops/forest.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::onnx {

using namespace ir;

namespace {

using Test = TreeNode::Test;

// A feature as a test sees it: itself or, for a test of equality, 0 if it equals `value` and 1 if not.
struct Column {
  int64_t feature;
  bool tests_equality;
  double value;
  // A NaN becomes -inf, and so goes to the first child. Otherwise it goes to the second.
  bool missing_goes_first;

  auto operator<=>(const Column&) const = default;
};

// The greatest number of the type that is at most `x`, or below it.
double representable_limit(DType dtype, double x, bool is_strict) {
  // Generated code may take subnormal numbers as zero.
  if (x == 0 && is_strict) return dtype == DType::F32 ? -FLT_MIN : -DBL_MIN;
  const double nearest = dtype == DType::F32 ? static_cast<float>(x) : x;
  if (nearest < x || (nearest == x && !is_strict)) return nearest;
  return dtype == DType::F32 ? std::nextafterf(static_cast<float>(nearest), -HUGE_VALF)
                             : std::nextafter(nearest, -HUGE_VAL);
}

// The number of steps from each node to its furthest leaf.
Ints find_depths(OpContext& ctx, const Forest& forest) {
  constexpr int64_t kNew = -1, kOpen = -2;
  Ints depths(forest.nodes.size(), kNew), stack = forest.roots;
  while (!stack.empty()) {
    const int64_t n = stack.back();
    if (n < 0 || n >= std::ssize(depths)) ctx.fail("a tree names a node that it lacks");
    const TreeNode& node = forest.nodes[n];
    if (node.test != Test::Leaf && depths[n] == kNew) {
      depths[n] = kOpen;
      for (const int64_t child : {node.if_true, node.if_false}) {
        if (child >= 0 && child < std::ssize(depths) && depths[child] == kOpen) ctx.fail("a tree has a cycle");
        stack.push_back(child);
      }
      continue;
    }
    depths[n] = node.test == Test::Leaf ? 0 : 1 + std::max(depths[node.if_true], depths[node.if_false]);
    stack.pop_back();
  }
  return depths;
}

class ForestCompiler {
 public:
  ForestCompiler(OpContext& ctx, const Forest& forest, Value* rows)
      : ctx_(ctx),
        b_(ctx.builder()),
        forest_(forest),
        rows_(rows),
        depths_(find_depths(ctx, forest)),
        numbers_(forest.nodes.size()) {
    // The leaves are numbered first, so that only they need weights.
    for (const bool leaves : {true, false}) {
      for (size_t n = 0; n < depths_.size(); ++n) {
        if (depths_[n] < 0 || (depths_[n] == 0) != leaves) continue;
        numbers_[n] = std::ssize(ordered_);
        ordered_.push_back(&forest.nodes[n]);
      }
      if (leaves) leaf_count_ = std::ssize(ordered_);
    }
  }

  Value* build() {
    build_tests();
    Value* features = derive_columns();
    // Trees within a quarter of one depth walk together.
    Ints roots = forest_.roots;
    std::ranges::sort(roots, {}, [&](int64_t root) { return std::pair(-depths_[root], root); });
    Values leaves;
    for (size_t next = 0; next < roots.size();) {
      const int64_t depth = depths_[roots[next]];
      Ints group;
      while (next < roots.size() && depths_[roots[next]] * 4 >= depth * 3) group.push_back(numbers_[roots[next++]]);
      leaves.push_back(walk(features, group, depth));
    }
    return add_up(b_.concat(leaves, 1));
  }

 private:
  Value* table(DType dtype, const Ints& items) const {
    return b_.constant(Array::from_ints(dtype, {std::ssize(items)}, items));
  }

  void build_tests() {
    std::map<Column, int64_t> column_numbers;
    Ints columns, children;
    std::vector<double> thresholds;
    for (const TreeNode* node : ordered_) {
      const int64_t own = std::ssize(columns);
      if (node->test == Test::Leaf) {
        columns.push_back(0);
        thresholds.push_back(0);
        children.insert(children.end(), {own, own});
        continue;
      }
      if (node->feature < 0 || node->feature >= kMaxSize || std::isnan(node->threshold))
        ctx_.fail("a node's feature or threshold is not valid");
      const bool tests_equality = node->test == Test::Equal || node->test == Test::NotEqual;
      const bool is_flipped =
          node->test == Test::Greater || node->test == Test::GreaterEqual || node->test == Test::NotEqual;
      const bool missing_is_true = node->missing_is_true || node->test == Test::NotEqual;
      const Column column{node->feature, tests_equality, tests_equality ? node->threshold : 0,
                          missing_is_true != is_flipped};
      const auto [entry, is_new] = column_numbers.emplace(column, columns_.size());
      if (is_new) columns_.push_back(column);
      columns.push_back(entry->second);
      const bool is_strict = node->test == Test::Less || node->test == Test::GreaterEqual;
      thresholds.push_back(tests_equality ? 0 : representable_limit(rows_->dtype(), node->threshold, is_strict));
      children.insert(children.end(), {numbers_[is_flipped ? node->if_false : node->if_true],
                                       numbers_[is_flipped ? node->if_true : node->if_false]});
    }
    column_of_ = table(columns_.size() <= UINT16_MAX ? DType::U16 : DType::I32, columns);
    children_ = table(DType::I32, children);
    thresholds_ = b_.constant(Array::from_doubles(rows_->dtype(), {std::ssize(thresholds)}, thresholds));
  }

  // [rows, columns]
  Value* derive_columns() const {
    Ints features, tests_equality, missing_goes_first;
    std::vector<double> values;
    for (const Column& column : columns_) {
      features.push_back(column.feature);
      tests_equality.push_back(column.tests_equality);
      missing_goes_first.push_back(column.missing_goes_first);
      values.push_back(column.value);
    }
    const int64_t needed = features.empty() ? 0 : std::ranges::max(features) + 1;
    ctx_.require(less_equal(needed, rows_->size(1)), "the trees need {} features, and the input has {}",
                 {needed, rows_->size(1)});
    const DType dtype = rows_->dtype();
    Value *feature = table(DType::I32, features), *is_equality = table(DType::Bool, tests_equality),
          *goes_first = table(DType::Bool, missing_goes_first);
    Value* value = b_.constant(Array::from_doubles(dtype, {std::ssize(values)}, values));
    return b_.compute({rows_->size(0), columns_.size()}, [&](const Exprs& i) {
      if (columns_.empty()) return zero(dtype);
      const Expr x = load(rows_, {i[0], load(feature, {i[1]})});
      const Expr seen = select(load(is_equality, {i[1]}), cast(dtype, not_equal(x, load(value, {i[1]}))), x);
      return select(load(goes_first, {i[1]}) & not_equal(x, x), real(dtype, -HUGE_VAL), seen);
    });
  }

  // i32[rows, trees]: the leaf that each row reaches in each tree.
  Value* walk(Value* features, const Ints& roots, int64_t depth) const {
    Value* first = table(DType::I32, roots);
    Value* start = b_.compute({rows_->size(0), roots.size()}, [&](const Exprs& i) { return load(first, {i[1]}); });
    if (depth == 0) return start;
    return b_.update(start, {rows_->size(0), depth, roots.size()}, [&](const Exprs& i, Value* so_far) {
      const Expr node = to_size(load(so_far, {i[0], i[2]}));
      const Expr goes_first = less_equal(load(features, {i[0], load(column_of_, {node})}), load(thresholds_, {node}));
      return Write{{i[0], i[2]}, load(children_, {node * 2 + 1 - cast(DType::I64, goes_first)})};
    });
  }

  // Leaves that touch most targets get a row of weights for all. Others, as in boosting with a tree for each class,
  // list theirs.
  Value* add_up(Value* leaves) const {
    const DType dtype = rows_->dtype();
    const int64_t targets = forest_.target_count;
    const Reducer reducer = forest_.aggregate == Aggregate::Min   ? Reducer::Min
                            : forest_.aggregate == Aggregate::Max ? Reducer::Max
                                                                  : Reducer::Sum;
    const Expr identity = reducer_identity(reducer, dtype);
    int64_t width = 1;
    for (int64_t leaf = 0; leaf < leaf_count_; ++leaf) width = std::max(width, std::ssize(ordered_[leaf]->weights));
    const bool is_dense = width * 2 > targets;
    if (is_dense) width = targets;
    Array weights(dtype, {leaf_count_, width}), places(DType::I32, {leaf_count_, width});
    for (int64_t n = 0; n < weights.size(); ++n) weights.set_bits(n, identity.bits());
    for (int64_t leaf = 0; leaf < leaf_count_; ++leaf) {
      int64_t next = 0;
      for (const auto& [target, weight] : ordered_[leaf]->weights) {
        if (target < 0 || target >= targets) ctx_.fail(fmt::format("a leaf names target {} of {}", target, targets));
        const int64_t slot = leaf * width + (is_dense ? target : next++);
        places.set_bits(slot, target);
        weights.set_bits(slot, combine(reducer, from_bits(dtype, weights.bits_at(slot)), real(dtype, weight)).bits());
      }
    }
    Value *weight = b_.constant(weights), *place = b_.constant(places);
    const Shape shape = {rows_->size(0), targets};
    Value* totals = is_dense ? b_.compute(shape,
                                          [&](const Exprs& i) {
                                            const Exprs k = inner_indices({leaves->size(1)});
                                            return reduce(reducer, k, load(weight, {load(leaves, {i[0], k[0]}), i[1]}));
                                          })
                             : accumulate(b_, reducer, b_.fill(shape, identity), {shape[0], leaves->size(1), width},
                                          [&](const Exprs& i) {
                                            const Exprs slot = {load(leaves, {i[0], i[1]}), i[2]};
                                            return Write{{i[0], to_size(load(place, slot))}, load(weight, slot)};
                                          });
    return map_elements(b_, totals, [&](const Expr& total) {
      if (reducer != Reducer::Sum) return select(equal(total, identity), zero(dtype), total);
      return forest_.aggregate == Aggregate::Average ? total / forest_.roots.size() : total;
    });
  }

  OpContext& ctx_;
  Builder& b_;
  const Forest& forest_;
  Value* rows_;
  // By position in the forest. A node that no root reaches has a negative depth, and no number.
  Ints depths_, numbers_;
  // By number.
  std::vector<const TreeNode*> ordered_;
  int64_t leaf_count_ = 0;
  std::vector<Column> columns_;
  Value *column_of_ = nullptr, *thresholds_ = nullptr, *children_ = nullptr;
};

}  // namespace

Value* evaluate_forest(OpContext& ctx, const Forest& forest, Value* rows) {
  if (forest.roots.empty() || forest.target_count < 1 || forest.target_count > kMaxSize)
    ctx.fail("it needs a tree and a target");
  return ForestCompiler(ctx, forest, rows).build();
}

}  // namespace ingot::onnx
