#include "compiler/passes/tabulate.h"

#include <algorithm>

#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

Expr tabulate(Builder& builder, const Expr& operand, Exprs axes) {
  std::erase_if(axes, [&](const Expr& axis) { return axis.is_constant() || !uses_axis(operand, axis); });
  Shape shape;
  for (const Expr& axis : axes) shape.push_back(axis.arg(0));
  Value* table = builder.compute(shape, [&](const Exprs& position) {
    return transform(operand, [&](const Expr& expr, auto) {
      const auto found = std::find(axes.begin(), axes.end(), expr);
      return found == axes.end() ? Expr() : position[found - axes.begin()];
    });
  });
  return load(table, axes);
}

// As integers the sizes compare in one step, with NaN above infinity.
Expr largest_size(Builder& builder, Value* tensor) {
  const Exprs k = inner_indices(tensor->shape());
  const Expr bits = reduce(Reducer::Max, k, bitcast(DType::I32, load(tensor, k)) & INT32_MAX);
  return load(builder.scalar(bitcast(DType::F32, maximum(bits, 0))));
}

}  // namespace ingot::passes
