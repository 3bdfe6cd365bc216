// Slicing and joining, and reading or writing at positions that are data.
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/gather.h"
#include "compiler/tensor/shared_ops.h"
#include "compiler/tensor/slices.h"

namespace ingot::tflite {

using namespace ir;

namespace {

Exprs ints_by_axis(OpContext& ctx, int index) {
  Exprs numbers = ctx.input_ints(index);
  if (std::ssize(numbers) != ctx.input(0)->rank()) ctx.fail("there must be a number for each axis");
  return numbers;
}

void import_slice(OpContext& ctx) {
  ctx.set_output(0, checked_slice(ctx, ctx.input(0), ints_by_axis(ctx, 1), ints_by_axis(ctx, 2)));
}

void import_strided_slice(OpContext& ctx) {
  const auto& options = ctx.options<schema::StridedSlice>();
  Value* x = ctx.input(0);
  SliceSpec spec{ctx.input_ints(1),  ctx.input_ints(2),       ctx.input_ints(3),       options.begin_mask(),
                 options.end_mask(), options.ellipsis_mask(), options.new_axis_mask(), options.shrink_axis_mask()};
  if (spec.end.size() != spec.begin.size() || spec.strides.size() != spec.begin.size())
    ctx.fail("begin, end and strides differ in length");
  for (size_t n = 0; options.end_is_offset() && n < spec.end.size(); ++n) spec.end[n] = spec.begin[n] + spec.end[n];
  const StridedSlice part(ctx, ctx.input_shape(0), spec);
  ctx.set_output(0, ctx.builder().compute(part.shape(), [&](const Exprs& i) { return load(x, part.source(i)); }));
}

void import_split(OpContext& ctx) {
  ctx.declared_output();
  import_equal_split(ctx, ctx.output_count());
}

void import_split_v(OpContext& ctx) {
  Value* x = ctx.input(0);
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(2), x->rank(),
                                [&](int axis) { return split_by_sizes(ctx, x, axis, ctx.input_ints(1)); }));
}

void import_unpack(OpContext& ctx) {
  Value* x = ctx.input(0);
  const int axis = normalize_axis(ctx, ctx.options<schema::Unpack>().axis(), x->rank());
  ctx.require_equal(x->size(axis), ctx.output_count(), "the axis's size and the number of outputs");
  for (int n = 0; n < ctx.output_count(); ++n) ctx.set_output(n, slice_at(ctx.builder(), x, axis, n));
}

Values pieces_of(OpContext& ctx) {
  ctx.input(0);
  Values pieces = typed_inputs(ctx, 0, ctx.input_count(), type_set(ctx.output_type()));
  for (int n = 0; n < ctx.input_count(); ++n) {
    if (ctx.is_quantized(n)) pieces[n] = requantize(ctx, pieces[n], n);
  }
  return pieces;
}

void import_concatenation(OpContext& ctx) {
  const auto& options = ctx.options<schema::Concatenation>();
  if (options.activation() != Activation::None) ctx.refuse_form("a fused activation");
  Values pieces = pieces_of(ctx);
  for (Value*& piece : pieces) {
    if (piece->rank() == 0) piece = ctx.builder().reshape(piece, {1});
  }
  ctx.set_output(0, concatenate(ctx, pieces, normalize_axis(ctx, options.axis(), pieces[0]->rank())));
}

void import_pack(OpContext& ctx) {
  const Values pieces = pieces_of(ctx);
  ctx.set_output(0, stack(ctx, pieces, normalize_axis(ctx, ctx.options<schema::Pack>().axis(), pieces[0]->rank() + 1)));
}

void import_gather(OpContext& ctx) {
  const auto& options = ctx.options<schema::Gather>();
  Value* params = ctx.input(0);
  Value* positions = typed_input(ctx, 1, kIntegers);
  const int axis = normalize_axis(ctx, options.axis(), params->rank());
  const int64_t batch_rank = int64_t{options.batch_rank()} + (options.batch_rank() < 0 ? positions->rank() : 0);
  if (batch_rank < 0 || batch_rank > axis || batch_rank > positions->rank())
    ctx.fail("batch_dims does not suit the axis and the indices");
  ctx.set_output(0, gather(ctx, params, positions, axis, static_cast<int>(batch_rank)));
}

