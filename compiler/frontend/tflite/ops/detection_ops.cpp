// Non-maximum suppression, alone and as the last step of an SSD detector.
#include <cmath>

#include "compiler/frontend/tflite/custom_options.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/slices.h"
#include "compiler/tensor/suppression.h"

namespace ingot::tflite {

using namespace ir;

namespace {

// The results are padded with zeros. The second version adds soft suppression, and gives the scores.
void suppress(OpContext& ctx, bool is_soft) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 2, kF32);
  const Expr count = ctx.input_of_rank(1, 1)->size(0), most = require_size(ctx, ctx.input_int(2), "max_output_size");
  require_same_shape(ctx, given[0]->shape(), {count, 4}, "the boxes and four numbers a score");
  // An overlap equal to the threshold suppresses.
  Thresholds thresholds{scalar_input(ctx, 3, kF32) * std::nextafter(1.0f, 0.0f), scalar_input(ctx, 4, kF32)};
  if (is_soft) thresholds.sigma = scalar_input(ctx, 5, kF32);
  thresholds.is_soft_and_hard = true;
  const Selection kept =
      suppress_boxes(ctx, b.reshape(given[0], {1, count, 4}), b.reshape(given[1], {1, count}), most, thresholds);
  const auto padded = [&](Value* row) { return b.resize(flatten(b, row), most); };
  Values outputs = {padded(kept.boxes), b.reshape(kept.counts, {})};
  if (is_soft) outputs.insert(outputs.begin() + 1, padded(kept.scores));
  ctx.set_outputs(outputs);
}

// Decodes boxes against their anchors, suppresses those that overlap, and gives the best with their classes.
class PostProcess {
 public:
  explicit PostProcess(OpContext& ctx) : ctx_(ctx), b_(ctx.builder()), options_(ctx) {
    const Shape encodings = ctx.input_of_rank(0, 3)->shape(), predictions = ctx.input_of_rank(1, 3)->shape();
    count_ = ctx.require_equal(encodings[1], predictions[1], "the numbers of boxes and of predictions");
    require_same_shape(ctx, ctx.input_shape(2), {count_, 4}, "the anchors and four numbers a box");
    ctx.require(equal(encodings[0], 1) & equal(predictions[0], 1) & greater_equal(encodings[2], 4),
                "it takes one image, with at least four numbers a box");
    classes_ = options_.integer("num_classes", 1, kMaxSize);
    most_ = options_.integer("max_detections", 0, kMaxSize);
    const Expr background = predictions[2] - classes_;
    ctx.require(in_range(background, 2), "{} scores a box do not suit {} classes", {predictions[2], classes_});
    scores_ = slice_axis(b_, b_.reshape(real_input(ctx, 1), {count_, predictions[2]}), 1, background, classes_);
    boxes_ = decode();
    // A score equal to the threshold passes.
    const float least = std::nextafter(static_cast<float>(options_.real("nms_score_threshold")), -INFINITY);
    thresholds_ = {real(DType::F32, options_.real("nms_iou_threshold")), real(DType::F32, least)};
  }

  void run() {
    const int64_t per_box = options_.integer("max_classes_per_detection", 1, kMaxSize);
    slots_ = require_size(ctx_, most_ * per_box, "the number of detections");
    options_.integer("use_regular_nms", 0, 1, 0) ? suppress_each_class() : suppress_by_best_class(per_box);
  }

 private:
  // A box is coded as its centre's offset from the anchor's, and the logarithm of its size over the anchor's.
  Value* decode() {
    Value* encodings = real_input(ctx_, 0);
    Value* anchors = real_input(ctx_, 2);
    const auto scales = [&](const char* y, const char* x) {
      return b_.constant(Array::from_doubles(DType::F32, {2}, {options_.real(y), options_.real(x)}));
    };
    Value* offset_scales = scales("y_scale", "x_scale");
    Value* size_scales = scales("h_scale", "w_scale");
    Value* corners = b_.compute({count_, 2, 2}, [&](const Exprs& i) {
      const Expr &box = i[0], &axis = i[2];
      const Expr anchor_size = load(anchors, {box, axis + 2});
      const Expr centre =
          load(encodings, {0, box, axis}) / load(offset_scales, {axis}) * anchor_size + load(anchors, {box, axis});
      const Expr half =
          0.5 * unary(ExprKind::Exp, load(encodings, {0, box, axis + 2}) / load(size_scales, {axis})) * anchor_size;
      return select(equal(i[1], 0), centre - half, centre + half);
    });
    return b_.reshape(corners, {1, count_, 4});
  }

