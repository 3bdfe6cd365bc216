// Reads the two ways in which ai.onnx.ml lists trees: by node ids up to its opset 3, and by positions from 5 on.
#include <algorithm>
#include <cmath>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/ops/forest.h"
#include "compiler/frontend/onnx/ops/scores.h"

namespace ingot::onnx {

using namespace ir;

namespace {

using Test = TreeNode::Test;

// A list attribute, or its twin NAME_as_tensor, with `count` items. One that is optional is zeros if it is left out.
Array column(OpContext& ctx, const std::string& name, int64_t count, bool is_optional = false) {
  const std::string twin = name + "_as_tensor";
  const Array items =
      is_optional && !ctx.has(name) && !ctx.has(twin) ? Array() : *list_attribute(ctx, {name, twin}, kReals)->constant;
  if (is_optional && items.size() == 0) return Array(DType::I64, {count});
  if (items.size() != count) ctx.fail(fmt::format("'{}' must have {} items, not {}", name, count, items.size()));
  return items;
}

Test parse_test(OpContext& ctx, const std::string& mode) {
  const std::initializer_list<std::string_view> names = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                                         "BRANCH_EQ",  "BRANCH_NEQ", "LEAF"};
  const auto* found = std::ranges::find(names, mode);
  if (found == names.end()) ctx.fail(fmt::format("'{}' is not a node's mode", mode));
  return static_cast<Test>(found - names.begin());
}

// `prefix` starts the names of the leaves' attributes: "class" or "target". A tree's first node is its root.
Forest read_by_ids(OpContext& ctx, const std::string& prefix) {
  ctx.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
  const auto& modes = ctx.get<std::vector<std::string>>("nodes_modes");
  const int64_t count = std::ssize(modes);
  const Array trees = column(ctx, "nodes_treeids", count), ids = column(ctx, "nodes_nodeids", count),
              features = column(ctx, "nodes_featureids", count);
  const Array values = column(ctx, "nodes_values", count),
              missing = column(ctx, "nodes_missing_value_tracks_true", count, true);
  const Array if_true = column(ctx, "nodes_truenodeids", count), if_false = column(ctx, "nodes_falsenodeids", count);
  Forest forest;
  std::map<std::pair<int64_t, int64_t>, int64_t> positions;
  std::set<int64_t> seen_trees;
  for (int64_t n = 0; n < count; ++n) {
    positions[{trees.int_at(n), ids.int_at(n)}] = n;
    if (seen_trees.insert(trees.int_at(n)).second) forest.roots.push_back(n);
  }
  const auto position = [&](int64_t tree, int64_t id) {
    const auto found = positions.find({tree, id});
    if (found == positions.end()) ctx.fail(fmt::format("tree {} has no node {}", tree, id));
    return found->second;
  };
  for (int64_t n = 0; n < count; ++n) {
    TreeNode& node = forest.nodes.emplace_back(
        TreeNode{parse_test(ctx, modes[n]), features.int_at(n), values.double_at(n), missing.int_at(n) != 0});
    if (node.test == Test::Leaf) continue;
    node.if_true = position(trees.int_at(n), if_true.int_at(n));
    node.if_false = position(trees.int_at(n), if_false.int_at(n));
  }
  const auto& targets = ctx.get<Ints>(prefix + "_ids");
  const int64_t entries = std::ssize(targets);
  const Array leaf_trees = column(ctx, prefix + "_treeids", entries),
              leaf_ids = column(ctx, prefix + "_nodeids", entries), weights = column(ctx, prefix + "_weights", entries);
  for (int64_t n = 0; n < entries; ++n)
    forest.nodes[position(leaf_trees.int_at(n), leaf_ids.int_at(n))].weights.emplace_back(targets[n],
                                                                                          weights.double_at(n));
  return forest;
}

Value* tree_rows(OpContext& ctx) {
  return feature_rows(ctx, 0, ctx.input(0)->dtype() == DType::F64 ? DType::F64 : DType::F32);
}

// Adds 'base_values', of which a lone score takes the last.
Value* scores_with_base(OpContext& ctx, const Forest& forest) {
  Builder& b = ctx.builder();
  Value* scores = evaluate_forest(ctx, forest, tree_rows(ctx));
  if (ctx.has("base_values") || ctx.has("base_values_as_tensor")) {
    Value* base =
        cast_tensor(b, scores->dtype(), list_attribute(ctx, {"base_values", "base_values_as_tensor"}, kFloats));
    if (base->size(0) == Expr(2) && forest.target_count == 1) base = slice_axis(b, base, 0, 1, 1);
    if (!base->size(0).is_zero()) {
      const auto offset = broadcast_reader(ctx, base, scores->shape());
      scores = b.compute(scores->shape(), [&](const Exprs& i) { return load(scores, i) + offset(i); });
    }
  }
  return scores;
}

Value* finish_scores(OpContext& ctx, Value* scores) {
  return cast_tensor(ctx.builder(), DType::F32, transform_scores(ctx.builder(), scores, read_post_transform(ctx)));
}

void import_regressor(OpContext& ctx) {
  Forest forest = read_by_ids(ctx, "target");
  forest.target_count = ctx.get<int64_t>("n_targets", 1);
  const std::string_view name = ctx.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  forest.aggregate = name == "SUM"       ? Aggregate::Sum
                     : name == "AVERAGE" ? Aggregate::Average
                     : name == "MIN"     ? Aggregate::Min
                                         : Aggregate::Max;
  ctx.set_output(0, finish_scores(ctx, scores_with_base(ctx, forest)));
}

// For two classes, exporters may give one score, which is the second's: a probability if no weight is negative and
// nothing transforms it, and otherwise a margin.
void import_classifier(OpContext& ctx) {
  Builder& b = ctx.builder();
  Forest forest = read_by_ids(ctx, "class");
  Value* labels = class_labels(ctx);
  const auto& classes = ctx.get<Ints>("class_ids");
  const bool has_one_score =
      labels->size(0) == Expr(2) && std::ranges::adjacent_find(classes, std::not_equal_to()) == classes.end();
  forest.target_count = has_one_score ? 1 : labels->constant->size();
  bool is_probability = read_post_transform(ctx) == PostTransform::None;
  for (TreeNode& node : forest.nodes) {
    for (auto& [target, weight] : node.weights) {
      if (has_one_score) target = 0;
      is_probability &= weight >= 0;
    }
  }
  Value* scores = scores_with_base(ctx, forest);
  if (has_one_score) scores = add_first_class(b, scores, is_probability ? 1 : 0);
  ctx.set_outputs({best_labels(b, labels, scores), finish_scores(ctx, scores)});
}

// The leaves follow the other nodes. A test of membership becomes a chain of tests of equality.
Forest read_by_positions(OpContext& ctx) {
  constexpr int64_t kMember = 6;
  ctx.ignore({"nodes_hitrates"});
  const int64_t count = std::ssize(ctx.get<Ints>("nodes_featureids"));
  const Array features = column(ctx, "nodes_featureids", count), modes = column(ctx, "nodes_modes", count),
              splits = column(ctx, "nodes_splits", count);
  const Array missing = column(ctx, "nodes_missing_value_tracks_true", count, true);
  const Array true_ids = column(ctx, "nodes_truenodeids", count), true_leaves = column(ctx, "nodes_trueleafs", count);
  const Array false_ids = column(ctx, "nodes_falsenodeids", count),
              false_leaves = column(ctx, "nodes_falseleafs", count);
  const auto& targets = ctx.get<Ints>("leaf_targetids");
  const Array weights = column(ctx, "leaf_weights", std::ssize(targets));
  const Array members =
      ctx.has("membership_values") ? *list_attribute(ctx, {"membership_values"}, kFloats)->constant : Array();
  const auto child = [&](int64_t id, bool is_leaf) {
    if (id < 0 || id >= (is_leaf ? std::ssize(targets) : count)) ctx.fail("a tree names a node that it lacks");
    return is_leaf ? count + id : id;
  };

  Forest forest{std::vector<TreeNode>(count), ctx.get<Ints>("tree_roots")};
  for (size_t n = 0; n < targets.size(); ++n)
    forest.nodes.push_back({.weights = {{targets[n], weights.double_at(static_cast<int64_t>(n))}}});
  for (int64_t n = 0, next_member = 0; n < count; ++n) {
    const int64_t mode = modes.int_at(n);
    if (mode < 0 || mode > kMember) ctx.fail(fmt::format("{} is not a node's mode", mode));
    TreeNode node{mode == kMember ? Test::Equal : static_cast<Test>(mode),
                  features.int_at(n),
                  splits.double_at(n),
                  missing.int_at(n) != 0,
                  child(true_ids.int_at(n), true_leaves.int_at(n) != 0),
                  child(false_ids.int_at(n), false_leaves.int_at(n) != 0)};
    // Each set of members ends with a NaN.
    for (bool is_first = true; mode == kMember; is_first = false) {
      const double member = next_member < members.size() ? members.double_at(next_member++) : NAN;
      if (std::isnan(member) && is_first) ctx.fail("a set of members is empty");
      if (std::isnan(member)) break;
      if (!is_first) {
        forest.nodes.push_back(node);
        node.if_false = std::ssize(forest.nodes) - 1;
      }
      node.threshold = member;
    }
    forest.nodes[n] = node;
  }
  return forest;
}

void import_ensemble(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_input(ctx, 0, kFloats)->dtype();
  Forest forest = read_by_positions(ctx);
  forest.target_count = ctx.get<int64_t>("n_targets", 1);
  forest.aggregate = static_cast<Aggregate>(ctx.axis("aggregate_function", 1, 4));
  const auto transform = static_cast<PostTransform>(ctx.axis("post_transform", 0, 5));
  ctx.set_output(0,
                 cast_tensor(b, dtype, transform_scores(b, evaluate_forest(ctx, forest, tree_rows(ctx)), transform)));
}

}  // namespace

void add_tree_ops(OpTable& table) {
  table.begin_family("Classical machine learning");
  table.add({"ai.onnx.ml.TreeEnsembleRegressor"}, import_regressor);
  table.add({"ai.onnx.ml.TreeEnsembleClassifier"}, import_classifier);
  table.add({"ai.onnx.ml.TreeEnsemble"}, import_ensemble);
}

}  // namespace ingot::onnx
