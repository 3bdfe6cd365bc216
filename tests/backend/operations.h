// A module that applies every op of the loop IR to awkward values, and what plain C++ says that it should give.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/loop_ir/module.h"

namespace ingot::test {

struct ExpectedWord {
  std::string what;
  uint32_t bits;
  // Then any NaN will do.
  bool is_nan;
};

struct Operations {
  // No inputs, and one output, `words`.
  loop::Module module;
  // For each CPU.
  std::vector<std::vector<ExpectedWord>> expected;
};

Operations make_operations(const Target& target);

}  // namespace ingot::test
