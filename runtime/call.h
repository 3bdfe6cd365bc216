// The one calling convention of runtime kernels: `Status name(Call& call)`, listed in runtime/kernels/list.inc.
// Generated code and the compiler's interpreter both call kernels this way. Attributes arrive as constant operands.
#pragma once

#include "runtime/context.h"

namespace ingot::rt {
namespace {

// A dense, row-major operand or result: five 64-bit words.
struct Tensor {
  uint64_t address;
  uint64_t sizes_address;
  int64_t rank;
  int64_t type_code;
  // For a result, its Buffer. Zero if the importer stated every size, and `address` is already set.
  uint64_t buffer_address;

  template <typename T>
  T* data() const {
    return from_word<T>(address);
  }
  Type type() const { return static_cast<Type>(type_code); }
  int64_t* sizes() const { return from_word<int64_t>(sizes_address); }
  int64_t size(int64_t axis) const { return sizes()[axis]; }
  int64_t count() const {
    int64_t product = 1;
    for (int64_t axis = 0; axis < rank; ++axis) product = multiply_sizes(product, size(axis));
    return product;
  }
};

struct Call {
  Context& context;
  Tensor* operands;
  int64_t operand_count;
  Tensor* results;
  int64_t result_count;
  // The state that this call writes, or null.
  State* state;
  // The graph node, for messages.
  const char* origin;
  // Whether the instance runs code for x86-64-v3 or later. A kernel is otherwise built for the baseline.
  bool has_avx2;

  // Returns the memory of a result, not cleared, or null. Sizes that the importer stated are already in place:
  // first set the others, through results[index].sizes().
  template <typename T>
  T* allocate(int64_t index) {
    Tensor& result = results[index];
    if (result.buffer_address != 0) {
      const int64_t bytes = multiply_sizes(result.count(), element_size(result.type()));
      Buffer& buffer = *from_word<Buffer>(result.buffer_address);
      result.address = to_word(fenced(context, bytes, [&](int64_t room) { return reserve(context, buffer, room, 0); }));
    }
    return result.data<T>();
  }

  // Memory that lasts until the kernel returns, not cleared, or null.
  template <typename T>
  T* temporary(int64_t count) {
    return static_cast<T*>(push_temporary(context, multiply_sizes(count, sizeof(T))));
  }

  Text text(String string) const { return text_of(context, string); }

  // `return call.fail("index ", index, " is out of range");` takes C strings, Text and int64_t.
  template <typename... Parts>
  Status fail(Parts... parts) {
    context.message_size = 0;
    say(context, origin);
    say(context, ": ");
    (say(context, parts), ...);
    return kFailed;
  }

  Status out_of_memory() {
    fail("out of memory");
    return kOutOfMemory;
  }
};

using Kernel = Status (*)(Call& call);

// `tensors` holds the operands, then the results.
inline Status invoke(Kernel kernel, Context& context, Tensor* tensors, int64_t operand_count, int64_t result_count,
                     State* state, const char* origin, bool has_avx2 = false) {
  Call call{context, tensors, operand_count, tensors + operand_count, result_count, state, origin, has_avx2};
  const Status status = kernel(call);
  pop_to(context.temporaries, nullptr);
  return status;
}

}  // namespace
}  // namespace ingot::rt
