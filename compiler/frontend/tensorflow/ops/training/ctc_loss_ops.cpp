// The connectionist temporal classification loss and its gradient, by the forward-backward algorithm on logarithms.
// A transcript of n labels has 2n + 1 states: a blank, the first label, a blank, and so on.
#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr log_zero(DType dtype) { return real(dtype, -HUGE_VAL); }

Expr add_logarithms(const Exprs& terms) {
  Expr top = terms[0], sum = zero(top.dtype());
  for (const Expr& term : terms) top = maximum(top, term);
  for (const Expr& term : terms) sum = sum + unary(ExprKind::Exp, term - top);
  return select(equal(top, log_zero(top.dtype())), top, top + unary(ExprKind::Log, sum));
}

struct Transcripts {
  Value* labels;  // i32: those of all sequences, one after another
  Value* starts;  // i64[batch + 1]
  // i64[batch]: the labels as given, with the repeats and the padding that are left out of `labels`.
  Value* given_counts;

  Expr length(const Expr& sequence) const { return load(starts, {sequence + 1}) - load(starts, {sequence}); }
};

// From the sparse tensor in inputs 1 and 2. Labels from `padding_from` up may pad the end of a transcript.
Transcripts read_transcripts(OpContext& ctx, const Expr& batch, const Expr& padding_from) {
  Builder& b = ctx.builder();
  Value* places = typed_input(ctx, 1, type_set(DType::I64));
  Value* labels = typed_input(ctx, 2, type_set(DType::I32));
  const Expr count = require_same_shape(ctx, places->shape(), {ctx.input_of_rank(2, 1)->size(0), 2},
                                        "the labels' indices and a pair for each label")[0];
  Value* owners = b.compute({count}, [&](const Exprs& i) { return load(places, {i[0], 0}); });
  require_indices(ctx, owners, batch);
  require_sorted(ctx, owners, "the labels' indices");

  const auto label = [&](const Expr& n) { return cast(DType::I64, load(labels, {n})); };
  const auto before = [](const Expr& n) { return maximum(n - 1, 0); };
  const auto follows = [&](const Expr& n) {
    return greater(n, 0) & equal(load(owners, {n}), load(owners, {before(n)}));
  };
  const auto is_real = [&](const Expr& n) { return less(label(n), padding_from); };
  ctx.require_all({count},
                  [&](const Exprs& i) {
                    return greater_equal(label(i[0]), 0) & ~(follows(i[0]) & is_real(i[0]) & ~is_real(before(i[0])));
                  },
                  "a label is not in [0, {})", {padding_from});
  const bool collapses = ctx.node().get("preprocess_collapse_repeated", false);
  Value* kept = kept_positions(b, count, [&](const Expr& n) {
    return is_real(n) & ~(boolean(collapses) & follows(n) & equal(label(n), label(before(n))));
  });
  Value* lengths = count_ids(b, take_rows(b, owners, kept), batch);
  return {take_rows(b, labels, kept), offsets_of(b, batch, [&](const Expr& n) { return load(lengths, {n}); }),
          count_ids(b, owners, batch)};
}

// Its tensors are indexed by sequence, time and state.
class Lattice {
 public:
  // `steps` is i64[batch], with 0 for a sequence that is skipped.
  Lattice(Builder& b, Value* logs, const Transcripts& text, Value* steps, const Expr& blank, bool merges_repeats)
      : b_(b), text_(text), steps_(steps), merges_repeats_(merges_repeats), never_(log_zero(logs->dtype())) {
    const Expr longest = counted_size(b, longest_row(b, text.starts), text.labels->size(0));
    shape_ = {logs->size(1), logs->size(0), b.uniform(2 * longest + 1)};
    classes_ = b.compute({shape_[0], shape_[2]}, [&](const Exprs& i) {
      const Expr is_label = equal(i[1] % 2, 1) & less(i[1], state_count(i[0]));
      return when(is_label, to_size(load(text.labels, {load(text.starts, {i[0]}) + i[1] / 2})), blank);
    });
    emissions_ = b.compute(shape_, [&](const Exprs& i) { return load(logs, {i[1], i[0], class_at(i)}); });
  }

  const Shape& shape() const { return shape_; }
  Expr class_at(const Exprs& i) const { return load(classes_, {i[0], i[2]}); }
  Expr is_used(const Exprs& i) const { return less(i[1], load(steps_, {i[0]})) & less(i[2], state_count(i[0])); }

  // The chance of reaching a state at a time, that time's emission included.
  Value* forward() const {
    return b_.update(b_.fill(shape_, never_), shape_, [&](const Exprs& i, Value* so_far) {
      Exprs ways;
      for (int hop = 0; hop < 3; ++hop) {
        ways.push_back(when(may_hop(i[0], i[2] - hop, hop), load(so_far, {i[0], i[1] - 1, i[2] - hop}), never_));
      }
      const Expr reached = when(greater(i[1], 0), add_logarithms(ways), certain_if(less(i[2], 2)));
      return Write{i, reached + load(emissions_, i), is_used(i)};
    });
  }

