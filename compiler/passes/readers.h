// The ops that use each value of a function.
#pragma once

#include "compiler/ir/walk.h"

namespace ingot::passes {

// A null stands for the function's caller, which reads its outputs.
using Readers = std::unordered_map<const ir::Value*, std::vector<const ir::Op*>>;

inline Readers readers_of(const ir::Function& function) {
  Readers readers;
  for (const ir::Value* output : function.body.yields) readers[output].push_back(nullptr);
  ir::for_each_op(function.body, [&](const ir::Op& op) {
    ir::for_each_use(op, [&](ir::Value* used, bool) { readers[used].push_back(&op); });
  });
  return readers;
}

}  // namespace ingot::passes
