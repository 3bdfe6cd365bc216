// TensorLists whose elements are TensorLists or Optionals. A loop keeps in them what its inner loops and branches
// computed, for its gradient. See Item::Kind::Bundle.
#pragma once

#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

Item push_onto_bundle(NodeContext& ctx, const Item& bundle, const Item& element);
Item pop_from_bundle(NodeContext& ctx, Item& bundle);

}  // namespace ingot::tf
