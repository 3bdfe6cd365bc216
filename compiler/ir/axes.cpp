#include "compiler/ir/axes.h"

namespace ingot::ir {

Exprs with_axis(Exprs items, int axis, const Expr& replacement) {
  items[axis] = replacement;
  return items;
}

Exprs insert_axis(Exprs items, int axis, const Expr& item) {
  items.insert(items.begin() + axis, item);
  return items;
}

Exprs remove_axis(Exprs items, int axis) {
  items.erase(items.begin() + axis);
  return items;
}

Exprs axes_between(const Exprs& items, int first, int last) { return {items.begin() + first, items.begin() + last}; }

Exprs axes_from(const Exprs& items, int first) { return {items.begin() + first, items.end()}; }

Exprs join_axes(std::initializer_list<Exprs> parts) {
  Exprs joined;
  for (const Exprs& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

}  // namespace ingot::ir
