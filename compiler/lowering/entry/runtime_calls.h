// Hands tensors to the runtime's kernels, to custom ops and to the caller, as 64-bit words on the stack.
#pragma once

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

class RuntimeCalls {
 public:
  explicit RuntimeCalls(CallFrame& frame) : frame_(frame) {}

  // Enough for any call in the function.
  void declare_words(const Function& function);
  void give_output(int64_t index, const Value* output, const loop::Expr& data);

  // The three parts of a Call, in order. The last learns the sizes that the kernel has set.
  void pass_tensors(const Op& call);
  void invoke(const Op& call);
  void read_sizes(const Op& call);

 private:
  void store_word(int64_t index, const loop::Expr& word);

  CallFrame& frame_;
  Emitter& emitter_ = frame_.emitter;
  loop::Expr words_;
};

}  // namespace ingot::lowering
