// --state OUT=IN for an input with free sizes, such as a decoder's cache of [batch, heads, past, size].
//
// A size that shares its name with an input that stays (batch) is taken from there, and the first call gets zeros of
// that size. Any other free size (past) starts at 0, and then is what the last call's output had.
#pragma once

#include "compiler/passes/feed_back.h"

namespace ingot {

// Handles the pairs whose inputs have free sizes, and returns the others. Throws UserError.
std::vector<Feedback> feed_back_free_sizes(ir::Program& program, const std::vector<Feedback>& pairs);

}  // namespace ingot
