// tf.text's splitting at white space and at changes of script, and its trimming of segments to a total length.
#include "compiler/frontend/tensorflow/ops/tokenisers/tokens.h"
#include "compiler/tensor/unicode_data.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_whitespace(OpContext& ctx) {
  Value* strings = strings_input(ctx, 0);
  const Tokens tokens =
      Tokens::call(ctx.builder(), "split_at_spaces", {strings, scalar_string_input(ctx, 1)}, strings->size(0));
  ctx.set_outputs({tokens.strings(strings), tokens.splits(), tokens.begins(DType::I32), tokens.ends(DType::I32)});
}

Expr is_white_space(const Expr& code) {
  const std::vector<int32_t> bounds = CharacterSet::with_property("White_Space").value().bounds();
  Expr is_in = boolean(false);
  for (size_t n = 0; n < bounds.size(); n += 2)
    is_in = is_in | (greater_equal(code, bounds[n]) & less(code, bounds[n + 1]));
  return is_in;
}

Value* scripts_of(Builder& b, Value* codes) {
  const PropertyTable scripts = script_table(kUnicodeOfTfText);
  const Values operands = {codes, vector_constant(b, DType::I32, scripts.bounds),
                           vector_constant(b, DType::I32, scripts.values)};
  return map_with_kernel(b, "unicode_property", operands, DType::I32);
}

// These ops take code points, and give the tokens' code points.
void split_code_points(OpContext& ctx, bool by_script) {
  constexpr int kSpaceClass = -2;
  Builder& b = ctx.builder();
  const Ragged codes = ragged_input(ctx, 0, 1, type_set(DType::I32));
  const bool keeps_spaces = by_script && ctx.node().get<bool>("keep_whitespace", false);
  Value* is_space = map_elements(b, codes.values, is_white_space);
  Value* classes = by_script ? scripts_of(b, codes.values) : cast_tensor(b, DType::I32, is_space);
  Value* is_dropped = keeps_spaces ? b.fill(is_space->shape(), boolean(false)) : is_space;
  if (keeps_spaces) {
    classes = b.compute(classes->shape(), [&](const Exprs& i) {
      return select(load(is_space, i), integer(DType::I32, kSpaceClass), load(classes, i));
    });
  }
  const Tokens tokens = Tokens::call(b, "split_at_changes", {classes, is_dropped, codes.splits}, codes.rows());
  Value* kept = kept_positions(b, is_dropped->size(0), [&](const Expr& n) { return ~load(is_dropped, {n}); });
  Value* lengths = tokens.ids();
  Value* inner_splits = offsets_of(b, lengths->size(0), [&](const Expr& n) { return load(lengths, {n}); });
  const DType dtype = splits_type(ctx);
  ctx.set_outputs({take_rows(b, codes.values, kept), cast_tensor(b, dtype, inner_splits), tokens.begins(),
                   tokens.ends(), tokens.splits(dtype)});
}

// For each segment, how much each of its rows keeps when the segments take turns until `budget` is spent.
Values round_robin_lengths(Builder& b, const std::vector<Ragged>& segments, const Expr& rows, const Expr& budget) {
  // Supposing that only the segments shorter than one of them run out gives a number of whole rounds that is
  // affordable.
  Value* rounds = b.compute({rows}, [&](const Exprs& i) {
    Expr most = 0;
    for (const Ragged& pivot : segments) {
      Expr spent = 0, takers = 0;
      for (const Ragged& other : segments) {
        const Expr is_shorter = less(other.length(i[0]), pivot.length(i[0]));
        spent = spent + select(is_shorter, other.length(i[0]), 0);
        takers = takers + select(is_shorter, 0, 1);
      }
      most = maximum(most, (budget - spent) / takers);
    }
    return most;
  });
  Value* left = b.compute({rows}, [&](const Exprs& i) {
    Expr rest = budget;
    for (const Ragged& segment : segments) rest = rest - minimum(segment.length(i[0]), load(rounds, i));
    return rest;
  });
  Values lengths;
  for (const Ragged& segment : segments) {
    const auto gets_more = [&](const Exprs& i) {
      return select(greater(segment.length(i[0]), load(rounds, i)) & greater(load(left, i), 0), 1, 0);
    };
    lengths.push_back(b.compute(
        {rows}, [&](const Exprs& i) { return minimum(segment.length(i[0]), load(rounds, i)) + gets_more(i); }));
    left = b.compute({rows}, [&](const Exprs& i) { return load(left, i) - gets_more(i); });
  }
  return lengths;
}

void trim_round_robin(OpContext& ctx, bool gives_masks) {
  Builder& b = ctx.builder();
  const int count = output_count(ctx, "N", 1);
  if (count > 64) ctx.refuse("it trims more than 64 segments", "join some of them first");
  std::vector<Ragged> segments;
  Expr rows;
  for (int n = 0; n < count; ++n) {
    segments.push_back(ragged_input(ctx, 1 + n, 1 + count + n, kAllTypes));
    rows = ctx.require_equal(segments[0].rows(), segments[n].rows(), "the segments' numbers of rows");
  }
  const Values lengths = round_robin_lengths(b, segments, rows, b.uniform(ctx.input_int(0)));
  for (int n = 0; n < count; ++n) {
    Value* places = ragged_positions(b, segments[n]);
    Value* mask = b.compute({places->size(0)}, [&](const Exprs& i) {
      return less(load(places, {i[0], 1}), load(lengths[n], {load(places, {i[0], 0})}));
    });
    if (gives_masks) {
      ctx.set_output(n, mask);
      continue;
    }
    ctx.set_output(n, take_rows(b, segments[n].values,
                                kept_positions(b, mask->size(0), [&](const Expr& k) { return load(mask, {k}); })));
    ctx.set_output(count + n, cast_tensor(b, splits_type(ctx), offsets_of(b, rows, [&](const Expr& row) {
                                            return load(lengths[n], {row});
                                          })));
  }
}

}  // namespace

void add_splitting_ops(OpTable& table) {
  table.begin_family("Tokenisers");
  table.add({"TFText>WhitespaceTokenizeWithOffsetsV2"}, import_whitespace,
            {.outputs = {"output_tokens", "output_row_splits", "output_start_offsets", "output_end_offsets"}});
  const OpNotes notes{.outputs = {"output_values", "output_values_inner_splits", "output_offset_starts",
                                  "output_offset_limits", "output_outer_splits"}};
  table.add({"WhitespaceTokenizeWithOffsets"}, [](OpContext& ctx) { split_code_points(ctx, false); }, notes);
  table.add({"UnicodeScriptTokenizeWithOffsets"}, [](OpContext& ctx) { split_code_points(ctx, true); }, notes);
  table.add({"TFText>RoundRobinTrim"}, [](OpContext& ctx) { trim_round_robin(ctx, false); },
            {.outputs = {"values*N", "row_splits*N"}});
  table.add({"TFText>RoundRobinGenerateMasks"}, [](OpContext& ctx) { trim_round_robin(ctx, true); });
}

}  // namespace ingot::tf