// A quantised table with a float result is dequantised row by row, as it is read.
void import_embedding_lookup(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 1);
  Value* ids = typed_input(ctx, 0, kIntegers);
  Value* table = ctx.input(1);
  require_min_rank(ctx, table, 2);
  Value* rows = gather(ctx, table, ids, 0);
  if (rows->dtype() == ctx.output_type() || !ctx.is_quantized(1)) return ctx.set_output(0, rows);
  const Tensor& declared = ctx.declared_input(1);
  const int64_t count = std::ssize(declared.scales);
  if (count > 1) ctx.require_equal(table->size(0), count, "the numbers of rows and of scales");
  Value* scales =
      b.constant(Array::from_doubles(DType::F32, {count}, {declared.scales.begin(), declared.scales.end()}));
  // These tables are signed and symmetric, even if old converters marked them as uint8.
  const DType stored = rows->dtype() == DType::U8 ? DType::I8 : rows->dtype();
  ctx.set_output(0, b.compute(rows->shape(), [&](const Exprs& i) {
    return cast(DType::F32, cast(stored, load(rows, i))) * load(scales, {load(ids, {i[0]})});
  }));
}

// Picks some scores, and says which of them reach their thresholds.
void import_basic_classifier(OpContext& ctx) {
  for (int n = 0; n < 3; ++n) ctx.input_of_rank(n, 1);
  const Values given = typed_inputs(ctx, 0, 3, type_set(DType::I32));
  ctx.require_equal(given[1]->size(0), given[2]->size(0), "the numbers of targets and of thresholds");
  Value* scores = gather(ctx, given[0], given[1], 0);
  const auto is_reached = [&](const Exprs& i) { return less_equal(load(given[2], i), load(scores, i)); };
  ctx.set_outputs({ctx.builder().compute(scores->shape(), is_reached), scores});
}

void import_gather_nd(OpContext& ctx) {
  ctx.set_output(0, gather_nd(ctx, ctx.input(0), typed_input(ctx, 1, kIntegers)));
}

void import_scatter_nd(OpContext& ctx) {
  Value* updates = typed_input(ctx, 1, kReals | kBools);
  Value* zeros = ctx.builder().fill(ctx.input_sizes(2), zero(updates->dtype()));
  ctx.set_output(0, scatter_nd(ctx, zeros, typed_input(ctx, 0, kIntegers), updates, merges::add));
}

void import_sparse_to_dense(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* positions = typed_input(ctx, 0, kIntegers);
  if (positions->rank() != 2) positions = b.reshape(positions, {product(positions->shape()), 1});
  Value* values = typed_inputs(ctx, 2, 2, kReals | kBools)[0];
  if (values->rank() == 0) values = b.fill({positions->size(0)}, load(values));
  Value* background = b.fill(ctx.input_sizes(1), scalar_input(ctx, 3, kAllTypes));
  ctx.set_output(0, scatter_nd(ctx, background, positions, values, merges::replace));
}

// The start is moved so that the update fits.
void import_dynamic_update_slice(OpContext& ctx) { import_window_update(ctx, ints_by_axis(ctx, 2)); }

// In the first version a vector of conditions chooses whole rows.
void choose(OpContext& ctx, bool chooses_rows) {
  Value* condition = typed_input(ctx, 0, kBools);
  if (const int rank = ctx.input(1)->rank(); chooses_rows && condition->rank() == 1 && rank > 1)
    condition = ctx.builder().reshape(condition, with_axis(Shape(rank, 1), 0, condition->size(0)));
  import_select(ctx, condition);
}

}  // namespace

void add_indexing_ops(OpTable& table) {
  table.begin_family("Slices and indices");
  table.add("SLICE", import_slice);
  table.add("STRIDED_SLICE", import_strided_slice);
  table.add("SPLIT", import_split);
  table.add("SPLIT_V", import_split_v);
  table.add("UNPACK", import_unpack);
  table.add("CONCATENATION", import_concatenation);
  table.add("PACK", import_pack);
  table.add("GATHER", import_gather);
  table.add("GATHER_ND", import_gather_nd);
  table.add("EMBEDDING_LOOKUP", import_embedding_lookup);
  table.add("BasicClassifier", import_basic_classifier);
  table.add("SCATTER_ND", import_scatter_nd);
  table.add("SPARSE_TO_DENSE", import_sparse_to_dense);
  table.add("DYNAMIC_UPDATE_SLICE", import_dynamic_update_slice);
  table.add("SELECT", [](OpContext& ctx) { choose(ctx, true); });
  table.add("SELECT_V2", [](OpContext& ctx) { choose(ctx, false); });
  table.add("WHERE",
            [](OpContext& ctx) { ctx.set_output(0, nonzero_positions(ctx, typed_input(ctx, 0, kReals | kBools))); });
}

}  // namespace ingot::tflite
