// The gradient of a list is a list, in which an unwritten element stands for zeros. Likewise for an Optional.
#pragma once

#include "compiler/frontend/tensorflow/ops/lists.h"

namespace ingot::tf {

Item zeros_like_list(NodeContext& ctx, const Item& list);
// As long as `list`, with nothing written and nothing declared.
Item blank_like(NodeContext& ctx, const Item& list);
Item add_to_element(NodeContext& ctx, const Item& list, const ir::Expr& position, ir::Value* amount);
Item add_rows(NodeContext& ctx, const Item& list, const Positions& positions, ir::Value* rows);
Item add_lists(NodeContext& ctx, const Item& first, const Item& second);
// Writes zeros for the unwritten elements: counts[n] rows, of the shape that `shape` or the list gives.
Item with_row_counts(NodeContext& ctx, const Item& list, ir::Value* counts, const DeclaredShape& shape);

// These import ZerosLike and AddN and return true, unless the operands are tensors.
bool import_zeros_like_variant(OpContext& ctx);
bool import_add_variants(OpContext& ctx);

}  // namespace ingot::tf
