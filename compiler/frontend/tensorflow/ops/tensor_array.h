// A TensorArray's handle names the node that made it. That node's cells hold the array's list and, if an element may be
// written or read twice, a byte of flags for each element.
//
// An array of gradients belongs to a forward array, whose length and element shapes it has. Writes to it add up. It is
// made together with that array, since the ops that ask for it may be inside a loop.
#pragma once

#include "compiler/frontend/tensorflow/ops/lists.h"

namespace ingot::tf {

enum ElementFlag : uint8_t { kWritten = 1, kCleared = 2 };

class TensorArray {
 public:
  TensorArray(NodeContext& ctx, int maker);
  // That of input 0.
  explicit TensorArray(NodeContext& ctx);

  void create(Item list);
  bool holds_gradients() const { return parent_ >= 0 && !is_popped_; }
  Positions all() { return {length_of(list())}; }

  Item list();
  // For an op that reads many elements: unwritten gradients have their shapes.
  Item whole_list();
  DeclaredShape unwritten_shape(const ir::Expr& position);
  // The list, grown to `length` if the array may grow. `length` is called only then.
  Item with_room(FunctionRef<ir::Expr()> length);
  // Passes the flow value on.
  void finish_write(Item list);

  // The positions must be in range.
  void mark(const ir::Expr& position, ElementFlag flag);
  void mark(const Positions& positions, ElementFlag flag);

 private:
  Item forward_list() const { return TensorArray(ctx_, parent_).list(); }
  bool is_tracked(ElementFlag flag) const { return flag == kWritten ? use_.may_write_twice : use_.may_read_twice; }
  bool has_flags() const { return is_tracked(kWritten) || is_tracked(kCleared); }
  ir::Value* flags() const { return cells_.get({maker_, kFlagsPort}).value; }
  void set_flags(ir::Value* flags) { cells_.set({maker_, kFlagsPort}, Item::tensor(flags)); }
  ir::Value* marked(ir::Value* flags, const ir::Expr& position, ElementFlag flag);

  NodeContext& ctx_;
  Cells& cells_;
  int maker_;
  // See ResourceUses::parent_arrays. -1 for an ordinary array.
  int parent_ = -1;
  bool is_popped_ = false;
  bool may_grow_ = false;
  ArrayUse use_;
};

ir::Expr array_length(NodeContext& ctx, const Item& handle);
// The handle that this node pops from a Stack. It serves only to get the array's gradients.
Item popped_array(NodeContext& ctx, const ir::Expr& length);

}  // namespace ingot::tf
