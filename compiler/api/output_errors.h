// How far a quantised model's outputs are from the float model's. quantization_summary.h defines the measure.
#pragma once

#include "compiler/api/run.h"

namespace ingot {

// By the output's name.
using OutputErrors = std::vector<std::pair<std::string, double>>;

// `got` may be the results of only the first calls.
OutputErrors errors_of(const std::vector<Outputs>& got, const std::vector<Outputs>& want);
double worst(const OutputErrors& errors);

}  // namespace ingot
