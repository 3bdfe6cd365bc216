// Edits of a shape or a position, which both have one item for each axis.
#pragma once

#include <initializer_list>

#include "compiler/ir/expr.h"

namespace ingot::ir {

Exprs with_axis(Exprs items, int axis, const Expr& replacement);
Exprs insert_axis(Exprs items, int axis, const Expr& item);
Exprs remove_axis(Exprs items, int axis);
// Items [first, last), and [first, end).
Exprs axes_between(const Exprs& items, int first, int last);
Exprs axes_from(const Exprs& items, int first);
Exprs join_axes(std::initializer_list<Exprs> parts);

}  // namespace ingot::ir
