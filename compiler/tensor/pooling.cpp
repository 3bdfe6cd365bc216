// Each pool is one reduction over the taps of a window.
#include "compiler/tensor/pooling.h"

#include "compiler/tensor/elementwise.h"

namespace ingot::tensor {

using namespace ir;

Value* pool(Builder& b, Reducer reducer, Value* image, const Window& window) {
  return b.compute(window.output_shape(image->size(0), {image->size(-1)}), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    return reduce(reducer, tap, window.read(image, i, tap, i.back(), reducer_identity(reducer, image->dtype())));
  });
}

Expr taps_inside(const Window& window, const Exprs& position) {
  Expr count = 1;
  for (size_t n = 0; n < position.size(); ++n) {
    const WindowAxis& axis = window.axes[n];
    const Expr start = position[n] * axis.stride - axis.before;
    if (!axis.is_padded) {
      count = count * axis.taps;
    } else if (axis.dilation.is_one()) {
      count = count * (minimum(start + axis.taps, axis.input) - maximum(start, 0));
    } else {
      const Expr end = minimum(ceil_div(axis.input - start, axis.dilation), axis.taps);
      count = count * (end - maximum(ceil_div(-start, axis.dilation), 0));
    }
  }
  return count;
}

Value* average_pool(Builder& b, Value* image, const Window& window, const Window& counted) {
  const int channels = image->rank() - 1;
  Value* sums = pool(b, Reducer::Sum, cast_tensor(b, widened(image->dtype()), image), window);
  Value* weights = b.compute(axes_between(sums->shape(), 1, channels),
                             [&](const Exprs& i) { return 1 / cast(sums->dtype(), taps_inside(counted, i)); });
  return b.compute(sums->shape(), [&](const Exprs& i) {
    return cast(image->dtype(), load(sums, i) * load(weights, axes_between(i, 1, channels)));
  });
}

Value* places_of_maxima(Builder& b, Value* image, const Window& window, Value* maxima,
                        FunctionRef<Expr(const Exprs&)> place) {
  return b.compute(maxima->shape(), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Exprs source = window.source(i, tap, i.back());
    const Expr element = load(image, source);
    const Expr wins = equal(element, load(maxima, i)) | not_equal(element, element);
    return reduce(Reducer::Min, tap,
                  select(when(window.is_inside(source), wins, boolean(false)), place(source), INT64_MAX));
  });
}

}  // namespace ingot::tensor
