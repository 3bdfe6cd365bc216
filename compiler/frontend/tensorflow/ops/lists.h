// What TensorArrays, TensorLists and Stacks share: checked operations on an IR list and its declared element shape.
//
// A list whose element shape is only partly declared starts "blank", with no element type, and takes exact sizes from
// its first element. Giving it unknown sizes at the start would force the slow layout for elements of different sizes.
#pragma once

#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

DeclaredShape declared_by_attr(NodeContext& ctx, std::string_view name);
DeclaredShape declared_by_sizes(NodeContext& ctx, const PartialShape& sizes);
// A vector with -1 for each unknown size, or the scalar -1 for an unknown rank. A size that is computed at run
// time stays as it is, although it may be -1.
DeclaredShape declared_by_input(NodeContext& ctx, int index);
// All that is known of the elements' shape, from the list and from `more`. Fails where they disagree.
DeclaredShape element_shape(NodeContext& ctx, const Item& list, const DeclaredShape& more = {});

inline const ir::Expr& length_of(const Item& list) { return list.value->size(0); }

inline bool is_blank(const Item& list) { return list.value->type.kind == ir::TypeKind::BlankList; }
// Whether its elements may differ in shape.
bool is_ragged(const Item& list);
// The list after a change other than a push or a pop.
Item with_value(Item list, ir::Value* value);

// A vector of list positions.
struct Positions {
  ir::Expr count;
  // Null for 0, 1, 2 and so on.
  ir::Value* indices = nullptr;

  ir::Expr at(const ir::Expr& n) const { return indices ? ir::to_size(ir::load(indices, {n})) : n; }
};
Positions positions_input(NodeContext& ctx, int index);
// One more than the greatest, or 0.
ir::Expr end_of(NodeContext& ctx, const Positions& positions);

// Calls `step` for each n in [0, count), in an IR loop that carries `initial`.
ir::Values repeat(ir::Builder& b, const ir::Expr& count, const ir::Values& initial,
                  FunctionRef<ir::Values(const ir::Expr& n, const ir::Values& so_far)> step);

void require_position(NodeContext& ctx, const Item& list, const ir::Expr& position);
void require_element_type(NodeContext& ctx, const Item& list, DType dtype);

Item new_list(NodeContext& ctx, DType dtype, const ir::Expr& length, const DeclaredShape& declared);
// An empty list, to be pushed onto.
Item new_stack(NodeContext& ctx, DType dtype, const DeclaredShape& declared);
Item resized(NodeContext& ctx, Item list, const ir::Expr& length);
ir::Value* get_element(NodeContext& ctx, const Item& list, const ir::Expr& position, const DeclaredShape& shape);
Item set_element(NodeContext& ctx, Item list, const ir::Expr& position, ir::Value* element);
// Fails past the list's limit.
Item push_element(NodeContext& ctx, const Item& list, ir::Value* element);
ir::Value* pop_element(NodeContext& ctx, Item& list, const DeclaredShape& shape);
ir::Value* gather_elements(NodeContext& ctx, const Item& list, const Positions& positions, const DeclaredShape& shape);
Item scatter_rows(NodeContext& ctx, Item list, const Positions& positions, ir::Value* rows);
// Element n becomes the next lengths[n] rows. The list must be as long as `lengths`.
Item split_rows(NodeContext& ctx, Item list, ir::Value* rows, ir::Value* lengths);
// The elements joined along their first axis, and the i64 number of rows of each. `row_shape` leaves that axis out.
ir::Values concat_elements(NodeContext& ctx, const Item& list, const DeclaredShape& row_shape);

}  // namespace ingot::tf
