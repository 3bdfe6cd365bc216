// Reading and writing at positions that are data, ranking, and finding distinct elements.

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/shared_ops.h"

namespace ingot::onnx {

using namespace ir;

namespace {

void import_gather(OpContext& ctx) {
  Value* data = ctx.input(0);
  const int axis = ctx.axis("axis", 0, data->rank());
  ctx.set_output(0, gather(ctx, data, wrap_indices(ctx, ctx.input(1), ctx.input_shape(0)[axis]), axis));
}

// Input 1 has an index along `axis` for each of its own positions, which must lie within the data on the other axes.
Value* element_indices(OpContext& ctx, int axis) {
  const Shape shape = ctx.input_shape(0);
  Value* indices = wrap_indices(ctx, ctx.input_of_rank(1, static_cast<int>(shape.size())), shape[axis]);
  for (int other = 0; other < indices->rank(); ++other) {
    if (other == axis) continue;
    ctx.require(less_equal(indices->size(other), shape[other]), "the indices have size {} where the data has {}",
                {indices->size(other), shape[other]});
  }
  require_indices(ctx, indices, shape[axis]);
  return indices;
}

void import_gather_elements(OpContext& ctx) {
  Value* data = ctx.input(0);
  const int axis = ctx.axis("axis", 0, data->rank());
  Value* indices = element_indices(ctx, axis);
  ctx.set_output(0, ctx.builder().compute(indices->shape(), [&](const Exprs& i) {
    return load(data, with_axis(i, axis, to_size(load(indices, i))));
  }));
}

using Scatter = FunctionRef<Value*(Value* data, Value* updates, Merge)>;

// The mean of each element and its updates. That of integers is rounded down.
Value* scatter_means(Builder& b, Value* data, Value* updates, Scatter scatter) {
  const DType dtype = data->dtype(), wide = is_float(dtype) ? DType::F64 : dtype == DType::U64 ? dtype : DType::I64;
  Value* sums = scatter(cast_tensor(b, wide, data), cast_tensor(b, wide, updates), merges::add);
  Value* counts = scatter(b.fill(data->shape(), one(wide)), b.fill(updates->shape(), one(wide)), merges::add);
  return b.compute(data->shape(), [&](const Exprs& i) {
    return cast(dtype, apply(is_float(dtype) ? ExprKind::Div : ExprKind::FloorDiv, {load(sums, i), load(counts, i)}));
  });
}

// Input 0, with the updates of input 2 joined to it as the attribute says.
Value* reduce_updates(OpContext& ctx, Scatter scatter) {
  const std::string_view name = ctx.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  Value* data = typed_input(ctx, 0, name == "none" ? kAllTypes : name == "add" ? kReals | kBools : kReals);
  Value* updates = typed_input(ctx, 2, type_set(data->dtype()));
  if (name == "mean") return scatter_means(ctx.builder(), data, updates, scatter);
  return scatter(data, updates,
                 name == "none"  ? merges::replace
                 : name == "add" ? merges::add
                 : name == "mul" ? merges::multiply
                 : name == "max" ? merges::keep_greatest
                                 : merges::keep_least);
}

void import_scatter_elements(OpContext& ctx) {
  const int axis = ctx.axis("axis", 0, ctx.input(0)->rank());
  Value* indices = element_indices(ctx, axis);
  const Shape domain = require_same_shape(ctx, indices->shape(), ctx.input(2)->shape(), "the indices and the updates");
  ctx.set_output(0, reduce_updates(ctx, [&](Value* data, Value* updates, Merge merge) {
                   return ctx.builder().update(data, domain, [&](const Exprs& i, Value* so_far) {
                     const Exprs position = with_axis(i, axis, to_size(load(indices, i)));
                     return Write{position, merge(load(so_far, position), load(updates, i))};
                   });
                 }));
}

// Input 1, whose last axis holds positions in the data after its batch axes, as whole positions counted from the start.
Value* whole_positions(OpContext& ctx, int batch_rank) {
  Builder& b = ctx.builder();
  Value* indices = typed_input(ctx, 1, kIntegers);
  require_min_rank(ctx, indices, batch_rank + 1);
  require_min_rank(ctx, ctx.input(0), batch_rank + 1);
  const Shape sizes = ctx.input_shape(0);
  require_same_shape(ctx, axes_between(sizes, 0, batch_rank), axes_between(indices->shape(), 0, batch_rank),
                     "the two batches");
  const int last = indices->rank() - 1;
  return b.compute(with_axis(indices->shape(), last, indices->size(last) + batch_rank), [&](const Exprs& i) {
    const Expr given = to_size(load(indices, with_axis(i, last, i[last] - batch_rank)));
    const Expr wrapped = select(less(given, 0), given + pick(sizes, i[last]), given);
    return batch_rank == 0 ? wrapped
                           : when(less(i[last], batch_rank), pick(axes_between(i, 0, batch_rank), i[last]), wrapped);
  });
}

void import_gather_nd(OpContext& ctx) {
  const int batch_rank = ctx.axis("batch_dims", 0, ctx.input(0)->rank());
  ctx.set_output(0, gather_nd(ctx, ctx.input(0), whole_positions(ctx, batch_rank), BadIndices::FailIfOutside));
}

void import_scatter_nd(OpContext& ctx) {
  Value* positions = whole_positions(ctx, 0);
  ctx.set_output(0, reduce_updates(ctx, [&](Value* data, Value* updates, Merge merge) {
                   return scatter_nd(ctx, data, positions, updates, merge, BadIndices::FailIfOutside);
                 }));
}

// Writes new steps into a cache of fixed length, from a position for each row of the batch.
void import_tensor_scatter(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* cache = typed_inputs(ctx, 0, 2, kAllTypes)[0];
  Value* steps = ctx.input_of_rank(1, cache->rank());
  const int axis = ctx.axis("axis", -2, cache->rank());
  if (axis == 0) ctx.fail("the axis cannot be the batch's");
  require_same_shape(ctx, remove_axis(cache->shape(), axis), remove_axis(steps->shape(), axis),
                     "the cache and the update");
  const Expr length = cache->size(axis);
  ctx.require(less_equal(steps->size(axis), length), "{} steps do not fit a cache of {}", {steps->size(axis), length});
  Value* starts = ctx.has_input(2) ? ctx.input(2) : b.fill({cache->size(0)}, 0);
  require_same_shape(ctx, starts->shape(), {cache->size(0)}, "the write indices and the batch");
  const bool is_circular = ctx.choice("mode", {"linear", "circular"}) == "circular";
  require_indices(ctx, starts, is_circular ? Expr(INT64_MAX / 2) : length - steps->size(axis) + 1);
  ctx.set_output(0, b.update(cache, steps->shape(), [&](const Exprs& i, Value*) {
    const Expr position = to_size(load(starts, {i[0]})) + i[axis];
    return Write{with_axis(i, axis, is_circular ? position % length : position), load(steps, i)};
  }));
}

void import_compress(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.has("axis") ? ctx.input(0) : flatten(b, ctx.input(0));
  const int axis = ctx.axis("axis", 0, x->rank());
  Value* flags = typed_input(ctx, 1, kBools, 1);
  Value* kept =
      kept_positions(b, minimum(flags->size(0), x->size(axis)), [&](const Expr& n) { return load(flags, {n}); });
  ctx.set_output(0, gather(ctx, x, kept, axis));
}

void import_non_zero(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kReals | kBools);
  ctx.set_output(0, transpose(b, nonzero_positions(ctx, x->rank() == 0 ? flatten(b, x) : x), {1, 0}));
}

void import_top_k(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kReals);
  const int axis = ctx.axis("axis", -1, x->rank()), last = x->rank() - 1;
  const Expr k = ctx.has("k") ? Expr(ctx.get<int64_t>("k")) : ctx.input_int(1);
  ctx.ignore({"sorted"});
  const bool seeks_largest = ctx.flag("largest", true);
  const auto to_keys = [&](Value* tensor) {
    return seeks_largest ? tensor
                         : map_elements(b, tensor, [](const Expr& e) { return is_float(e.dtype()) ? -e : ~e; });
  };
  const Values best = checked_top_k(ctx, to_keys(move_axis(b, x, axis, last)), k);
  ctx.set_output(0, move_axis(b, to_keys(best[0]), last, axis));
  ctx.set_output(1, move_axis(b, cast_tensor(b, DType::I64, best[1]), last, axis));
}

