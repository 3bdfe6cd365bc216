// Reading and writing at positions that are data: gathers, scatters, Where, partitions and stitches.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/merges.h"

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

// Indices whose last axis holds a position in the first axes of a tensor.
class NdIndices {
 public:
  NdIndices(OpContext& ctx, Value* indices, const Shape& target) : indices_(indices), target_(target) {
    require_min_rank(ctx, indices, 1);
    if (!is_integer(indices->dtype())) ctx.fail("the indices must be integers");
    const auto depth = ctx.builder().resolve(indices->size(-1)).as_int();
    if (!depth) {
      ctx.refuse("the result's rank depends on the last size of the indices, which is known only at run time",
                 "fix that size, with --input NAME=DIMS");
    }
    if (*depth > std::ssize(target)) {
      ctx.fail(fmt::format("positions of {} indices are too long for shape {}", *depth, describe_shape(target)));
    }
    depth_ = static_cast<int>(*depth);
    ctx.require(not_equal(product(target), 0) | equal(product(outer_shape()), 0),
                "there are indices into an empty tensor");
    ignores_bad_ = ctx.choice_attr("bad_indices_policy", {"", "IGNORE", "DEFAULT", "ERROR"}) == 1;
    if (ignores_bad_) return;
    ctx.require_all(outer_shape(), [&](const Exprs& i) { return is_inside(i); }, "an index is out of range");
  }

  // The shape of all the slices that the indices select. The functions below take a position in it.
  Shape selected_shape() const { return join_axes({outer_shape(), axes_from(target_, depth_)}); }
  Exprs target_position(const Exprs& i) const { return join_axes({indices_at(i), axes_from(i, outer_rank())}); }
  Expr is_used(const Exprs& i) const { return ignores_bad_ ? is_inside(i) : boolean(true); }

 private:
  int outer_rank() const { return indices_->rank() - 1; }
  Shape outer_shape() const { return axes_between(indices_->shape(), 0, outer_rank()); }

  Exprs indices_at(const Exprs& i) const {
    Exprs found;
    for (int k = 0; k < depth_; ++k)
      found.push_back(to_size(load(indices_, join_axes({axes_between(i, 0, outer_rank()), {k}}))));
    return found;
  }

  Expr is_inside(const Exprs& i) const {
    const Exprs found = indices_at(i);
    Expr inside = boolean(true);
    for (int k = 0; k < depth_; ++k) inside = inside & in_range(found[k], target_[k]);
    return inside;
  }

  Value* indices_;
  Shape target_;
  int depth_ = 0;
  bool ignores_bad_ = false;
};

void import_gather_nd(OpContext& ctx) {
  Value* params = ctx.input(0);
  require_min_rank(ctx, params, 1);
  const NdIndices indices(ctx, ctx.input(1), ctx.input_shape(0));
  ctx.set_output(0, ctx.builder().compute(indices.selected_shape(), [&](const Exprs& i) {
    return when(indices.is_used(i), load(params, indices.target_position(i)), zero(params->dtype()));
  }));
}

Value* scatter_nd(OpContext& ctx, Value* base, Value* positions, Value* updates, Merge merge) {
  Builder& b = ctx.builder();
  require_min_rank(ctx, base, 1);
  if (updates->dtype() != base->dtype()) ctx.fail("the tensor and the updates differ in type");
  const NdIndices indices(ctx, positions, base->shape());
  const Shape domain = require_same_shape(ctx, updates->shape(), indices.selected_shape(),
                                          "the updates and the slices that they replace");
  return b.update(base, domain, [&](const Exprs& i, Value* so_far) {
    const Exprs position = indices.target_position(i);
    return Write{position, merge(load(so_far, position), load(updates, i)), indices.is_used(i)};
  });
}

ImportOp tensor_scatter_op(TypeSet types, Merge merge) {
  return [=](OpContext& ctx) {
    ctx.set_output(0, scatter_nd(ctx, typed_input(ctx, 0, types), ctx.input(1), ctx.input(2), merge));
  };
}

void import_scatter_nd(OpContext& ctx) {
  Value* updates = typed_input(ctx, 1, kNumbers | kBools);
  ctx.input_of_rank(2, 1);
  Value* zeros = ctx.builder().fill(ctx.input_sizes(2), zero(updates->dtype()));
  ctx.set_output(0, scatter_nd(ctx, zeros, ctx.input(0), updates, merges::add));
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
    ctx.set_output(0, scatter_nd(ctx, x, positions, ctx.input_of_rank(2, x->rank()), merge));
  };
}

// One row of shape `row_shape` for each true flag, in order. `element` gets the flag's position, then that in the row.
Value* compact(Builder& b, Value* flags, DType dtype, const Shape& row_shape, FunctionRef<Expr(const Exprs&)> element) {
  const Expr total = product(flags->shape());
  Value* ones = b.reshape(cast_tensor(b, DType::I32, flags), {total});
  const Expr count = clamp(to_size(load(reduce_axis(b, Reducer::Sum, ones, 0))), 0, total);
  Value* places =
      scan(b, ones, 0, zero(DType::I32), [](const Expr& sum, const Expr& x) { return sum + x; }, {.exclusive = true});
  Value* rows = b.reshape(places, flags->shape());
  Value* blank = b.fill(insert_axis(row_shape, 0, count), zero(dtype));
  return b.update(blank, join_axes({flags->shape(), row_shape}), [&](const Exprs& i, Value*) {
    const Exprs at = axes_between(i, 0, flags->rank());
    return Write{insert_axis(axes_from(i, flags->rank()), 0, to_size(load(rows, at))), element(i), load(flags, at)};
  });
}

void import_where(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kNumbers | kBools);
  require_size(ctx, product(x->shape()), "the number of elements");
  Value* flags = map_elements(b, x, [](const Expr& element) { return not_equal(element, zero(element.dtype())); });
  ctx.set_output(0, compact(b, flags, DType::I64, {x->rank()}, [](const Exprs& i) { return pick(i, i.back()); }));
}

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

void import_dynamic_stitch(OpContext& ctx) {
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
    Value* flat = flatten(b, indices[n]);
    rows = maximum(rows, to_size(load(reduce_axis(b, Reducer::Max, flat, 0))) + 1);
  }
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
