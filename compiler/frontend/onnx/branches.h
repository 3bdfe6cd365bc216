// The two branches of an If.
#pragma once

#include "compiler/frontend/onnx/op_context.h"

namespace ingot::onnx {

// The branches of this If give values that no one type can hold.
class RanksDiffer : public UserError {
 public:
  RanksDiffer(const UserError& error, const Node* if_node) : UserError(error), node(if_node) {}
  const Node* node;
};

// Imports each branch that can be taken, and passes its outputs through `rest`, still inside it. A branch that always
// fails becomes a check that it is not taken. Throws RanksDiffer.
Items import_branches(OpContext& ctx, Continuation rest);

}  // namespace ingot::onnx
