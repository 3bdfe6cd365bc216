// The kernels transform the rows of a matrix.
#include "compiler/tensor/fourier.h"

#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/text.h"

namespace ingot::tensor {

using namespace ir;

Value* map_as_matrix(Builder& b, Value* x, FunctionRef<Value*(Value* matrix)> transform) {
  const Shape batch = axes_between(x->shape(), 0, x->rank() - 1);
  Value* rows = transform(b.reshape(x, {product(batch), x->size(-1)}));
  return b.reshape(rows, join_axes({batch, {rows->size(1)}}));
}

Values with_plan(Builder& b, Values operands, const Expr& length, bool is_real, DType precision) {
  const Values plan = b.call("fft_plan", {b.scalar(length), ints_constant(b, {is_real})},
                             {{DType::I32, {Expr()}}, {precision, {Expr(), 2}}}, Effect::None);
  operands.insert(operands.end(), plan.begin(), plan.end());
  return operands;
}

Value* transform_complex(Builder& b, Value* x, int first, int last, bool inverse) {
  for (int axis = first; axis < last; ++axis) {
    Ints swap;
    for (int n = 0; n < x->rank(); ++n) swap.push_back(n);
    std::swap(swap[axis], swap.back());
    const auto transform = [&](Value* matrix) {
      const Values operands = with_plan(b, {matrix, ints_constant(b, {inverse})}, matrix->size(1), false);
      return map_with_kernel(b, "fft_complex", operands, DType::C64);
    };
    x = transpose(b, map_as_matrix(b, transpose(b, x, swap), transform), swap);
  }
  return x;
}

Value* transform_real(Builder& b, Value* x) {
  const Expr length = b.resolve(x->size(-1));
  return map_as_matrix(b, x, [&](Value* matrix) {
    return b.call("fft_real", with_plan(b, {matrix}, length, true), {{DType::C64, {matrix->size(0), length / 2 + 1}}},
                  Effect::None)[0];
  });
}

Value* transform_real_inverse(Builder& b, Value* bins, const Expr& length) {
  return map_as_matrix(b, bins, [&](Value* matrix) {
    return b.call("fft_real_inverse", with_plan(b, {matrix}, length, true), {{DType::F32, {matrix->size(0), length}}},
                  Effect::None)[0];
  });
}

}  // namespace ingot::tensor
