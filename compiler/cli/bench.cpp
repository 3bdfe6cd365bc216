// `ingot bench`: times whole calls and, for a library compiled with --profile, each kernel.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/json.h"
#include "compiler/api/report.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

// The samples are sorted.
double quantile(const Timing& timing, double fraction) {
  return timing.microseconds[static_cast<size_t>(fraction * static_cast<double>(timing.microseconds.size()))];
}

double per_call(int64_t total, const Timing& timing) {
  return static_cast<double>(total) / static_cast<double>(timing.calls);
}

double gflops(const Timing::Kernel& kernel) {
  return static_cast<double>(kernel.flops) / static_cast<double>(std::max<int64_t>(kernel.nanoseconds, 1));
}

std::string as_json(const Timing& timing, int threads) {
  Json json = {{"median_us", quantile(timing, 0.5)},
               {"min_us", quantile(timing, 0)},
               {"p90_us", quantile(timing, 0.9)},
               {"first_us", timing.first_microseconds},
               {"calls", timing.calls},
               {"threads", threads},
               {"memory_bytes", timing.memory_bytes},
               {"dynamic_bytes", timing.dynamic_bytes}};
  for (const Timing::Kernel& kernel : timing.kernels) {
    json["kernels"].push_back({{"name", kernel.name},
                               {"time_us", per_call(kernel.nanoseconds, timing) / 1e3},
                               {"runs", per_call(kernel.calls, timing)},
                               {"gflops", gflops(kernel)},
                               {"nodes", kernel.nodes}});
    if (!timing.limits) continue;
    json["kernels"].back()["share_of_limit"] = kernel.share_of_limit;
    json["kernels"].back()["limit"] = kernel.is_bound_by_memory ? "bandwidth" : "peak";
  }
  if (timing.limits) {
    json["peak_gflops"] = timing.limits->gflops;
    for (const CoreLimits::Level& level : timing.limits->levels)
      json["bandwidth"].push_back({{"bytes", level.bytes}, {"gb_per_s", level.gigabytes_per_second}});
  }
  return to_text(json);
}

std::string kernel_table(const Timing& timing) {
  constexpr size_t kMostKernels = 40, kMostNodes = 2;
  int64_t total = 1;
  for (const Timing::Kernel& kernel : timing.kernels) total += kernel.nanoseconds;
  Rows rows = {{"time", "share", "runs", "GFLOP/s", "of its limit", "kernel", "nodes"}};
  for (size_t i = 0; i < std::min(timing.kernels.size(), kMostKernels); ++i) {
    const Timing::Kernel& kernel = timing.kernels[i];
    std::vector<std::string> nodes = kernel.nodes;
    if (nodes.size() > kMostNodes) {
      nodes.resize(kMostNodes);
      nodes.push_back(fmt::format("and {} more", kernel.nodes.size() - kMostNodes));
    }
    rows.push_back({format_microseconds(per_call(kernel.nanoseconds, timing) / 1e3),
                    fmt::format("{:4.1f}%", 100 * static_cast<double>(kernel.nanoseconds) / static_cast<double>(total)),
                    fmt::format("{:.0f}", per_call(kernel.calls, timing)),
                    kernel.flops > 0 ? fmt::format("{:.1f}", gflops(kernel)) : "-", describe_limit(kernel), kernel.name,
                    join(nodes)});
  }
  const size_t left_out = timing.kernels.size() + 1 - rows.size();
  return "\nper call:\n" + format_table(rows) +
         (left_out > 0 ? fmt::format("  and {} quicker kernels, which --json lists\n", left_out) : "");
}

std::string as_text(const Timing& timing, int threads) {
  Rows rows = {{"median", fmt::format("{}, over {} calls on {} thread{}", format_microseconds(quantile(timing, 0.5)),
                                      timing.calls, threads, threads > 1 ? "s" : "")},
               {"fastest", format_microseconds(quantile(timing, 0))},
               {"90% within", format_microseconds(quantile(timing, 0.9))},
               {"first call", format_microseconds(timing.first_microseconds) + ", with create"},
               {"memory", format_bytes(timing.memory_bytes)}};
  if (timing.dynamic_bytes > 0) {
    rows.push_back(
        {"dynamic", fmt::format("{} bytes depend on the data; see --max-dynamic-bytes", timing.dynamic_bytes)});
  }
  if (timing.limits) {
    std::vector<std::string> levels;
    for (const CoreLimits::Level& level : timing.limits->levels)
      levels.push_back(fmt::format("{:.0f} GB/s over {}", level.gigabytes_per_second, format_bytes(level.bytes)));
    rows.push_back({"core's peak", fmt::format("{:.0f} GFLOP/s in float32", timing.limits->gflops)});
    rows.push_back({"bandwidth", join(levels)});
  }
  return format_table(rows, "") + (timing.kernels.empty() ? "" : kernel_table(timing));
}

}  // namespace

ExitStatus bench_command(const BenchOptions& options, bool json) {
  const Timing timing = bench(options);
  print_log(timing.log);
  print_result((json ? as_json : as_text)(timing, options.runner.threads));
  return kSuccess;
}

}  // namespace ingot
