// The limits on a model's size, checked before any op is imported or any weight decoded.
#pragma once

#include "compiler/frontend/tflite/entry_points.h"

namespace ingot::tflite {

// Throws UserError. `live` are the entry points' live operators.
void require_within_limits(const Model& model, const std::vector<EntryPoint>& entries,
                           const std::vector<LiveOperator>& live, int64_t max_weight_bytes);

}  // namespace ingot::tflite
