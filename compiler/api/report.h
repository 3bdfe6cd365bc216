// --report: one self-contained page about a compiled model.
#pragma once

#include <string>

#include "compiler/api/quantization.h"
#include "compiler/backend/common/options.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

// HTML with no script, which loads nothing else.
std::string render_report(const loop::Module& module, const LibraryOptions& options,
                          const QuantizationSummary& quantization = {});

}  // namespace ingot
