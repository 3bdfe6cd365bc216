// A product is one sum over the inner size.
#include "compiler/tensor/product.h"

#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

Value* matmul(Checker& checker, Value* x, Value* y, bool transpose_x, bool transpose_y) {
  if (x->dtype() != y->dtype()) checker.fail("the factors differ in type");
  return cast_tensor(checker.builder(), x->dtype(), sum_products(checker, x, y, transpose_x, transpose_y));
}

Value* sum_products(Checker& checker, const Factor& first, const Factor& second, bool transpose_x, bool transpose_y) {
  Builder& b = checker.builder();
  Value* x = first.tensor;
  Value* y = second.tensor;
  require_min_rank(checker, x, 2);
  require_min_rank(checker, y, 2);
  const Expr depth =
      checker.require_equal(x->size(transpose_x ? -2 : -1), y->size(transpose_y ? -1 : -2), "inner sizes");
  const auto batch_of = [](Value* factor) { return axes_between(factor->shape(), 0, factor->rank() - 2); };
  const Shape batch = broadcast_shapes(checker, batch_of(x), batch_of(y));
  const Shape shape = join_axes({batch, {x->size(transpose_x ? -1 : -2), y->size(transpose_y ? -2 : -1)}});

  return b.compute(shape, [&](const Exprs& i) {
    const auto element = [&](const Factor& factor, bool transposed, const Expr& row, const Expr& column) {
      const Exprs matrix = broadcast_position(b, batch_of(factor.tensor), batch, i);
      return factor.widen(
          load(factor.tensor, join_axes({matrix, transposed ? Exprs{column, row} : Exprs{row, column}})));
    };
    const Exprs k = inner_indices({depth});
    return reduce(Reducer::Sum, k,
                  element(first, transpose_x, i[batch.size()], k[0]) * element(second, transpose_y, k[0], i.back()));
  });
}

}  // namespace ingot::tensor