  // The chance of going on from there to the end.
  Value* backward() const {
    return b_.update(b_.fill(shape_, never_), shape_, [&](const Exprs& i, Value* so_far) {
      const Expr time = load(steps_, {i[0]}) - 1 - i[1];
      Exprs ways;
      for (int hop = 0; hop < 3; ++hop) {
        const Exprs next = {i[0], time + 1, i[2] + hop};
        ways.push_back(when(may_hop(i[0], i[2], hop), load(so_far, next) + load(emissions_, next), never_));
      }
      const Expr ends = certain_if(greater_equal(i[2], state_count(i[0]) - 2));
      return Write{{i[0], time, i[2]}, when(greater(i[1], 0), add_logarithms(ways), ends), is_used(i)};
    });
  }

 private:
  Expr state_count(const Expr& sequence) const { return 2 * text_.length(sequence) + 1; }
  Expr certain_if(const Expr& condition) const { return select(condition, zero(never_.dtype()), never_); }

  // A path may stay, move on by one state, or jump over a blank.
  Expr may_hop(const Expr& sequence, const Expr& from, int hop) const {
    const Expr is_label = equal(from % 2, 1);
    Expr allowed = boolean(true);
    if (hop == 0 && !merges_repeats_) allowed = ~is_label;
    if (hop == 2) allowed = is_label;
    if (hop == 2 && merges_repeats_) {
      allowed = allowed & not_equal(load(classes_, {sequence, from}), load(classes_, {sequence, from + 2}));
    }
    return when(greater_equal(from, 0) & less(from + hop, state_count(sequence)), allowed, boolean(false));
  }

  Builder& b_;
  const Transcripts& text_;
  Value* steps_;
  bool merges_repeats_;
  Expr never_;
  Shape shape_;
  Value *classes_, *emissions_;
};

// The blank is the last class, or in the second version of the op the first.
void import_ctc_loss(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 3);
  Value* logits = typed_input(ctx, 0, type_set(DType::F32, DType::F64));
  Value* lengths = ctx.input_of_rank(3, 1);
  const Expr batch = ctx.require_equal(logits->size(1), lengths->size(0), "the batch sizes of logits and lengths");
  const Expr classes = logits->size(2);
  ctx.require(greater(classes, 0) & greater(logits->size(0), 0) & greater(batch, 0), "the logits are empty");
  require_indices(ctx, lengths, logits->size(0) + 1);
  const bool is_v2 = ctx.node().op == "CTCLossV2";
  if (is_v2) require_indices(ctx, ctx.input(2), classes);
  const Transcripts text = read_transcripts(ctx, batch, is_v2 ? classes : classes - 1);

  ctx.require_all(
      {batch}, [&](const Exprs& i) { return greater(load(text.given_counts, i), 0); }, "a sequence has no labels");
  const auto length = [&](const Exprs& i) { return to_size(load(lengths, i)); };
  const auto fits = [&](const Exprs& i) { return less_equal(load(text.given_counts, i), length(i)); };
  if (!ctx.node().get("ignore_longer_outputs_than_inputs", false)) {
    ctx.require_all({batch}, fits, "a transcript has more labels than its sequence has steps");
  }
  Value* steps = b.compute({batch}, [&](const Exprs& i) { return select(fits(i), length(i), 0); });
  const Lattice lattice(b, log_softmax(b, logits), text, steps, is_v2 ? Expr(0) : classes - 1,
                        ctx.node().get("ctc_merge_repeated", true));
  Value* forward = lattice.forward();
  Value* backward = lattice.backward();
  const auto through = [&](const Exprs& i) { return load(forward, i) + load(backward, i); };

  // Every path starts in one of the first two states.
  const Expr never = log_zero(logits->dtype()), nothing = zero(logits->dtype());
  Value* totals = b.compute({batch}, [&](const Exprs& i) {
    return add_logarithms({through({i[0], 0, 0}), when(greater(lattice.shape()[2], 1), through({i[0], 0, 1}), never)});
  });
  ctx.set_output(0, b.compute({batch}, [&](const Exprs& i) {
    return select(greater(load(steps, i), 0), -load(totals, i), nothing);
  }));

  Value* odds = softmax(b, logits);
  Value* used_odds = b.compute(
      logits->shape(), [&](const Exprs& i) { return select(less(i[0], load(steps, {i[1]})), load(odds, i), nothing); });
  ctx.set_output(1, accumulate(b, Reducer::Sum, used_odds, lattice.shape(), [&](const Exprs& i) {
                   const Expr total = load(totals, {i[0]});
                   return Write{{i[1], i[0], lattice.class_at(i)},
                                -unary(ExprKind::Exp, through(i) - total),
                                lattice.is_used(i) & not_equal(total, never)};
                 }));
}

}  // namespace

void add_ctc_loss_ops(OpTable& table) {
  table.begin_family("Normalisation and losses");
  table.add({"CTCLoss", "CTCLossV2"}, import_ctc_loss, {.outputs = {"loss", "gradient"}});
}

}  // namespace ingot::tf
