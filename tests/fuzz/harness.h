// Calls runtime kernels with every string and tensor in a heap block of its own, so that ASan sees any overrun.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/call.h"

namespace ingot::rt {
namespace {

using Sizes = std::vector<int64_t>;
using Tensors = std::vector<Tensor>;

class Harness : Context {
 public:
  // Requests for more than `largest_block` bytes fail, which the kernels must survive too.
  explicit Harness(int64_t largest_block = 1 << 16) : Context{}, largest_block_(largest_block) {
    take = [](Context* context, int64_t bytes) { return static_cast<Harness*>(context)->allocate(bytes); };
    reserve_state = [](Context* context, State* state, int64_t bytes) {
      auto* data = static_cast<uint8_t*>(static_cast<Harness*>(context)->allocate(bytes));
      if (data == nullptr) return false;
      copy_bytes(data, state->data, state->size);
      *state = {data, state->size, bytes};
      return true;
    };
    string_base = &empty_string_;
    message = message_;
    message_capacity = sizeof message_;
  }

  template <typename T>
  Tensor operand(Type type, const Sizes& shape, const std::vector<T>& elements) {
    return {to_word(keep(elements)), to_word(keep(shape)), std::ssize(shape), static_cast<int64_t>(type), 0};
  }
  Tensor ints(const Sizes& numbers) { return operand(Type::I64, {std::ssize(numbers)}, numbers); }
  Tensor texts(const Sizes& shape, const std::vector<std::string_view>& elements) {
    std::vector<uint64_t> handles;
    for (const std::string_view text : elements) {
      const auto size = static_cast<uint32_t>(text.size());
      std::vector<char> record(reinterpret_cast<const char*>(&size), reinterpret_cast<const char*>(&size + 1));
      record.insert(record.end(), text.begin(), text.end());
      handles.push_back(to_word(keep(record)) - to_word(string_base));
    }
    return operand(Type::String, shape, handles);
  }
  Tensor text(std::string_view element) { return texts({1}, {element}); }

  // -1 is a size that the kernel sets.
  Tensor result(Type type, const Sizes& shape) {
    Tensor tensor = operand(type, shape, Sizes());
    if (std::count(shape.begin(), shape.end(), -1) > 0) {
      tensor.buffer_address = to_word(keep(std::vector<Buffer>(1)));
    } else {
      tensor.address = to_word(keep(std::vector<char>(tensor.count() * element_size(type))));
    }
    return tensor;
  }

  // Returns the results, or none if the kernel fails.
  Tensors run(Kernel kernel, Tensors tensors, const Tensors& results, State* state = nullptr) {
    const int64_t operand_count = std::ssize(tensors);
    tensors.insert(tensors.end(), results.begin(), results.end());
    if (invoke(kernel, *this, tensors.data(), operand_count, std::ssize(results), state, "node") != kOk) return {};
    return {tensors.begin() + operand_count, tensors.end()};
  }

  std::string_view failure() const { return message_; }

  std::string_view first_text(const Tensor& strings) const {
    const Text text = text_of(*this, *strings.data<String>());
    return {text.data, static_cast<size_t>(text.size)};
  }

 private:
  void* new_block(size_t bytes) { return blocks_.emplace_back(new char[bytes]).get(); }
  void* allocate(int64_t bytes) { return bytes > largest_block_ ? nullptr : new_block(bytes); }

  template <typename T>
  void* keep(const std::vector<T>& elements) {
    void* block = new_block(elements.size() * sizeof(T));
    copy_bytes(block, elements.data(), std::ssize(elements) * static_cast<int64_t>(sizeof(T)));
    return block;
  }

  int64_t largest_block_;
  uint32_t empty_string_ = 0;
  char message_[128] = {};
  std::vector<std::unique_ptr<char[]>> blocks_;
};

}  // namespace
}  // namespace ingot::rt
