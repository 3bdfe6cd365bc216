// Reading and writing at positions that are data: gathers, scatters, Where, partitions and stitches.
#include <fmt/core.h>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/broadcast_gradient.h"
#include "compiler/ir/walk.h"
#include "compiler/tensor/merges.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_gather(OpContext& ctx) {
  Value* params = ctx.input(0);
  Value* indices = ctx.input(1);
  const auto listed_batch_rank = ctx.node().get<int64_t>("batch_dims", 0);
  const int64_t batch_rank = listed_batch_rank + (listed_batch_rank < 0 ? indices->rank() : 0);
  if (batch_rank < 0 || batch_rank > indices->rank())
    ctx.fail(fmt::format("batch_dims of {} is out of range", listed_batch_rank));
  const Expr axis = ctx.input_count() > 2 ? ctx.input_int(2) : Expr(0);
  ctx.set_outputs(for_each_axis(ctx, axis, params->rank(), [&](int known) {
    return Values{gather(ctx, params, indices, known, static_cast<int>(batch_rank))};
  }));
}

BadIndices bad_indices(OpContext& ctx) {
  const bool ignores = ctx.choice_attr("bad_indices_policy", {"", "IGNORE", "DEFAULT", "ERROR"}) == 1;
  return ignores ? BadIndices::Skip : BadIndices::Fail;
}

void import_gather_nd(OpContext& ctx) {
  ctx.set_output(0, gather_nd(ctx, ctx.input(0), ctx.input(1), bad_indices(ctx)));
}

ImportOp tensor_scatter_op(TypeSet types, Merge merge) {
  return [=](OpContext& ctx) {
    ctx.set_output(0, scatter_nd(ctx, typed_input(ctx, 0, types), ctx.input(1), ctx.input(2), merge, bad_indices(ctx)));
  };
}

void import_scatter_nd(OpContext& ctx) {
  Value* updates = typed_input(ctx, 1, kNumbers | kBools);
  ctx.input_of_rank(2, 1);
  Value* zeros = ctx.builder().fill(ctx.input_sizes(2), zero(updates->dtype()));
  ctx.set_output(0, scatter_nd(ctx, zeros, ctx.input(0), updates, merges::add, bad_indices(ctx)));
}

// Rows are counted modulo their number.
ImportOp inplace_op(TypeSet types, Merge merge) {
  return [=](OpContext& ctx) {
    Value* x = typed_input(ctx, 0, types);
    require_min_rank(ctx, x, 1);
    typed_input(ctx, 1, kIntegers);
    Value* rows = map_elements(ctx.builder(), ctx.input_of_rank(1, 1),
                               [&](const Expr& row) { return to_size(row) % x->size(0); });
    Value* positions = ctx.builder().reshape(rows, {rows->size(0), 1});
    ctx.set_output(0, scatter_nd(ctx, x, positions, ctx.input_of_rank(2, x->rank()), merge, BadIndices::Fail));
  };
}

void import_where(OpContext& ctx) { ctx.set_output(0, nonzero_positions(ctx, typed_input(ctx, 0, kNumbers | kBools))); }

void require_prefix(OpContext& ctx, Value* indices, Value* data) {
  require_min_rank(ctx, data, indices->rank());
  require_same_shape(ctx, indices->shape(), axes_between(data->shape(), 0, indices->rank()),
                     "the indices and the data's first axes");
}

void import_dynamic_partition(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* data = ctx.input(0);
  Value* partitions = ctx.input(1);
  const int count = output_count(ctx, "num_partitions", 1);
  require_prefix(ctx, partitions, data);
  require_indices(ctx, partitions, count);
  require_size(ctx, product(partitions->shape()), "the number of rows");
  for (int n = 0; n < count; ++n) {
    Value* flags = map_elements(b, partitions, [&](const Expr& partition) { return equal(partition, n); });
    ctx.set_output(n, compact(b, flags, data->dtype(), axes_from(data->shape(), flags->rank()),
                              [&](const Exprs& i) { return load(data, i); }));
  }
}

