// Joining, measuring, cutting and splitting strings.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/text_common.h"

namespace ingot::tf {

using namespace ir;

namespace {

bool counts_characters(const OpContext& ctx) { return ctx.choice_attr("unit", {"BYTE", "UTF8_CHAR"}) == 1; }

void import_join(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values pieces = typed_inputs(ctx, 0, ctx.input_count(), kStrings);
  Shape shape;
  for (const Value* piece : pieces) {
    if (piece->rank() == 0) continue;
    shape = shape.empty() ? piece->shape() : require_same_shape(ctx, shape, piece->shape(), "the inputs");
  }
  ctx.set_output(0, join_strings(b, shape, text_constant(b, ctx.node().get<std::string>("separator", "")), pieces));
}

// Joins the rows of a matrix that belong to each segment.
Value* join_segments(OpContext& ctx, Value* matrix, Value* segment_ids, const Expr& segments, bool keeps_empty) {
  Builder& b = ctx.builder();
  return b.call("strings_join_segments",
                {matrix, segment_ids, text_constant(b, ctx.node().get<std::string>("separator", "")),
                 ints_constant(b, {keeps_empty})},
                {{DType::String, {segments, matrix->size(1)}}}, Effect::None)[0];
}

// The axis that is listed first varies fastest in the joined string.
Value* join_axes_of(OpContext& ctx, Value* strings, const Ints& axes) {
  Builder& b = ctx.builder();
  Ints order(axes.rbegin(), axes.rend());
  Shape joined, result;
  const bool keeps_axes = ctx.node().get<bool>("keep_dims", false);
  for (int axis = 0; axis < strings->rank(); ++axis) {
    const auto mentions = std::count(axes.begin(), axes.end(), axis);
    if (mentions > 1) ctx.fail(fmt::format("axis {} is listed twice", axis));
    (mentions ? joined : result).push_back(strings->size(axis));
    if (!mentions) order.push_back(axis);
    if (mentions && keeps_axes) result.emplace_back(1);
  }
  Value* matrix = b.reshape(transpose(b, strings, order), {product(joined), product(result)});
  return b.reshape(join_segments(ctx, matrix, b.fill({product(joined)}, 0), 1, true), result);
}

void import_reduce_join(OpContext& ctx) {
  Value* strings = string_input(ctx, 0);
  if (const Exprs axes = ctx.input_ints(1); axes.size() == 1) {
    return ctx.set_outputs(for_each_axis(ctx, axes[0], strings->rank(),
                                         [&](int axis) { return Values{join_axes_of(ctx, strings, {axis})}; }));
  }
  Ints axes = ctx.constant(1, "the list of axes").to_ints();
  for (int64_t& axis : axes) axis = normalize_axis(ctx, axis, strings->rank());
  ctx.set_output(0, join_axes_of(ctx, strings, axes));
}

void import_segment_join(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value *strings = string_input(ctx, 0), *ids = typed_input(ctx, 1, kIndexTypes);
  require_min_rank(ctx, strings, ids->rank());
  require_same_shape(ctx, axes_between(strings->shape(), 0, ids->rank()), ids->shape(), "the strings and the ids");
  const Expr segments = require_size(ctx, ctx.input_int(2), "the number of segments");
  require_indices(ctx, ids, segments);
  const Shape rest = axes_from(strings->shape(), ids->rank());
  Value* matrix = b.reshape(strings, {product(ids->shape()), product(rest)});
  Value* joined = join_segments(ctx, matrix, cast_tensor(b, DType::I64, ids), segments, false);
  ctx.set_output(0, b.reshape(joined, insert_axis(rest, 0, segments)));
}

void import_length(OpContext& ctx) {
  const char* kernel = counts_characters(ctx) ? "strings_count_characters" : "strings_count_bytes";
  ctx.set_output(0, map_with_kernel(ctx.builder(), kernel, {string_input(ctx, 0)}, DType::I32));
}

void import_strip(OpContext& ctx) {
  ctx.set_output(0, map_with_kernel(ctx.builder(), "strings_strip", {string_input(ctx, 0)}, DType::String));
}

void import_substring(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* strings = string_input(ctx, 0);
  const Values range = typed_inputs(ctx, 1, 2, kIndexTypes);
  const Shape range_shape = require_same_shape(ctx, range[0]->shape(), range[1]->shape(), "the positions and lengths");
  const Shape shape = broadcast_shapes(ctx, strings->shape(), range_shape);
  Values operands = {broadcast_to(b, strings, shape)};
  for (Value* part : range) operands.push_back(broadcast_to(b, cast_tensor(b, DType::I64, part), shape));
  operands.push_back(ints_constant(b, {counts_characters(ctx)}));
  ctx.set_output(0, map_with_kernel(b, "strings_substring", operands, DType::String, Effect::MayFail));
}

void split(OpContext& ctx, std::string kernel, int64_t option) {
  Builder& b = ctx.builder();
  const Expr rows = ctx.input_of_rank(0, 1)->size(0);
  const Values operands = {string_input(ctx, 0), scalar_string_input(ctx, 1), ints_constant(b, {option})};
  ctx.set_outputs(ragged_to_sparse(b, call_ragged(b, std::move(kernel), operands, DType::String, rows)));
}

void import_ngrams(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Ragged tokens = ragged_input(ctx, 0, 1, kStrings);
  const auto widths = ctx.node().get<Ints>("ngram_widths", {});
  const auto pad_width = ctx.node().get<int64_t>("pad_width");
  const bool keeps_short = ctx.node().get<bool>("preserve_short_sequences");
  for (const int64_t width : widths) {
    if (width < 1 || width > kMaxSize) ctx.fail(fmt::format("{} is not a valid n-gram width", width));
  }
  if (pad_width > kMaxSize || (pad_width < 0 && widths.empty() && keeps_short)) {
    ctx.fail(fmt::format("{} is not a valid pad width", pad_width));
  }
  Value* texts =
      texts_constant(b, {ctx.node().get<std::string>("separator", ""), ctx.node().get<std::string>("left_pad", ""),
                         ctx.node().get<std::string>("right_pad", "")});
  const Ragged ngrams = call_ragged(b, "strings_ngrams",
                                    {tokens.values, tokens.splits, texts, ints_constant(b, widths),
                                     ints_constant(b, {pad_width}), ints_constant(b, {keeps_short})},
                                    DType::String, tokens.rows());
  ctx.set_outputs({ngrams.values, cast_tensor(b, ctx.input(1)->dtype(), ngrams.splits)});
}

}  // namespace

void add_string_ops(OpTable& table) {
  const OpNotes sparse = {.outputs = {"indices", "values", "shape"}};
  table.begin_family("Strings");
  table.add({"StringJoin"}, import_join);
  table.add({"ReduceJoin"}, import_reduce_join, {.limits = "Several axes must be constants."});
  table.add({"UnsortedSegmentJoin"}, import_segment_join);
  table.add({"StringLength"}, import_length);
  table.add({"StringStrip"}, import_strip);
  table.add({"Substr"}, import_substring);
  table.add(
      {"StringSplit"},
      [](OpContext& ctx) { split(ctx, "strings_split_at_bytes", ctx.node().get<bool>("skip_empty", true)); }, sparse);
  table.add(
      {"StringSplitV2"}, [](OpContext& ctx) { split(ctx, "strings_split", ctx.node().get<int64_t>("maxsplit", -1)); },
      sparse);
  table.add({"StringNGrams"}, import_ngrams, {.outputs = {"ngrams", "ngrams_splits"}});
}

}  // namespace ingot::tf
