// --state OUT=IN: turns an input into state that each call sets from one of its outputs, for streaming.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/program.h"
#include "compiler/support/error.h"

namespace ingot {

struct Feedback {
  std::string output;
  std::string input;
  // Zeros if absent.
  std::optional<Array> initial;
};

// An error in the name of that flag.
UserError refusal(const Feedback& pair, const std::string& why);

// Runs on the program as imported. The input goes away and the output stays. Functions that have the same input
// share its state. Throws UserError for an unknown name, or an input whose type or shape does not allow it.
void feed_back(ir::Program& program, const std::vector<Feedback>& pairs);

}  // namespace ingot
