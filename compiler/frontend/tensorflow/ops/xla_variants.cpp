// Most variants mend one input as XLA would, and leave the rest to the ordinary importer.
#include "compiler/frontend/tensorflow/xla_variants.h"

#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/tensor/merges.h"

namespace ingot::tf {

using namespace ir;

namespace {

// An index that is known to be in range stays as it is, so that later passes still see a loop's counter.
Expr clamp_index(const Builder& b, const Expr& index, const Expr& size) {
  const Expr wide = to_size(index);
  if (wide.is_uniform() && b.resolve(in_range(wide, size)).is_true()) return index;
  return cast(index.dtype(), maximum(minimum(wide, size - 1), 0));
}

void run_with_clamped_indices(NodeContext& ctx, int index, const Expr& size) {
  Builder& b = ctx.builder();
  Value* indices = typed_input(ctx, index, kIntegers);
  ctx.run_ordinary(index, map_elements(b, indices, [&](const Expr& at) { return clamp_index(b, at, size); }));
}

void import_gather(NodeContext& ctx) {
  const Shape shape = ctx.input_shape(0);
  const Expr axis =
      normalize_axis(ctx, ctx.input_count() > 2 ? ctx.input_int(2) : Expr(0), static_cast<int>(shape.size()));
  run_with_clamped_indices(ctx, 1, ctx.builder().uniform(pick(shape, axis)));
}

void import_gather_nd(NodeContext& ctx) {
  Builder& b = ctx.builder();
  Value* indices = typed_input(ctx, 1, kIntegers);
  const Shape shape = ctx.input_shape(0);
  if (indices->rank() == 0 || shape.empty()) return ctx.run_ordinary(1, indices);
  ctx.run_ordinary(1, b.compute(indices->shape(), [&](const Exprs& i) {
    return clamp_index(b, load(indices, i), pick(shape, i.back()));
  }));
}

void import_list_access(NodeContext& ctx) {
  const bool grows = ctx.node().get<bool>("resize_if_index_out_of_bounds", false);
  if (grows || !ctx.item(0).is(Item::Kind::List)) return ctx.run_ordinary(1, ctx.input(1));
  run_with_clamped_indices(ctx, 1, length_of(ctx.item(0)));
}

// XLA checks the start of a slice if it can fold it, which inside a loop it cannot.
bool has_dynamic_start(NodeContext& ctx) {
  return ctx.flat_node().frame != kTopFrame && ctx.input(1)->rank() == 1 && !ctx.try_constant(1);
}

void import_slice(NodeContext& ctx) {
  if (!has_dynamic_start(ctx)) return ctx.run_ordinary(1, ctx.input(1));
  const Shape shape = ctx.input_shape(0);
  const Exprs sizes = ctx.input_ints(2);
  Exprs starts = ctx.input_ints(1);
  for (size_t axis = 0; axis < std::min({shape.size(), sizes.size(), starts.size()}); ++axis) {
    starts[axis] = clamp_index(ctx.builder(), starts[axis], shape[axis] - maximum(sizes[axis], 0) + 1);
  }
  ctx.run_ordinary(1, ctx.builder().pack(ctx.input(1)->dtype(), starts));
}

// Clamps the i of x[i].
void import_strided_slice(NodeContext& ctx) {
  if (!has_dynamic_start(ctx)) return ctx.run_ordinary(1, ctx.input(1));
  const auto has_bit = [&](const char* mask, size_t bit) {
    return bit < 64 && (ctx.node().get<int64_t>(mask, 0) >> bit & 1) != 0;
  };
  const Shape shape = ctx.input_shape(0);
  Exprs starts = ctx.input_ints(1);
  int64_t axis = 0, entries_with_axes = 0;
  for (size_t k = 0; k < starts.size(); ++k)
    entries_with_axes += !has_bit("ellipsis_mask", k) && !has_bit("new_axis_mask", k);
  for (size_t k = 0; k < starts.size(); ++k) {
    if (has_bit("ellipsis_mask", k)) axis += std::ssize(shape) - entries_with_axes;
    if (has_bit("ellipsis_mask", k) || has_bit("new_axis_mask", k)) continue;
    if (has_bit("shrink_axis_mask", k) && axis >= 0 && axis < std::ssize(shape)) {
      const Expr from_start = ctx.builder().resolve(select(less(starts[k], 0), starts[k] + shape[axis], starts[k]));
      starts[k] = clamp_index(ctx.builder(), from_start, shape[axis]);
    }
    ++axis;
  }
  ctx.run_ordinary(1, ctx.builder().pack(ctx.input(1)->dtype(), starts));
}

// Leaves out the updates whose indices are outside the tensor, whatever the node's own policy.
ImportOp scatter_inside(const std::string& op) {
  return [=](OpContext& ctx) {
    ctx.node().get<std::string>("bad_indices_policy", "");
    ctx.set_output(0, ctx.import_as(op, ctx.inputs(0, 3), {{"bad_indices_policy", {std::string("IGNORE")}}}));
  };
}

void add_scatters(OpTable& table, const std::string& verb, Merge merge, TypeSet allowed) {
  table.add({"TensorScatter" + verb}, scatter_inside("TensorScatter" + verb));
  table.add({"ResourceScatter" + verb}, with_items([=](NodeContext& ctx) {
              Builder& b = ctx.builder();
              const int variable = ctx.item(0, Item::Kind::Variable, "a variable").resource;
              Value* old = ctx.translator().read_variable(variable);
              Value* rows = typed_input(ctx, 1, kIntegers);
              Value* updates = typed_input(ctx, 2, allowed);
              require_min_rank(ctx, old, 1);
              if (updates->rank() == 0)
                updates = b.fill(join_axes({rows->shape(), axes_from(old->shape(), 1)}), load(updates));
              Value* indices = b.reshape(rows, insert_axis(rows->shape(), rows->rank(), 1));
              ctx.translator().write_variable(variable,
                                              scatter_nd(ctx, old, indices, updates, merge, BadIndices::Skip));
            }));
}

// The ordinary importer ignores negative ids.
void import_unsorted_segments(NodeContext& ctx) {
  const Expr count = ctx.input_int(2);
  ctx.run_ordinary(1, map_elements(ctx.builder(), typed_input(ctx, 1, kIntegers), [&](const Expr& id) {
                     return select(less(to_size(id), count), to_size(id), Expr(-1));
                   }));
}

// The ordinary importer ignores values past the last bin.
void import_bincount(NodeContext& ctx) {
  const Expr count = ctx.input_int(1);
  ctx.run_ordinary(0, map_elements(ctx.builder(), typed_input(ctx, 0, kIntegers), [&](const Expr& bin) {
                     return select(less(to_size(bin), 0), cast(bin.dtype(), count), bin);
                   }));
}

void import_cross_entropy(NodeContext& ctx) {
  Value* labels = typed_input(ctx, 1, kIntegers);
  const Expr classes = ctx.input_of_rank(0, 2)->size(1);
  run_with_clamped_indices(ctx, 1, classes);
  for (int k = 0; k < std::ssize(ctx.outputs()); ++k) {
    Value* result = ctx.outputs()[k].value;
    ctx.set_output(k, ctx.builder().compute(result->shape(), [&](const Exprs& i) {
      return select(in_range(to_size(load(labels, {i[0]})), classes), load(result, i), load(result, i) * NAN);
    }));
  }
}

// For an op on two integers that has a result of its own, `special`, where the second `is_special`.
ImportOp integer_op(Expr (*is_special)(const Expr& y), Expr (*special)(const Expr& x)) {
  return with_items([=](NodeContext& ctx) {
    Value* y = ctx.input(1);
    if (!is_integer(y->dtype())) return ctx.run_ordinary(1, y);
    ctx.run_ordinary(1, map_elements(ctx.builder(), y,
                                     [&](const Expr& e) { return select(is_special(e), integer(e.dtype(), 1), e); }));
    const Values operands = {ctx.input(0), y, ctx.outputs()[0].value};
    ctx.set_output(
        0, map_broadcast(ctx, operands, [&](const Exprs& e) { return select(is_special(e[1]), special(e[0]), e[2]); }));
  });
}

Expr all_ones(const Expr& like) { return cast(like.dtype(), Expr(-1)); }
Expr sign_bits(const Expr& x) { return select(less(x, 0), all_ones(x), zero(x.dtype())); }

void add_integer_variants(OpTable& table) {
  const auto is_zero = [](const Expr& y) { return equal(y, 0); };
  table.add({"Div", "TruncateDiv"}, integer_op(is_zero, all_ones));
  table.add({"FloorDiv"}, integer_op(is_zero, [](const Expr& x) { return all_ones(x) + sign_bits(x); }));
  table.add({"Mod", "TruncateMod", "FloorMod"}, integer_op(is_zero, [](const Expr& x) { return x; }));
  table.add({"Pow"}, integer_op([](const Expr& y) { return less(y, 0); },
                                [](const Expr& x) { return cast(x.dtype(), equal(x, 1)); }));
  const auto shifts_all_out = [](const Expr& y) { return less(y, 0) | greater_equal(y, 8 * byte_size(y.dtype())); };
  table.add({"LeftShift"}, integer_op(shifts_all_out, [](const Expr& x) { return zero(x.dtype()); }));
  table.add({"RightShift"}, integer_op(shifts_all_out, sign_bits));
}

}  // namespace

const OpTable& xla_variants() {
  static const OpTable variants = [] {
    OpTable table;
    table.add({"Gather", "GatherV2"}, with_items(import_gather));
    table.add({"GatherNd"}, with_items(import_gather_nd));
    table.add({"TensorListGetItem", "TensorListSetItem", "TensorListGather"}, with_items(import_list_access));
    table.add({"Slice"}, with_items(import_slice));
    table.add({"StridedSlice"}, with_items(import_strided_slice));
    table.add({"ScatterNd"}, scatter_inside("ScatterNd"));
    add_scatters(table, "Update", merges::replace, kAllTypes);
    add_scatters(table, "Add", merges::add, kNumbers);
    add_scatters(table, "Sub", merges::subtract, kNumbers);
    add_scatters(table, "Min", merges::keep_least, kReals);
    add_scatters(table, "Max", merges::keep_greatest, kReals);
    table.add({"UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMin", "UnsortedSegmentMax"},
              with_items(import_unsorted_segments));
    table.add({"DenseBincount"}, with_items(import_bincount));
    table.add({"SparseSoftmaxCrossEntropyWithLogits"}, with_items(import_cross_entropy));
    table.add({"Assert"},
              with_items([](NodeContext& ctx) { ctx.run_ordinary(0, ctx.builder().scalar(boolean(true))); }));
    table.add({"CheckNumerics", "CheckNumericsV2"}, [](OpContext& ctx) {
      ctx.node().get<std::string>("message", "");
      ctx.set_output(0, ctx.input(0));
    });
    add_integer_variants(table);
    add_xla_random_variants(table);
    return table;
  }();
  return variants;
}

}  // namespace ingot::tf
