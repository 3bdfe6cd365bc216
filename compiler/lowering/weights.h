// Lays out the read-only data. Arrays with the same bytes are stored once.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "compiler/loop_ir/module.h"
#include "compiler/support/function_ref.h"

namespace ingot::lowering {

class WeightPool {
 public:
  WeightPool(loop::Weights& weights, int alignment);

  // The offset of the array's bytes. Throws UserError once the weights are too large to link.
  int64_t add(const Array& array);
  // The offset of an array derived from `source` in the way that `recipe` names. It is made only the first time.
  int64_t add_derived(const Array& source, const std::string& recipe, FunctionRef<Array()> make);
  // The width of the panels that `source` is packed in, or 0. Later kernels take it too, so as to share that copy.
  // Parts that begin at another element, such as an LSTM's input and recurrent rows, are packed apart.
  int64_t& panel_width(const Array& source, int64_t start) { return panel_widths_[{first_copy(source), start}]; }
  // The run-time handle of a compile-time string.
  uint64_t add_string(Bits handle);
  // The type and shape of the array at that offset, and of what it was derived from.
  std::string describe(int64_t offset) const;

 private:
  // Arrays that differ nearly always do so early.
  struct HashOfStart {
    size_t operator()(std::string_view bytes) const;
  };

  int64_t place(const Array& array);
  // The elements of the first array that was seen with these bytes.
  const void* first_copy(const Array& array);

  loop::Weights& weights_;
  int alignment_;
  std::unordered_map<std::string_view, int64_t, HashOfStart> offsets_;
  std::map<std::tuple<const void*, DType, std::string>, int64_t> derived_;
  std::unordered_set<std::string_view, HashOfStart> sources_;
  // Each array is held, so that its address stays its own.
  std::unordered_map<const void*, std::pair<Array, const void*>> first_copies_;
  std::map<std::pair<const void*, int64_t>, int64_t> panel_widths_;
  std::unordered_map<Bits, uint64_t> strings_;
  std::unordered_map<int64_t, std::string> source_shapes_;
};

}  // namespace ingot::lowering
