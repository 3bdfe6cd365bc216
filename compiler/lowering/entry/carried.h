// The variables that carry a loop's state or a branch's results: each scalar, and each size that a tensor owns.
#pragma once

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

class Carried {
 public:
  // Declares them for a While or an If.
  Carried(CallFrame& frame, const Op& op);

  // From here on they stand for these: the op's arguments or its results.
  void bind(const Values& values);
  void assign(const Values& yields);
  // Null for each tensor.
  std::vector<loop::Expr> scalars() const;

 private:
  std::vector<loop::Expr> contents(const Value* target, Value* source);

  CallFrame& frame_;
  const Op& op_;
  // For each result.
  std::vector<std::vector<loop::Expr>> variables_;
};

}  // namespace ingot::lowering
