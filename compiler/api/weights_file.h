// The file of --weights-file. runtime/weights_file.h has its format.
#pragma once

#include <string>

#include "compiler/loop_ir/module.h"

namespace ingot {

// On a 64-bit target.
constexpr int64_t kMaxWeightsFileBytes = int64_t{1} << 36;

// A hash of what a module computes, given weights of `weight_bytes`. It is never 0. The names of nodes do not count,
// since exporters number them anew.
uint64_t code_id(const loop::Module& module, int64_t weight_bytes);

// `path` must not exist. Throws UserError.
void write_weights_file(const std::string& path, const loop::Weights& weights, uint64_t code_id);

}  // namespace ingot
