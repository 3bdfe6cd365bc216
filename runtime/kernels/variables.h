// Variables that hold strings or change shape, kept as the bytes of a growing state: the sizes as 64-bit words, then
// the elements. A string is its length as one such word, then its bytes.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

constexpr int64_t kVariableWord = sizeof(int64_t);

// (tensor) -> ()
inline Status store_variable(Call& call) {
  const Tensor& tensor = call.operands[0];
  const bool holds_strings = tensor.type() == Type::String;
  const int64_t count = tensor.count();
  int64_t size = tensor.rank * kVariableWord + multiply_sizes(count, element_size(tensor.type()));
  for (int64_t n = 0; holds_strings && n < count && size < kTooLarge; ++n) {
    size += call.text(tensor.data<String>()[n]).size;
  }
  if (size >= kTooLarge || !call.context.reserve_state(&call.context, call.state, size)) return call.out_of_memory();
  if (!log_before_writing(call.context, *call.state, 0, kTooLarge)) return call.out_of_memory();
  call.state->size = 0;
  const auto append = [&](const void* bytes, int64_t length) {
    copy_bytes(call.state->data + call.state->size, bytes, length);
    call.state->size += length;
  };
  append(tensor.sizes(), tensor.rank * kVariableWord);
  if (!holds_strings) append(tensor.data<void>(), count * element_size(tensor.type()));
  for (int64_t n = 0; holds_strings && n < count; ++n) {
    const Text text = call.text(tensor.data<String>()[n]);
    append(&text.size, kVariableWord);
    append(text.data, text.size);
  }
  return kOk;
}

// (u8[n], i64[rank] the sizes that never change, or -1) -> tensor. The caller may have restored any bytes into the
// state.
inline Status load_variable(Call& call) {
  const uint8_t* next = call.operands[0].data<uint8_t>();
  int64_t left = call.operands[0].size(0);
  const auto take = [&](void* bytes, int64_t length) {
    if (length > left) return false;
    copy_bytes(bytes, next, length);
    next += length;
    left -= length;
    return true;
  };
  const auto damaged = [&] { return call.fail("the saved state of a variable is damaged"); };

  Tensor& tensor = call.results[0];
  const int64_t* fixed = call.operands[1].data<int64_t>();
  for (int64_t axis = 0; axis < tensor.rank; ++axis) {
    int64_t size = 0;
    if (!take(&size, kVariableWord) || size < 0 || size > INT32_MAX) return damaged();
    if (fixed[axis] >= 0 && fixed[axis] != size) return damaged();
    if (fixed[axis] < 0) tensor.sizes()[axis] = size;
  }
  const int64_t count = tensor.count();
  const int64_t bytes = multiply_sizes(count, element_size(tensor.type()));
  if (bytes > left) return damaged();
  void* elements = call.allocate<void>(0);
  if (elements == nullptr && count > 0) return call.out_of_memory();
  if (tensor.type() != Type::String) return take(elements, bytes) ? kOk : damaged();
  for (int64_t n = 0; n < count; ++n) {
    int64_t size = 0;
    if (!take(&size, kVariableWord) || size < 0 || size > left) return damaged();
    char* text = new_string(call.context, static_cast<String*>(elements)[n], size);
    if (text == nullptr) return call.out_of_memory();
    take(text, size);
  }
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
