// Gives back the memory of the strings that a loop's iterations make.
#pragma once

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

class LoopStrings {
 public:
  // Emits what goes before the loop.
  LoopStrings(CallFrame& frame, const Op& loop);

  // Emits what begins an iteration, once the arguments are bound. `scalars` has each rank-0 argument's variable.
  void release(const std::vector<loop::Expr>& scalars);

 private:
  CallFrame& frame_;
  const Op& loop_;
  // Null if the loop makes no strings.
  loop::Expr mark_;
  // Null if it carries none, so that all can go.
  loop::Expr limit_;
};

}  // namespace ingot::lowering
