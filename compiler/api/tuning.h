// --tune and --tuning: the figures that guide the choice of plans, as measured on the user's machine.
#pragma once

#include <string>

#include "compiler/api/compile.h"
#include "compiler/passes/optimize.h"

namespace ingot {

// Overrides the figures of the target's CPUs, and the choice of passes.
void apply_figures(const TunedFigures& figures, OptimizeOptions& options);

// Compiles and times the model with other values of each figure in turn, and keeps those that make it faster.
// Throws UserError.
TunedFigures search_figures(const CompileOptions& options, CompileObserver& observer);

// Throws UserError.
TunedFigures read_figures(const std::string& path);
std::string to_json(const TunedFigures& figures);

}  // namespace ingot
