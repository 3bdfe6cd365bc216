// Hands tensors to the runtime's kernels, to custom ops and to the caller.
#pragma once

#include <map>

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

class RuntimeCalls {
 public:
  explicit RuntimeCalls(CallFrame& frame) : frame_(frame) {}

  // Declares rt::Tensor records and their sizes on the stack, enough for any Call in the function.
  void declare_records(const Function& function);
  void give_output(int64_t index, const Value* output, const loop::Expr& data);

  // The three parts of a Call, in order. The last learns the sizes that the kernel has set.
  void pass_tensors(const Op& call);
  void invoke(const Op& call);
  void read_sizes(const Op& call);

 private:
  // The inline functions, by rank, that keep an entry to one line for each tensor.
  const std::string& tensor_setter(int rank);
  const std::string& output_setter(int rank);

  CallFrame& frame_;
  Emitter& emitter_ = frame_.emitter;
  loop::Expr records_;
  // Tensor `i` has its sizes from `i * most_axes_` on.
  loop::Expr sizes_;
  int64_t most_axes_ = 1;
  std::map<int, std::string> tensor_setters_, output_setters_;
};

}  // namespace ingot::lowering
