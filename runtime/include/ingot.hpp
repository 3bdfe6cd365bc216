// What the C++17 wrappers of all models have in common. Nothing here throws.
#ifndef INGOT_HPP
#define INGOT_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ingot.h"

namespace ingot {

class [[nodiscard]] Status {
 public:
  Status(ingot_status code, const char* message) noexcept
      : code_(code), message_(*message != '\0' ? message : ingot_status_text(code)) {}

  bool ok() const noexcept { return code_ == INGOT_OK; }
  explicit operator bool() const noexcept { return ok(); }
  ingot_status code() const noexcept { return code_; }
  // Valid until the instance's next call.
  const char* message() const noexcept { return message_; }

 private:
  ingot_status code_;
  const char* message_;
};

// An element of a string tensor. It does not own its bytes.
struct String : ingot_string {
  String() noexcept : ingot_string{"", 0} {}
  template <typename Text, typename = std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>>>
  String(const Text& text) noexcept : ingot_string{std::string_view(text).data(), std::string_view(text).size()} {}

  std::string_view view() const noexcept { return {data, size}; }
  operator std::string_view() const noexcept { return view(); }
};

// A dense, row-major tensor in someone else's memory.
template <typename T, std::size_t kRank>
class View {
 public:
  using Shape = std::array<int64_t, kRank>;

  View() noexcept = default;
  View(T* data, const Shape& shape = unset_shape()) noexcept : data_(data), shape_(shape) {}
  // Of a vector, an array or a span. If that is too short for the shape, the view has no data, and a run refuses it.
  template <typename Container, typename = decltype(std::data(std::declval<Container&>()))>
  View(Container& elements, const Shape& shape) noexcept : data_(std::data(elements)), shape_(shape) {
    if (std::size(elements) < size()) data_ = nullptr;
  }

  T* data() const noexcept { return data_; }
  const Shape& shape() const noexcept { return shape_; }
  int64_t shape(std::size_t axis) const noexcept { return shape_[axis]; }
  std::size_t size() const noexcept {
    std::size_t count = 1;
    for (const int64_t size : shape_) count *= size > 0 ? static_cast<std::size_t>(size) : 0;
    return count;
  }
  T* begin() const noexcept { return data_; }
  T* end() const noexcept { return data_ != nullptr ? data_ + size() : nullptr; }

  // By position in memory.
  T& operator[](std::size_t index) const noexcept { return data_[index]; }
  // By one index for each axis.
  template <typename... Indices>
  T& operator()(Indices... indices) const noexcept {
    static_assert(sizeof...(indices) == kRank, "give one index for each axis");
    int64_t offset = 0;
    [[maybe_unused]] std::size_t axis = 0;
    ((offset = offset * shape_[axis++] + static_cast<int64_t>(indices)), ...);
    return data_[offset];
  }

  ingot_input as_input() const noexcept {
    ingot_input input = {data_, {}};
    int64_t* next = input.shape;
    for (const int64_t size : shape_) *next++ = size;
    return input;
  }

 private:
  static Shape unset_shape() noexcept {
    Shape shape{};
    for (int64_t& size : shape) size = -1;
    return shape;
  }

  T* data_ = nullptr;
  Shape shape_ = unset_shape();
};

// A view that a run sets.
template <typename T, std::size_t kRank>
class Output : public View<const T, kRank> {
 public:
  // Makes later runs write there, and not in the instance's memory. Null undoes it.
  void use_buffer(T* buffer, std::size_t capacity) noexcept {
    buffer_ = buffer;
    capacity_ = capacity;
  }

 private:
  friend class Instance;

  ingot_output as_output() const noexcept { return {nullptr, {}, buffer_, capacity_ * sizeof(T)}; }
  void set(const ingot_output& output) noexcept {
    std::array<int64_t, kRank> shape{};
    const int64_t* next = output.shape;
    for (int64_t& size : shape) size = *next++;
    View<const T, kRank>::operator=({static_cast<const T*>(output.data), shape});
  }

  T* buffer_ = nullptr;
  std::size_t capacity_ = 0;
};

// Memory from the heap, where there is one.
inline ingot_options default_options() noexcept {
#if __STDC_HOSTED__ && !defined(INGOT_NO_HEAP)
  return ingot_heap_options();
#else
  return INGOT_OPTIONS_INIT;
#endif
}

// Owns an instance. The C header says what each function does.
class Instance {
 public:
  Instance(const ingot_model& model, const ingot_options& options) noexcept : model_(&model) {
    created_ = model.create(&options, &instance_);
  }
  Instance(Instance&& other) noexcept : model_(other.model_) { swap(other); }
  Instance& operator=(Instance&& other) noexcept {
    Instance(std::move(other)).swap(*this);
    return *this;
  }
  ~Instance() { model_->destroy(instance_); }

  // Of the construction. If that failed, so does every other call, in the same way.
  Status status() const noexcept { return {created_, ""}; }

  void reset() noexcept { model_->reset(instance_); }
  std::size_t snapshot_bytes() const noexcept { return model_->snapshot_bytes(instance_); }
  Status save(void* snapshot, std::size_t bytes) noexcept { return result(model_->save(instance_, snapshot, bytes)); }
  Status restore(const void* snapshot, std::size_t bytes) noexcept {
    return result(model_->restore(instance_, snapshot, bytes));
  }
  Status read_variable(const char* key, void* elements, std::size_t bytes) noexcept {
    return result(model_->read_variable(instance_, key, elements, bytes));
  }
  Status write_variable(const char* key, const void* elements, std::size_t bytes) noexcept {
    return result(model_->write_variable(instance_, key, elements, bytes));
  }
  std::size_t dynamic_bytes() const noexcept { return model_->dynamic_bytes(instance_); }

  // For use with the descriptor's functions.
  const ingot_model& descriptor() const noexcept { return *model_; }
  ingot_instance* get() const noexcept { return instance_; }

 protected:
  template <typename... Outputs>
  Status call(int32_t entry, const ingot_input* inputs, Outputs&... outputs) noexcept {
    ingot_output results[] = {outputs.as_output()..., {}};
    const ingot_status code = model_->run(instance_, entry, inputs, results);
    [[maybe_unused]] const ingot_output* next = results;
    (outputs.set(*next++), ...);
    return result(code);
  }

  Status prepare(int32_t entry, const ingot_input* inputs) noexcept {
    return result(model_->reserve(instance_, entry, inputs));
  }

 private:
  Status result(ingot_status code) const noexcept {
    return instance_ != nullptr ? Status(code, model_->message(instance_)) : status();
  }

  void swap(Instance& other) noexcept {
    std::swap(model_, other.model_);
    std::swap(instance_, other.instance_);
    std::swap(created_, other.created_);
  }

  const ingot_model* model_;
  ingot_instance* instance_ = nullptr;
  ingot_status created_ = INGOT_INVALID_ARGUMENT;
};

}  // namespace ingot

#endif
