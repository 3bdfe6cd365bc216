// Calls of the kernels in runtime/kernels/suppression.h.
#include "compiler/tensor/suppression.h"

#include "compiler/tensor/elementwise.h"

namespace ingot::tensor {

using namespace ir;

namespace {

Selection suppress(Builder& b, std::string kernel, Value* geometry, Value* scores, const Expr& most,
                   const Thresholds& thresholds) {
  const Shape shape = {scores->size(0), minimum(most, scores->size(1))};
  const Expr is_hard = equal(thresholds.sigma, 0) | boolean(thresholds.is_soft_and_hard);
  Value* settings =
      b.pack(DType::F32, {select(is_hard, thresholds.overlap, -no_threshold()), thresholds.score, thresholds.sigma});
  const Values kept = b.call(std::move(kernel), {geometry, cast_tensor(b, DType::F32, scores), settings},
                             {{DType::I32, shape}, {DType::F32, shape}, {DType::I32, {shape[0]}}}, Effect::None);
  return {kept[0], kept[1], kept[2]};
}

}  // namespace

Selection suppress_boxes(Checker& checker, Value* boxes, Value* scores, const Expr& most,
                         const Thresholds& thresholds) {
  Builder& b = checker.builder();
  checker.require(less_equal(0, thresholds.overlap) & less_equal(thresholds.overlap, 1),
                  "iou_threshold must be in [0, 1]");
  checker.require(less_equal(0, thresholds.sigma), "soft_nms_sigma cannot be negative");
  Value* ordered = b.compute(boxes->shape(), [&](const Exprs& i) {
    const Expr one_corner = load(boxes, with_axis(i, 2, i[2] % 2)), other = load(boxes, with_axis(i, 2, i[2] % 2 + 2));
    return cast(DType::F32, select(less(i[2], 2), minimum(one_corner, other), maximum(one_corner, other)));
  });
  return suppress(b, "suppress_boxes", ordered, scores, most, thresholds);
}

Selection suppress_overlaps(Builder& b, Value* overlaps, Value* scores, const Expr& most,
                            const Thresholds& thresholds) {
  return suppress(b, "suppress_overlaps", overlaps, scores, most, thresholds);
}

}  // namespace ingot::tensor
