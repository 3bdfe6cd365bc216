// Sizes that are too involved to be written out.
//
// Where free sizes broadcast, each layer of a network builds on the sizes that the layer before it gave, so their
// expressions would double from layer to layer. The builder computes such a size once, into a scalar: a named size.
#pragma once

#include "compiler/ir/program.h"

namespace ingot::ir {

// Whether the size deserves a name.
bool is_involved(const Expr& size);
bool is_named_size(const Value* value);
// The expression that a named size stands for. Any other size is returned as it is.
Expr spelled_out(const Expr& size);

// Whether they are known when a call begins.
bool follows_from_input_sizes(const Exprs& sizes);
// Whether the op defines a named size that is. The builder puts such an op outside all loops and branches.
bool names_an_input_size(const Op& op);
// Whether the op is an If that the sizes of the inputs decide, as between the versions of a function.
bool branches_on_input_sizes(const Op& op);

}  // namespace ingot::ir
