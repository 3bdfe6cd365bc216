// Non-maximum suppression in all its versions.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/suppression.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr float_input(OpContext& ctx, int index) {
  ctx.input_of_rank(index, 0);
  return cast(DType::F32, scalar_input(ctx, index, kFloats));
}

Expr count_input(OpContext& ctx, int index, std::string_view what) {
  ctx.input_of_rank(index, 0);
  return require_size(ctx, ctx.input_int(index), what);
}

// The kept part of a selection's only row, or that padded to `padded_size`.
Value* only_row(Builder& b, Value* rows, const Selection& selection, const Expr& padded_size = {}) {
  const Expr size = padded_size ? padded_size : counted_size(b, load(selection.counts, {0}), rows->size(1));
  return b.compute({size}, [&](const Exprs& i) {
    const Expr element = load(rows, {0, i[0]});
    return padded_size ? when(less(i[0], rows->size(1)), element, zero(rows->dtype())) : element;
  });
}

// Each version adds an input or an output to the one before.
ImportOp suppression(int version) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Values given = typed_inputs(ctx, 0, 2, kFloats);
    const Expr count = ctx.input_of_rank(1, 1)->size(0);
    require_same_shape(ctx, given[0]->shape(), {count, 4}, "the boxes and four numbers a score");
    const Expr most = count_input(ctx, 2, "max_output_size");
    Thresholds thresholds{version >= 2 ? float_input(ctx, 3)
                                       : real(DType::F32, ctx.node().get<double>("iou_threshold", 0.5))};
    if (version >= 3) thresholds.score = float_input(ctx, 4);
    if (version >= 5) thresholds.sigma = float_input(ctx, 5);
    Value* boxes = b.reshape(given[0], {1, count, 4});
    const Selection selection = suppress_boxes(ctx, boxes, b.reshape(given[1], {1, count}), most, thresholds);

    const Expr padded_size = ctx.node().get<bool>("pad_to_max_output_size", false) ? most : Expr();
    Values outputs = {only_row(b, selection.boxes, selection, padded_size)};
    if (version >= 5) {
      outputs.push_back(cast_tensor(b, given[1]->dtype(), only_row(b, selection.scores, selection, padded_size)));
    }
    if (version >= 4) outputs.push_back(b.reshape(selection.counts, {}));
    ctx.set_outputs(outputs);
  };
}

void import_suppression_with_overlaps(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 2, type_set(DType::F32));
  const Expr count = ctx.input_of_rank(1, 1)->size(0);
  require_same_shape(ctx, given[0]->shape(), {count, count}, "the overlaps and all pairs of scores");
  const Expr most = count_input(ctx, 2, "max_output_size");
  const Thresholds thresholds{float_input(ctx, 3), float_input(ctx, 4)};
  const Selection selection = suppress_overlaps(b, given[0], b.reshape(given[1], {1, count}), most, thresholds);
  ctx.set_output(0, only_row(b, selection.boxes, selection));
}

// Suppresses within each class of each image, then ranks what is left of an image's classes together.
void import_combined_suppression(OpContext& ctx) {
  Builder& b = ctx.builder();
  typed_inputs(ctx, 0, 2, type_set(DType::F32));
  Value* boxes = ctx.input_of_rank(0, 4);
  Value* scores = ctx.input_of_rank(1, 3);
  const Expr images = scores->size(0), count = scores->size(1), classes = scores->size(2), groups = boxes->size(2);
  require_same_shape(ctx, boxes->shape(), {images, count, groups, 4}, "the boxes and the scores");
  ctx.require(equal(groups, 1) | equal(groups, classes), "there are {} sets of boxes for {} classes",
              {groups, classes});
  const Expr per_class = count_input(ctx, 2, "max_output_size_per_class");
  Expr total = count_input(ctx, 3, "max_total_size");
  ctx.require(greater(per_class, 0) & greater(total, 0), "the limits must be positive, not {} and {}",
              {per_class, total});
  if (ctx.node().get<bool>("pad_per_class", false)) total = minimum(total, per_class * classes);
  const Thresholds thresholds{float_input(ctx, 4), float_input(ctx, 5)};

  Value* by_group = b.reshape(transpose(b, boxes, {0, 2, 1, 3}), {images * groups, count, 4});
  Value* by_class = b.reshape(transpose(b, scores, {0, 2, 1}), {images * classes, count});
  const Selection selection = suppress_boxes(ctx, by_group, by_class, per_class, thresholds);
  const Expr slots = selection.scores->size(1);
  Value* ranked = b.compute(selection.scores->shape(), [&](const Exprs& i) {
    return select(less(i[1], to_size(load(selection.counts, {i[0]}))), load(selection.scores, i), no_threshold());
  });
  ranked = b.reshape(ranked, {images, classes * slots});
  Value* best = top_k_positions(b, ranked, minimum(total, classes * slots));
  Value* found = reduce_axis(b, Reducer::Sum, b.reshape(selection.counts, {images, classes}), 1);
  Value* valid = map_elements(b, found, [&](const Expr& number) { return minimum(number, cast(DType::I32, total)); });

  const auto output = [&](const Shape& shape, FunctionRef<Expr(const Exprs&, const Expr& place)> element) {
    return b.compute(shape, [&](const Exprs& i) {
      return when(less(i[1], to_size(load(valid, {i[0]}))), element(i, to_size(load(best, {i[0], i[1]}))),
                  zero(DType::F32));
    });
  };
  ctx.set_output(0, output({images, total, 4}, [&](const Exprs& i, const Expr& place) {
                   const Expr box = load(selection.boxes, {i[0] * classes + place / slots, place % slots});
                   const Expr side = load(boxes, {i[0], box, place / slots % groups, i[2]});
                   return ctx.node().get<bool>("clip_boxes", true) ? clamp(side, 0, 1) : side;
                 }));
  ctx.set_output(
      1, output({images, total}, [&](const Exprs& i, const Expr& place) { return load(ranked, {i[0], place}); }));
  ctx.set_output(
      2, output({images, total}, [&](const Exprs&, const Expr& place) { return cast(DType::F32, place / slots); }));
  ctx.set_output(3, valid);
}

}  // namespace

void add_suppression_ops(OpTable& table) {
  table.begin_family("Images");
  table.add({"NonMaxSuppression"}, suppression(1));
  table.add({"NonMaxSuppressionV2"}, suppression(2));
  table.add({"NonMaxSuppressionV3"}, suppression(3));
  table.add({"NonMaxSuppressionV4"}, suppression(4), {.outputs = {"selected_indices", "valid_outputs"}});
  table.add({"NonMaxSuppressionV5"}, suppression(5),
            {.outputs = {"selected_indices", "selected_scores", "valid_outputs"}});
  table.add({"NonMaxSuppressionWithOverlaps"}, import_suppression_with_overlaps);
  table.add({"CombinedNonMaxSuppression"}, import_combined_suppression,
            {.limits = "The order of equal scores, which TensorFlow leaves open, is by class and then by box.",
             .outputs = {"nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"}});
}

}  // namespace ingot::tf
