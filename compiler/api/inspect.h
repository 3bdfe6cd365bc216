// What a model holds, and whether it compiles.
#pragma once

#include "compiler/api/model_options.h"
#include "compiler/frontend/formats.h"

namespace ingot {

// Throws UserError only if the model cannot be read.
inline Inspection inspect(const ModelOptions& options) { return open_model(options.load)->inspect(options.import); }

}  // namespace ingot