  struct Detection {
    Expr is_there, box, label, score;
  };

  void set_outputs(const Expr& found, FunctionRef<Detection(const Expr& slot)> detection) {
    const auto output = [&](const Shape& shape, FunctionRef<Expr(const Detection&, const Exprs&)> element) {
      return b_.compute(shape, [&](const Exprs& i) {
        const Detection one = detection(i[1]);
        return when(one.is_there, element(one, i), zero(DType::F32));
      });
    };
    ctx_.set_outputs(
        {output({1, slots_, 4}, [&](const Detection& one, const Exprs& i) { return load(boxes_, {0, one.box, i[2]}); }),
         output({1, slots_}, [](const Detection& one, const Exprs&) { return cast(DType::F32, one.label); }),
         output({1, slots_}, [](const Detection& one, const Exprs&) { return one.score; }),
         b_.fill({1}, cast(DType::F32, found))});
  }

  // A box competes with the score of its best class, and is listed once for each of its `per_box` best.
  void suppress_by_best_class(int64_t per_box) {
    Value* best = b_.reshape(reduce_axis(b_, Reducer::Max, scores_, 1), {1, count_});
    const Selection kept = suppress_boxes(ctx_, boxes_, best, most_, thresholds_);
    Value* rows = take_rows(b_, scores_, flatten(b_, kept.boxes));
    const int64_t listed = std::min(per_box, classes_);
    Value* labels = top_k_positions(b_, rows, listed);
    const Expr found = b_.uniform(to_size(load(kept.counts, {0})));
    set_outputs(found, [&](const Expr& slot) {
      const Expr place = slot / per_box, label = load(labels, {place, slot % per_box});
      return Detection{less(place, found) & less(slot % per_box, listed), load(kept.boxes, {0, place}), label,
                       load(rows, {place, label})};
    });
  }

  // Boxes compete within each class, and what is left of all classes is ranked together.
  void suppress_each_class() {
    const int64_t per_class = options_.integer("detections_per_class", 1, kMaxSize, 100);
    const Selection kept = suppress_boxes(ctx_, boxes_, transpose(b_, scores_, {1, 0}), per_class, thresholds_);
    const Expr places = kept.scores->size(1);
    Value* marked = b_.compute(kept.scores->shape(), [&](const Exprs& i) {
      return select(less(i[1], to_size(load(kept.counts, {i[0]}))), load(kept.scores, i), no_threshold());
    });
    Value* ranking = top_k_positions(b_, b_.reshape(marked, {1, places * classes_}), minimum(places * classes_, most_));
    const Expr found = b_.uniform(minimum(to_size(load(reduce_axis(b_, Reducer::Sum, kept.counts, 0))), most_));
    set_outputs(found, [&](const Expr& slot) {
      const Exprs at = unflatten_index(to_size(load(ranking, {0, slot})), kept.scores->shape());
      return Detection{less(slot, found), load(kept.boxes, at), at[0], load(kept.scores, at)};
    });
  }

  OpContext& ctx_;
  Builder& b_;
  CustomOptions options_;
  Expr count_, slots_;
  int64_t classes_, most_;
  // [count, classes], without the background, and [1, count, 4].
  Value *scores_, *boxes_;
  Thresholds thresholds_;
};

}  // namespace

void add_detection_ops(OpTable& table) {
  table.begin_family("Images");
  table.add("NON_MAX_SUPPRESSION_V4", [](OpContext& ctx) { suppress(ctx, false); });
  table.add("NON_MAX_SUPPRESSION_V5", [](OpContext& ctx) { suppress(ctx, true); });
  table.add(
      "TFLite_Detection_PostProcess", [](OpContext& ctx) { PostProcess(ctx).run(); },
      "The places after the last detection hold zeros.");
}

}  // namespace ingot::tflite
