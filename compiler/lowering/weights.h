// Lays out the read-only data, each array once.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "compiler/loop_ir/module.h"
#include "compiler/support/function_ref.h"

namespace ingot::lowering {

class WeightPool {
 public:
  WeightPool(loop::Weights& weights, int alignment);

  // The offset of the array's bytes. The array must outlive the pool.
  int64_t add(const Array& array);
  // The offset of an array derived from `source` in the way that `recipe` names. It is made only the first time.
  int64_t add_derived(const Array& source, const std::string& recipe, FunctionRef<Array()> make);
  // The run-time handle of a compile-time string.
  uint64_t add_string(Bits handle);

 private:
  int64_t place(const Array& array);

  loop::Weights& weights_;
  int alignment_;
  std::unordered_map<std::string, int64_t> small_;
  std::map<std::pair<const void*, std::string>, int64_t> large_;
  std::unordered_map<Bits, uint64_t> strings_;
};

}  // namespace ingot::lowering