// The gradient of a reduction puts a shape together so, and its sizes must stay known. Null for other operands.
Value* stitch_sizes(Builder& b, const Values& indices, const Values& data) {
  Exprs sizes;
  for (size_t n = 0; n < indices.size(); ++n) {
    const std::optional<Array>& places = indices[n]->constant;
    if (!places || !is_integer(data[n]->dtype()) || data[n]->rank() != places->rank()) return nullptr;
    for (int64_t k = 0; k < places->size(); ++k) {
      if (places->int_at(k) >= kMaxRank) return nullptr;
      sizes.resize(std::max<size_t>(sizes.size(), places->int_at(k) + 1), zero(data[n]->dtype()));
      sizes[places->int_at(k)] = load(data[n], unflatten_index(k, indices[n]->shape()));
    }
  }
  return b.pack(data[0]->dtype(), sizes);
}

void import_dynamic_stitch(OpContext& ctx) {
  if (import_shape_of_open_sum(ctx)) return;
  Builder& b = ctx.builder();
  const int count = ctx.input_count() / 2;
  const Values indices = typed_inputs(ctx, 0, count, type_set(DType::I32)),
               data = typed_inputs(ctx, count, count, kAllTypes);
  Shape row_shape;
  Expr rows = 0;
  for (size_t n = 0; n < indices.size(); ++n) {
    require_prefix(ctx, indices[n], data[n]);
    const Shape own = axes_from(data[n]->shape(), indices[n]->rank());
    row_shape = n == 0 ? own : require_same_shape(ctx, row_shape, own, "the rows");
    require_indices(ctx, indices[n], kMaxSize);
    // Indices that are wrapped around the rows so far, as the axes in a sum's gradient are, add none.
    if (is_made_by(indices[n], OpKind::Compute) && formula_of(indices[n]).range().high < rows.range().low) continue;
    if (is_wrapped_below(ctx, static_cast<int>(n), rows.range().low)) continue;
    rows = maximum(rows, to_size(load(reduce_axis(b, Reducer::Max, flatten(b, indices[n]), 0))) + 1);
  }
  if (Value* sizes = stitch_sizes(b, indices, data)) return ctx.set_output(0, sizes);
  Value* merged = b.fill(insert_axis(row_shape, 0, rows), zero(data[0]->dtype()));
  for (size_t n = 0; n < indices.size(); ++n) {
    merged = b.update(merged, data[n]->shape(), [&](const Exprs& i, Value*) {
      const Expr row = to_size(load(indices[n], axes_between(i, 0, indices[n]->rank())));
      return Write{insert_axis(axes_from(i, indices[n]->rank()), 0, row), load(data[n], i)};
    });
  }
  ctx.set_output(0, merged);
}

}  // namespace

void add_gather_ops(OpTable& table) {
  table.begin_family("Gather and scatter");
  table.add({"Gather", "GatherV2"}, import_gather);
  const OpNotes nd = {.limits = "The last size of the indices must be fixed."};
  table.add({"GatherNd"}, import_gather_nd, nd);
  table.add({"ScatterNd"}, import_scatter_nd, nd);
  table.add({"TensorScatterUpdate"}, tensor_scatter_op(kAllTypes, merges::replace), nd);
  table.add({"TensorScatterAdd", "ScatterNdNonAliasingAdd"}, tensor_scatter_op(kNumbers | kBools, merges::add), nd);
  table.add({"TensorScatterSub"}, tensor_scatter_op(kNumbers, merges::subtract), nd);
  table.add({"TensorScatterMin"}, tensor_scatter_op(kReals, merges::keep_least), nd);
  table.add({"TensorScatterMax"}, tensor_scatter_op(kReals, merges::keep_greatest), nd);
  const OpNotes inplace = {.limits = "The input's other readers do not see the change."};
  table.add({"InplaceUpdate"}, inplace_op(kAllTypes, merges::replace), inplace);
  table.add({"InplaceAdd"}, inplace_op(kNumbers, merges::add), inplace);
  table.add({"InplaceSub"}, inplace_op(kNumbers, merges::subtract), inplace);
  table.add({"Where"}, import_where);
  table.add({"DynamicPartition"}, import_dynamic_partition, {.limits = "At most 65,536 pieces."});
  table.add({"DynamicStitch", "ParallelDynamicStitch"}, import_dynamic_stitch);
}

}  // namespace ingot::tf
