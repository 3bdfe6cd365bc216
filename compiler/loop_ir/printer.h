// The loop IR as text, for --dump-ir, tests and the verifier's messages. docs/architecture.md shows the notation.
#pragma once

#include <string>

#include "compiler/loop_ir/module.h"

namespace ingot::loop {

std::string print(const Expr& expr);
std::string print(const Block& block);
std::string print(const Function& function);
// Every function, with the entries and states. Of the weights, only the names and places.
std::string print(const Module& module);

}  // namespace ingot::loop
