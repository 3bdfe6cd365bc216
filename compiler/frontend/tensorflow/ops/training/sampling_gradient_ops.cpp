// The gradients of ops that slice, pad, resize and crop.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/adjoint.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_strided_slice_gradient(OpContext& ctx) {
  ctx.input_of_rank(0, 1);
  Value* dy = typed_input(ctx, 4, kNumbers | kBools);
  Value* zeros = ctx.builder().fill(ctx.input_sizes(0), zero(dy->dtype()));
  ctx.set_output(0, ctx.import_as("TensorStridedSliceUpdate", {zeros, ctx.input(1), ctx.input(2), ctx.input(3), dy}));
}

// Sets the output to the gradient of input 0 of `forward`, which also takes `others`.
void import_adjoint(OpContext& ctx, std::string_view forward, const Type& input, Values others) {
  Value* dy = typed_input(ctx, 0, kNumbers);
  ctx.set_output(0, apply_adjoint(ctx, input, dy, [&](Value* x) {
                   others.insert(others.begin(), x);
                   return ctx.import_as(forward, others);
                 }));
}

void import_mirror_pad_gradient(OpContext& ctx) {
  Shape shape = ctx.input_shape(0);
  require_same_shape(ctx, ctx.input_shape(1), {shape.size(), 2}, "the paddings and a pair an axis");
  const Exprs paddings = ctx.input_ints(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = require_size(ctx, shape[axis] - paddings[2 * axis] - paddings[2 * axis + 1], "an unpadded size");
  }
  import_adjoint(ctx, "MirrorPad", {ctx.input(0)->dtype(), shape}, {ctx.input(1)});
}

// The height and width of the gradient, as the forward op takes them.
Value* resized_size(OpContext& ctx) {
  return ctx.builder().pack(DType::I32, axes_between(ctx.input_of_rank(0, 4)->shape(), 1, 3));
}

// Input 1 is the original image, and any further inputs are the forward op's too.
ImportOp resize_gradient(const std::string& forward) {
  return [=](OpContext& ctx) {
    Values others = ctx.inputs(2, ctx.input_count() - 2);
    others.insert(others.begin(), resized_size(ctx));
    import_adjoint(ctx, forward, {typed_input(ctx, 1, kFloats)->dtype(), ctx.input_shape(1)}, others);
  };
}

void import_nearest_gradient(OpContext& ctx) {
  Value* dy = ctx.input_of_rank(0, 4);
  require_same_shape(ctx, ctx.input_shape(1), {2}, "the original size and a pair");
  const Shape shape = join_axes({{dy->size(0)}, ctx.input_sizes(1), {dy->size(3)}});
  import_adjoint(ctx, "ResizeNearestNeighbor", {dy->dtype(), shape}, {resized_size(ctx)});
}

void import_crop_image_gradient(OpContext& ctx) {
  import_adjoint(ctx, "CropAndResize", {ctx.dtype_attr("T"), ctx.input_sizes(3)},
                 {ctx.input(1), ctx.input(2), resized_size(ctx)});
}

// The image's slope at each sampled point, times how far that point moves with each side of the box.
void import_crop_boxes_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.choice_attr("method", {"bilinear"});
  typed_input(ctx, 0, type_set(DType::F32));
  typed_input(ctx, 1, kReals);
  Value *dy = ctx.input_of_rank(0, 4), *image = ctx.input_of_rank(1, 4), *owners = ctx.input_of_rank(3, 1);
  Value* boxes = typed_input(ctx, 2, type_set(DType::F32));
  ctx.require_equal(dy->size(0), owners->size(0), "the numbers of gradients and boxes");
  ctx.require_equal(dy->size(3), image->size(3), "the channels of gradient and image");
  require_same_shape(ctx, boxes->shape(), {owners->size(0), 4}, "the boxes and four numbers a box");
  require_indices(ctx, owners, image->size(0));

  const auto as_float = [](const Expr& x) { return cast(DType::F32, x); };
  const auto last_pixel = [&](int axis) { return as_float(image->size(axis) - 1); };
  const auto is_single = [&](int axis) { return equal(dy->size(axis), 1); };
  const auto points_along = [&](int axis) {
    return b.compute({dy->size(0), dy->size(axis)}, [&](const Exprs& i) {
      const Expr from = load(boxes, {i[0], axis - 1}), to = load(boxes, {i[0], axis + 1});
      const Expr step = (to - from) * (last_pixel(axis) / as_float(dy->size(axis) - 1));
      return select(is_single(axis), rounded_product((from + to) * 0.5, last_pixel(axis)),
                    rounded_product(from, last_pixel(axis)) + rounded_product(as_float(i[1]), step));
    });
  };
  const Values points = {points_along(1), points_along(2)};

  ctx.set_output(0, b.compute(boxes->shape(), [&](const Exprs& i) {
    const Exprs k = inner_indices(b.resolve(axes_from(dy->shape(), 1)));
    const Expr y = load(points[0], {i[0], k[0]}), x = load(points[1], {i[0], k[1]});
    const auto pixel = [&](const Expr& row, const Expr& column) {
      return as_float(load(image, {load(owners, {i[0]}), cast(DType::I64, row), cast(DType::I64, column), k[2]}));
    };
    const Expr top_left = pixel(round_down(y), round_down(x)), top_right = pixel(round_down(y), round_up(x));
    const Expr bottom_left = pixel(round_up(y), round_down(x)), bottom_right = pixel(round_up(y), round_up(x));
    const Expr down = y - round_down(y), across = x - round_down(x);
    const auto movement = [&](int axis) {
      const Expr share =
          select(is_single(axis), real(DType::F32, 0.5), as_float(k[axis - 1]) / as_float(dy->size(axis) - 1));
      return select(less(i[1], 2), 1 - share, share) * last_pixel(axis);
    };
    const Expr vertical = ((1 - across) * (bottom_left - top_left) + across * (bottom_right - top_right)) * movement(1);
    const Expr horizontal = ((1 - down) * (top_right - top_left) + down * (bottom_right - bottom_left)) * movement(2);
    const Expr is_inside =
        less_equal(0, y) & less_equal(y, last_pixel(1)) & less_equal(0, x) & less_equal(x, last_pixel(2));
    const Expr term = select(equal(i[1] % 2, 0), vertical, horizontal) * load(dy, insert_axis(k, 0, i[0]));
    return reduce(Reducer::Sum, k, when(is_inside, term, zero(DType::F32)));
  }));
}

}  // namespace

void add_sampling_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  table.add({"StridedSliceGrad"}, import_strided_slice_gradient);
  table.add({"MirrorPadGrad"}, import_mirror_pad_gradient);
  for (const std::string forward : {"ResizeBilinear", "ResizeBicubic", "ScaleAndTranslate"}) {
    table.add({forward + "Grad"}, resize_gradient(forward));
  }
  table.add({"ResizeNearestNeighborGrad"}, import_nearest_gradient);
  table.add({"CropAndResizeGradImage"}, import_crop_image_gradient);
  table.add({"CropAndResizeGradBoxes"}, import_crop_boxes_gradient);
}

}  // namespace ingot::tf
