// Sequence decoders: CTC, and the backtracking of a beam search.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Logits [steps, batch, classes], and the steps that count for each item of the batch.
struct CtcInputs {
  explicit CtcInputs(OpContext& ctx) : logits(ctx.input_of_rank(0, 3)), lengths(ctx.input_of_rank(1, 1)) {
    typed_input(ctx, 0, kFloats);
    typed_input(ctx, 1, type_set(DType::I32));
    steps = ctx.builder().resolve(logits->size(0));
    batch = ctx.require_equal(logits->size(1), lengths->size(0), "the batch sizes of the logits and the lengths");
    classes = ctx.builder().resolve(logits->size(2));
    ctx.require(greater(steps, 0) & greater(classes, 0), "there are {} steps of {} classes", {steps, classes});
    ctx.require_all({batch}, [&](const Exprs& i) { return less_equal(to_size(load(lengths, i)), steps); },
                    "a sequence length is above {}", {steps});
  }

  Expr counts(const Expr& item, const Expr& step) const { return less(step, to_size(load(lengths, {item}))); }

  Value *logits, *lengths;
  Expr steps, batch, classes;
};

// Outputs the labels of a matrix [batch, steps], without the negative ones, as a sparse tensor whose three parts are
// `step` outputs apart.
void output_labels(OpContext& ctx, Value* labels, int first, int step) {
  Builder& b = ctx.builder();
  const Expr batch = labels->size(0), steps = labels->size(1);
  const Expr count = require_size(ctx, batch * steps, "the number of labels");
  Value* flat = b.reshape(labels, {count});
  const auto is_label = [&](const Expr& position) { return greater_equal(load(flat, {position}), 0); };
  Value* offsets = offsets_of(b, count, is_label);
  Value* kept = kept_positions(b, count, is_label);
  const auto start_of = [&](const Expr& item) { return load(offsets, {item * steps}); };
  ctx.set_output(first, b.compute({kept->size(0), 2}, [&](const Exprs& i) {
    const Expr item = load(kept, {i[0]}) / steps;
    return select(equal(i[1], 0), item, i[0] - start_of(item));
  }));
  ctx.set_output(first + step, cast_tensor(b, DType::I64, take_rows(b, flat, kept)));
  const Exprs item = inner_indices({batch});
  Value* longest = b.scalar(reduce(Reducer::Max, item, start_of(item[0] + 1) - start_of(item[0])));
  ctx.set_output(first + 2 * step, b.pack(DType::I64, {batch, maximum(load(longest), 0)}));
}

void import_ctc_greedy(OpContext& ctx) {
  Builder& b = ctx.builder();
  const CtcInputs in(ctx);
  const auto given_blank = ctx.node().get<int64_t>("blank_index", -1);
  const Expr blank = given_blank < 0 ? in.classes + given_blank : Expr(given_blank);
  ctx.require(in_range(blank, in.classes), "'blank_index' is {}, but there are {} classes", {given_blank, in.classes});
  Value* best =
      b.reshape(top_k_positions(b, b.reshape(in.logits, {in.steps * in.batch, in.classes}), 1), {in.steps, in.batch});
  Value* labels = b.compute({in.batch, in.steps}, [&](const Exprs& i) {
    const Expr label = load(best, {i[1], i[0]});
    Expr is_kept = in.counts(i[0], i[1]) & not_equal(to_size(label), blank);
    if (ctx.node().get<bool>("merge_repeated", false)) {
      is_kept = is_kept & (equal(i[1], 0) | not_equal(label, load(best, {maximum(i[1] - 1, 0), i[0]})));
    }
    return select(is_kept, label, integer(DType::I32, -1));
  });
  output_labels(ctx, labels, 0, 1);
  ctx.set_output(3, b.compute({in.batch, 1}, [&](const Exprs& i) {
    const Exprs t = inner_indices({in.steps});
    const Expr logit = load(in.logits, {t[0], i[0], load(best, {t[0], i[0]})});
    return reduce(Reducer::Sum, t, select(in.counts(i[0], t[0]), -logit, zero(logit.dtype())));
  }));
}

