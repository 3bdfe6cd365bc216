// `ingot run`: prints each call's outputs, or how they compare, or why it failed.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/compare.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/frontend/inspect.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"

namespace ingot {
namespace {

void print_outputs(const std::string& feed, const Outputs& outputs) {
  constexpr int64_t kMostShown = 8;
  Rows rows;
  for (const auto& [name, array] : outputs) {
    std::vector<std::string> elements;
    for (int64_t i = 0; i < std::min(array.size(), kMostShown); ++i) elements.push_back(format_element(array, i));
    if (array.size() > kMostShown) elements.emplace_back("...");
    rows.push_back({name, long_type_name(array.dtype()) + to_string(array.shape()), join(elements, " ")});
  }
  print_result(fmt::format("{}:\n{}", feed, format_table(rows)));
}

// Returns whether the outputs are as expected.
bool print_checks(const std::string& path, const std::vector<OutputCheck>& checks, const RunOptions& options) {
  using Verdict = OutputCheck::Verdict;
  Rows rows;
  std::vector<std::string> differing;
  for (const OutputCheck& check : checks) {
    const bool differs = check.verdict == Verdict::Differs;
    rows.push_back({differs ? "FAIL" : check.verdict == Verdict::Passes ? "ok" : "-", check.name, check.detail});
    if (differs) differing.push_back(check.name);
  }
  print_result(fmt::format("{}:\n{}", path, format_table(rows)));
  if (differing.empty()) return true;
  print_error(fmt::format("the results differ from '{}' in {}, with --rtol {} and --atol {}", path,
                          quoted_list(differing), options.rtol, options.atol));
  return false;
}

}  // namespace

void print_log(const RunnerLog& log) {
  for (const std::string& warning : log.warnings) print_message(fmt::format("warning: {}\n", warning));
  print_message(log.printed);
}

ExitStatus run_command(const RunOptions& options) {
  const RunResult result = run(options);
  print_log(result.log);
  ExitStatus status = kSuccess;
  for (size_t i = 0; i < result.calls.size(); ++i) {
    const CallResult& call = result.calls[i];
    if (!call.error.empty()) {
      print_error(fmt::format("the call with '{}' failed: {}", options.feeds[i], call.error));
      status = kFailure;
    } else if (!options.expects.empty()) {
      if (!print_checks(options.expects[i], call.checks, options)) status = kFailure;
    } else if (options.saves.empty()) {
      print_outputs(options.feeds[i], call.outputs);
    }
  }
  return status;
}

}  // namespace ingot
