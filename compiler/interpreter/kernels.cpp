#include "compiler/interpreter/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "compiler/interpreter/interpreter.h"
#include "compiler/support/string_pool.h"
#include "runtime/kernels/all.h"

namespace ingot {
namespace {

rt::Kernel find_kernel(std::string_view name) {
#define INGOT_KERNEL(file, kernel) \
  if (name == #kernel) return rt::kernel;
#include "runtime/kernels/list.inc"
#undef INGOT_KERNEL
  throw InternalError(fmt::format("there is no runtime kernel '{}'", name));
}

// A context whose memory comes from the heap, and goes back with it.
struct HeapContext : rt::Context {
  HeapContext() : rt::Context{} {
    take = [](rt::Context* context, int64_t bytes) -> void* {
      if (bytes > kMaxArrayBytes) return nullptr;
      return static_cast<HeapContext*>(context)->blocks.emplace_back(DType::U8, Ints{bytes}).data();
    };
    reserve_state = [](rt::Context* context, rt::State* state, int64_t bytes) {
      rt::Buffer buffer{rt::to_word(state->data), state->capacity};
      void* memory = rt::reserve(*context, buffer, bytes, state->size);
      if (memory) *state = {static_cast<uint8_t*>(memory), state->size, buffer.capacity};
      return memory != nullptr;
    };
    string_base = ingot::string_base();
    message = text;
    message_capacity = sizeof text;
  }

  std::vector<Array> blocks;
  char text[1024] = {};
};

}  // namespace

std::vector<Array> run_kernel(std::string_view name, const std::vector<Array>& operands,
                              const std::vector<KernelResult>& results, Array* state, const std::string& origin) {
  HeapContext context;
  std::deque<Ints> shapes;
  std::vector<rt::Tensor> tensors;
  const auto describe = [&](const void* data, const Ints& shape, DType dtype, const rt::Buffer* buffer) {
    tensors.push_back({rt::to_word(data), rt::to_word(shapes.emplace_back(shape).data()), std::ssize(shape),
                       static_cast<int64_t>(dtype), rt::to_word(buffer)});
  };
  for (const Array& operand : operands) describe(operand.data(), operand.shape(), operand.dtype(), nullptr);
  std::vector<rt::Buffer> buffers(results.size());
  std::vector<Array> arrays(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    Ints shape = results[i].shape;
    const bool is_stated = std::find(shape.begin(), shape.end(), -1) == shape.end();
    std::replace(shape.begin(), shape.end(), -1, 0);
    if (is_stated) arrays[i] = Array(results[i].dtype, shape);
    describe(is_stated ? arrays[i].data() : nullptr, shape, results[i].dtype, is_stated ? nullptr : &buffers[i]);
  }
  Array state_before = state ? state->clone() : Array();
  rt::State kept{reinterpret_cast<uint8_t*>(state_before.data()), state_before.byte_count(), state_before.byte_count()};

  const rt::Status status = rt::invoke(find_kernel(name), context, tensors.data(), std::ssize(operands),
                                       std::ssize(results), state ? &kept : nullptr, origin.c_str());
  if (state) {
    *state = Array(state->dtype(), kept.size == state->byte_count() ? state->shape() : Ints{kept.size});
    rt::copy_bytes(state->data(), kept.data, kept.size);
  }
  if (status != rt::kOk) throw CallFailure(context.text);

  for (size_t i = 0; i < results.size(); ++i) {
    const rt::Tensor& tensor = tensors[operands.size() + i];
    Array& array = arrays[i];
    if (tensor.buffer_address != 0) {
      array = Array(results[i].dtype, shapes[operands.size() + i]);
      rt::copy_bytes(array.data(), tensor.data<void>(), array.byte_count());
    }
    if (array.dtype() != DType::String) continue;
    for (int64_t k = 0; k < array.size(); ++k) array.set_string(k, array.string_at(k));
  }
  return arrays;
}

}  // namespace ingot