void import_ctc_beam_search(OpContext& ctx) {
  Builder& b = ctx.builder();
  const CtcInputs in(ctx);
  const auto width = ctx.node().get<int64_t>("beam_width"), paths = ctx.node().get<int64_t>("top_paths");
  if (paths < 1 || paths > width) ctx.fail("'top_paths' must be from 1 to 'beam_width'");
  constexpr int kMostPaths = 1 << 12;
  if (paths > kMostPaths) ctx.refuse("'top_paths' is above 4096", "ask for fewer paths");
  Value* odds = cast_tensor(b, DType::F64, transpose(b, log_softmax(b, in.logits), {1, 0, 2}));
  Value* settings = b.pack(
      DType::I64, {require_size(ctx, width, "'beam_width'"), ctx.node().get<bool>("merge_repeated", true) ? 1 : 0});
  const Values found = b.call("ctc_beam_search", {odds, in.lengths, settings},
                              {{DType::I32, {in.batch, paths, in.steps}}, {DType::F64, {in.batch, paths}}});
  const int count = static_cast<int>(paths);
  for (int path = 0; path < count; ++path) {
    output_labels(ctx, b.reshape(slice_axis(b, found[0], 1, path, 1), {in.batch, in.steps}), path, count);
  }
  ctx.set_output(3 * count, cast_tensor(b, in.logits->dtype(), found[1]));
}

void import_gather_tree(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 2, kIntegers);
  Value* tokens = ctx.input_of_rank(0, 3);
  Value* parents = given[1];
  const Shape shape = require_same_shape(ctx, tokens->shape(), parents->shape(), "the step ids and the parent ids");
  const Expr &steps = shape[0], &width = shape[2];
  Value* lengths = typed_input(ctx, 2, kIntegers);
  require_same_shape(ctx, lengths->shape(), {shape[1]}, "the lengths and the batch");
  const Expr end = scalar_input(ctx, 3, type_set(tokens->dtype()));
  const auto counts = [&](const Exprs& i) { return less(i[0], to_size(load(lengths, {i[1]}))); };

  // For each final beam, the beam that it came from at each step, going backwards. After an invalid parent, all are -1.
  Value* own = b.compute(shape, [](const Exprs& i) { return i[2]; });
  Value* beams = b.update(own, with_axis(shape, 0, maximum(steps - 1, 0)), [&](const Exprs& i, Value* so_far) {
    const Exprs later = with_axis(i, 0, steps - 1 - i[0]);
    const Expr beam = load(so_far, later);
    const Expr parent = when(in_range(beam, width), to_size(load(parents, with_axis(later, 2, beam))), -1);
    return Write{with_axis(i, 0, later[0] - 1), parent, counts(later)};
  });
  require_indices(ctx, beams, width);
  Value* path = b.compute(
      shape, [&](const Exprs& i) { return select(counts(i), load(tokens, with_axis(i, 2, load(beams, i))), end); });
  ctx.set_output(
      0, scan(b, path, 0, end, [&](const Expr& before, const Expr& x) { return select(equal(before, end), end, x); }));
}

}  // namespace

void add_decoder_ops(OpTable& table) {
  table.begin_family("Sequence decoders");
  table.add({"CTCGreedyDecoder"}, import_ctc_greedy,
            {.outputs = {"decoded_indices", "decoded_values", "decoded_shape", "log_probability"}});
  table.add({"CTCBeamSearchDecoder"}, import_ctc_beam_search,
            {.limits = "TensorFlow leaves open which of equally likely beams are kept.",
             .outputs = {"decoded_indices*top_paths", "decoded_values*top_paths", "decoded_shape*top_paths",
                         "log_probability"}});
  table.add({"GatherTree", "Addons>GatherTree"}, import_gather_tree);
}

}  // namespace ingot::tf