// An i64 that sorts as the number does.
Expr sort_key(const Expr& x) {
  if (x.dtype() == DType::U64) return cast(DType::I64, x) ^ INT64_MIN;
  if (!is_float(x.dtype())) return cast(DType::I64, x);
  const Expr bits = bitcast(DType::I64, cast(DType::F64, x));
  return select(less(bits, 0), -(bits & INT64_MAX), bits);
}

void import_unique(OpContext& ctx) {
  Builder& b = ctx.builder();
  const bool sorts = ctx.flag("sorted", true);
  if (sorts && ctx.input(0)->dtype() == DType::String)
    ctx.refuse("strings cannot be sorted", "set its attribute 'sorted' to 0");
  Value* x = ctx.has("axis") ? ctx.input(0) : flatten(b, ctx.input(0));
  const int axis = ctx.axis("axis", 0, x->rank());
  Value* rows = move_axis(b, x, axis, 0);
  Groups groups = group_rows(b, rows);
  const Expr count = groups.first_row->size(0);
  if (sorts) {
    Value* distinct = b.reshape(take_rows(b, rows, groups.first_row), {count, product(axes_from(rows->shape(), 1))});
    Value* order = sorted_order(b, map_elements(b, distinct, sort_key));
    Value* places = b.update(b.fill({count}, 0), {count},
                             [&](const Exprs& i, Value*) { return Write{{to_size(load(order, i))}, i[0]}; });
    groups = {take_rows(b, places, groups.of_row), take_rows(b, groups.first_row, order)};
  }
  ctx.set_output(0, move_axis(b, take_rows(b, rows, groups.first_row), 0, axis));
  ctx.set_output(1, cast_tensor(b, DType::I64, groups.first_row));
  ctx.set_output(2, cast_tensor(b, DType::I64, groups.of_row));
  ctx.set_output(3, count_ids(b, groups.of_row, count));
}

}  // namespace

void add_gather_ops(OpTable& table) {
  table.begin_family("Gather and scatter");
  const OpNotes nd{"The last size of the indices must be fixed."};
  table.add({"Gather"}, import_gather, {.keeps_levels = true});
  table.add({"GatherElements"}, import_gather_elements);
  table.add({"GatherND"}, import_gather_nd, nd);
  table.add({"Scatter", "ScatterElements"}, import_scatter_elements);
  table.add({"ScatterND"}, import_scatter_nd, nd);
  table.add({"TensorScatter"}, import_tensor_scatter);
  table.add({"Compress"}, import_compress);
  table.add({"NonZero"}, import_non_zero);

  table.begin_family("Ranking and searching");
  table.add({"TopK"}, import_top_k, {"The result is always sorted, with NaN last."});
  table.add({"Unique"}, import_unique, {"Strings cannot be sorted."});
}

}  // namespace ingot::onnx
