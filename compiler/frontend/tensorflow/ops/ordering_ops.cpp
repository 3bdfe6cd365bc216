// Ranking, searching and finding distinct elements.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/shared_ops.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Older versions of an op have k as an attribute, and newer ones as their last input.
Expr k_of(OpContext& ctx, int index) {
  if (ctx.input_count() == index) return ctx.node().get<int64_t>("k");
  ctx.input_of_rank(index, 0);
  return ctx.input_int(index);
}

void import_top_k(OpContext& ctx) {
  const Values best = checked_top_k(ctx, typed_input(ctx, 0, kReals), k_of(ctx, 1));
  ctx.set_outputs({best[0], cast_tensor(ctx.builder(), ctx.dtype_attr("index_type", DType::I32), best[1])});
}

void import_nth_element(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kReals);
  require_min_rank(ctx, x, 1);
  const Expr n = b.uniform(k_of(ctx, 1));
  ctx.require(in_range(n, x->size(-1)), "n is {}, but a row has {} elements", {n, x->size(-1)});
  const Expr k = ctx.node().get<bool>("reverse", false) ? n + 1 : x->size(-1) - n;
  Value* best = top_k(b, x, k)[0];
  ctx.set_output(0, b.compute(remove_axis(x->shape(), x->rank() - 1),
                              [&](const Exprs& i) { return load(best, join_axes({i, {k - 1}})); }));
}

void import_in_top_k(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 2);
  ctx.input_of_rank(1, 1);
  Value* scores = typed_input(ctx, 0, kFloats);
  Value* targets = typed_input(ctx, 1, kIntegers);
  const Expr batch = ctx.require_equal(scores->size(0), targets->size(0), "the batch sizes of predictions and targets");
  const Expr classes = b.resolve(scores->size(1));
  const auto is_known = [&](const Exprs& i) { return in_range(to_size(load(targets, i)), classes); };
  Value* bars = b.compute({batch}, [&](const Exprs& i) {
    return when(is_known(i), load(scores, {i[0], load(targets, i)}), zero(scores->dtype()));
  });
  // Counts the classes that beat the target. A score that is not finite adds more than there are classes, so that its
  // row gives false.
  Value* rivals = b.compute({batch}, [&](const Exprs& i) {
    const Exprs k = inner_indices({classes});
    const Expr score = load(scores, {i[0], k[0]});
    return reduce(Reducer::Sum, k, select(is_finite(score), cast(DType::I64, greater(score, load(bars, i))), classes));
  });
  const Expr k = minimum(k_of(ctx, 2), classes);
  ctx.set_output(0, b.compute({batch}, [&](const Exprs& i) { return is_known(i) & less(load(rivals, i), k); }));
}

ImportOp bound(Side side) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Values given = typed_inputs(ctx, 0, 2, kReals);
    ctx.require_equal(ctx.input_of_rank(0, 2)->size(0), ctx.input_of_rank(1, 2)->size(0), "the numbers of rows");
    ctx.set_output(0,
                   cast_tensor(b, ctx.dtype_attr("out_type", DType::I32), search_sorted(b, given[0], given[1], side)));
  };
}

constexpr TypeSet kGroupable = kAllTypes & ~kComplex;

int unique_axis(OpContext& ctx, const Value* x) {
  Ints axes;
  if (ctx.input_count() == 2) {
    ctx.input_of_rank(1, 1);
    axes = ctx.constant(1, "the axis").to_ints();
  }
  if (axes.size() > 1) ctx.fail("there can be only one axis");
  if (axes.empty()) ctx.input_of_rank(0, 1);
  return axes.empty() ? 0 : normalize_axis(ctx, axes[0], x->rank());
}

ImportOp unique(bool with_counts) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* x = typed_input(ctx, 0, kGroupable);
    const int axis = unique_axis(ctx, x);
    Ints swapped;
    for (int n = 0; n < x->rank(); ++n) swapped.push_back(n == 0 ? axis : n == axis ? 0 : n);
    const auto swap = [&](Value* tensor) { return axis == 0 ? tensor : transpose(b, tensor, swapped); };
    Value* rows = swap(x);
    const Groups groups = group_rows(b, rows);
    const DType dtype = ctx.dtype_attr("out_idx", DType::I32);
    ctx.set_output(0, swap(take_rows(b, rows, groups.first_row)));
    ctx.set_output(1, cast_tensor(b, dtype, groups.of_row));
    if (with_counts) ctx.set_output(2, cast_tensor(b, dtype, count_ids(b, groups.of_row, groups.first_row->size(0))));
  };
}

void import_list_diff(OpContext& ctx) {
  Builder& b = ctx.builder();
  typed_inputs(ctx, 0, 2, kGroupable);
  Value* x = ctx.input_of_rank(0, 1);
  Value* y = ctx.input_of_rank(1, 1);
  // Groups the equal elements of concat(y, x). An element of x is kept if the first of its group is not in y.
  const Groups groups = group_rows(b, b.concat({y, x}, 0));
  Value* kept = kept_positions(b, x->size(0), [&](const Expr& position) {
    const Expr group = load(groups.of_row, {y->size(0) + position});
    return greater_equal(to_size(load(groups.first_row, {group})), y->size(0));
  });
  ctx.set_outputs({take_rows(b, x, kept), cast_tensor(b, ctx.dtype_attr("out_idx", DType::I32), kept)});
}

}  // namespace

void add_ordering_ops(OpTable& table) {
  table.begin_family("Ranking and searching");
  table.add({"TopK", "TopKV2"}, import_top_k,
            {.limits = "Where TensorFlow leaves the order open, the result is sorted, with NaN last.",
             .outputs = {"values", "indices"}});
  table.add({"NthElement"}, import_nth_element);
  table.add({"InTopK", "InTopKV2"}, import_in_top_k);
  table.add({"LowerBound"}, bound(Side::BeforeEquals));
  table.add({"UpperBound"}, bound(Side::AfterEquals));
  const std::string fixed_axis = "The axis must be a constant.";
  table.add({"Unique"}, unique(false), {.outputs = {"y", "idx"}});
  table.add({"UniqueV2"}, unique(false), {fixed_axis, {"y", "idx"}});
  table.add({"UniqueWithCounts"}, unique(true), {.outputs = {"y", "idx", "count"}});
  table.add({"UniqueWithCountsV2"}, unique(true), {fixed_axis, {"y", "idx", "count"}});
  table.add({"ListDiff"}, import_list_diff, {.outputs = {"out", "idx"}});
}

}  // namespace ingot::tf
