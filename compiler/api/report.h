// --report: one self-contained page about a compiled model.
#pragma once

#include <string>

#include "compiler/api/manifest.h"
#include "compiler/api/quantization_summary.h"
#include "compiler/api/run.h"
#include "compiler/backend/common/options.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

// HTML with no script, which loads nothing else.
std::string render_report(const loop::Module& module, const LibraryOptions& options,
                          const QuantizationSummary& quantization = {});
// The same with measured sizes and times. `timing` has a kernel for each step of each function, in order.
std::string render_report(const Manifest& manifest, const Timing& timing);

// "93% of peak", or nothing if the limits were not measured.
std::string describe_limit(const Timing::Kernel& kernel);

}  // namespace ingot
