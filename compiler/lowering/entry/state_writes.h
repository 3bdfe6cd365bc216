// An entry's writes to the state. A call that runs out of memory, or of room for an output, must change no state.
//
// The last op of the function's body that can fail in that way, or that decides an output's size, is the commit point.
// There the call claims the memory for its outputs, so later writes are final and cost nothing extra. Most functions
// have no such op, and commit before they start. Earlier writes are made so that runtime/undo_log.h can take them back.
#pragma once

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

// Whether it is a runtime kernel that may ask for memory as it runs.
bool may_take_scratch(const Op& op);
// Whether the inputs' sizes tell how many bytes the caller gets.
bool has_planned_bytes(const Value* output);

class StateWrites {
 public:
  StateWrites(CallFrame& frame, const Function& function, const StoragePlan& storages, const MemoryPlan& memory);

  // The op of the body before which the outputs must be claimed, or null if there is no need.
  const Op* claims_outputs_before() const { return claims_before_; }

  // For a WriteState: the memory that takes the new value.
  loop::Expr destination(const Op& write);
  // These go before an Update or a Compute that works in a state's own memory, and before a Call.
  void before_compute(const Op& compute);
  void before_update(const Op& update);
  void before_call(const Op& call);

  // By state: the most scratch that its undo records take in one call, or -1 if that depends on data.
  const std::map<int, int64_t>& undo_bytes() const { return undo_bytes_; }

 private:
  bool is_final(const Op& op) const { return final_ops_.contains(&op); }
  // Logs `bytes` from `offset` on. That happens `times` times, or an unknown number if negative.
  void log(int state, const Expr& offset, const Expr& bytes, int64_t times);

  CallFrame& frame_;
  const StoragePlan& storages_;
  // Those after the commit point.
  std::unordered_set<const Op*> final_ops_;
  const Op* claims_before_ = nullptr;
  std::unordered_set<const Op*> in_loops_;
  std::map<int, int64_t> undo_bytes_;
};

}  // namespace ingot::lowering
