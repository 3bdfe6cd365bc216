// The steps of an entry point, as the report shows them and --profile times them.
#pragma once

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

class StepLog {
 public:
  StepLog(CallFrame& frame, const Liveness& liveness, int64_t first_timer)
      : frame_(frame), liveness_(liveness), first_timer_(first_timer) {}

  loop::Step& add(const Op& op, loop::Step::Kind kind);
  // Adds a step that does work, which `emit` emits.
  void timed(const Op& op, loop::Step::Kind kind, const Expr& work, FunctionRef<void(loop::Step&)> emit);
  // The steps that `body` adds are inside the last one.
  void nested(FunctionRef<void()> body);

  const std::vector<loop::Step>& steps() const { return steps_; }
  // As Liveness numbers them.
  const std::vector<int>& positions() const { return positions_; }

 private:
  CallFrame& frame_;
  const Liveness& liveness_;
  int64_t first_timer_;
  int depth_ = 0;
  std::vector<loop::Step> steps_;
  std::vector<int> positions_;
};

}  // namespace ingot::lowering
