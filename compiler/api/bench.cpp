// bench(): times a library, and sets each kernel against what the core can do.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/inputs.h"
#include "compiler/api/report.h"
#include "compiler/api/run.h"
#include "compiler/api/runner.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

Timing time_calls(Runner& runner, const BenchOptions& options) {
  try {
    runner.add_call(options.feed, options.signature);
    return runner.bench(options.seconds);
  } catch (const UserError& error) {
    UserError failure(fmt::format("the call with '{}' failed: {}", options.feed, error.what()));
    if (!runner.log().printed.empty()) failure.detail("output", runner.log().printed);
    throw UserError(failure);
  }
}

void check_report(const BenchOptions& options, const Manifest& manifest) {
  if (options.report.empty()) return;
  if (!manifest.is_profiled()) {
    throw UserError(
        fmt::format("--report needs the times of the kernels, which '{}' does not keep", options.runner.folder))
        .help("compile the model again, with --profile");
  }
  InputFiles inputs;
  inputs.add(options.runner.link);
  inputs.add({options.feed, join_path(options.runner.folder, kManifestName)});
  for (const std::string& file : manifest.files) inputs.add({join_path(options.runner.folder, file)});
  inputs.refuse_to_overwrite("--report", options.report);
}

// The roofline model: a kernel takes at least as long as its arithmetic, and as long as reading and writing.
void set_shares_of_limits(Timing& timing) {
  const CoreLimits& limits = *timing.limits;
  // A weight is read again once the other weights have been.
  int64_t all_weights = 0;
  for (const Timing::Kernel& kernel : timing.kernels)
    all_weights += kernel.weight_bytes / std::max<int64_t>(kernel.calls, 1);
  for (Timing::Kernel& kernel : timing.kernels) {
    if (kernel.calls == 0) continue;
    const double computing = static_cast<double>(kernel.flops) / limits.gflops;
    const double moving =
        static_cast<double>(kernel.weight_bytes) / limits.bandwidth(all_weights) +
        static_cast<double>(kernel.tensor_bytes) / limits.bandwidth(kernel.tensor_bytes / kernel.calls);
    kernel.is_bound_by_memory = moving > computing;
    kernel.share_of_limit = std::max(computing, moving) / static_cast<double>(std::max<int64_t>(kernel.nanoseconds, 1));
  }
}

}  // namespace

Timing bench(const BenchOptions& options) {
  Runner runner(options.runner);
  const Manifest& manifest = runner.manifest();
  check_report(options, manifest);
  Timing timing = time_calls(runner, options);
  std::ranges::sort(timing.microseconds);
  if (manifest.is_profiled() && runner.is_native() && options.runner.threads == 1) {
    timing.limits = measure_core_limits(manifest.cpus);
    set_shares_of_limits(timing);
  }
  if (!options.report.empty()) replace_file(options.report, render_report(manifest, timing));
  std::erase_if(timing.kernels, [](const Timing::Kernel& kernel) { return kernel.calls == 0; });
  std::ranges::sort(timing.kernels, std::greater(), &Timing::Kernel::nanoseconds);
  timing.log = runner.log();
  return timing;
}

}  // namespace ingot
