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

}  // namespace ingot::passes
