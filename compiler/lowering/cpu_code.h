// The code for one CPU, while it is being made.
#pragma once

#include <string>
#include <unordered_map>

#include "compiler/lowering/lower.h"
#include "compiler/lowering/weights.h"

namespace ingot::lowering {

class CpuCode {
 public:
  CpuCode(loop::Module& module, WeightPool& weights, const LowerOptions& options, int cpu)
      : module(module), weights(weights), options(options), cpu(module.target.cpus[cpu]), cpu_index_(cpu) {}

  // Adds a function, unless the unit has the same code already, and returns its name. `function.name` is a hint.
  std::string add(loop::Function function);
  // The first to ask for an array names it, after `node`.
  loop::Expr weights_pointer(loop::Scalar element, int64_t offset);
  bool may_use_threads() const { return !module.target.is_bare_metal() && !options.optimize_size; }

  loop::Module& module;
  WeightPool& weights;
  const LowerOptions& options;
  const Cpu& cpu;
  // The graph node whose code is being made.
  std::string node;
  // The maths functions made so far, by operator and lanes.
  std::unordered_map<std::string, std::string> helpers;

 private:
  int cpu_index_;
  std::unordered_map<std::string, std::string> names_by_code_;
};

}  // namespace ingot::lowering
