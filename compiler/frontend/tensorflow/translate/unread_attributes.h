// Refuses an attribute that nothing has read, since the answer might then be wrong. So an importer must read each of
// its attributes on every path, even where the value does not matter.
#pragma once

#include "compiler/frontend/tensorflow/translate/item.h"

namespace ingot::tf {

// After the node's import. The items are empty for an op that only routes values.
void refuse_unread_attributes(const FlatNode& node, const std::vector<Item>& inputs, const std::vector<Item>& outputs);

}  // namespace ingot::tf
