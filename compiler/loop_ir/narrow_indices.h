// Lowering computes every index in i64, which takes a 32-bit core two registers and two instructions.
#pragma once

#include <string>
#include <unordered_map>

#include "compiler/loop_ir/loop_ir.h"

namespace ingot::loop {

struct Interval {
  int64_t low = 0;
  int64_t high = 0;
};

// Does in i32 all the i64 arithmetic, loops included, whose values provably fit. `parameters` bounds some of the
// function's i64 parameters.
void narrow_indices(Function& function, const std::unordered_map<std::string, Interval>& parameters);

}  // namespace ingot::loop
