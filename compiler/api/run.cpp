#include "compiler/api/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <variant>

#include "compiler/api/compare.h"
#include "compiler/api/inputs.h"
#include "compiler/api/link.h"
#include "compiler/api/runner.h"
#include "compiler/api/state_files.h"
#include "compiler/support/error.h"
#include "compiler/support/npz.h"

namespace ingot {
namespace {

std::vector<OutputCheck> check_outputs(const Outputs& outputs, const std::string& path, const RunOptions& options) {
  using Verdict = OutputCheck::Verdict;
  const Arrays expected = read_npz(path);
  if (expected.empty()) throw UserError(fmt::format("'{}' has no arrays to compare with", path));
  std::vector<OutputCheck> checks;
  std::set<const Array*> compared;
  for (const auto& [name, got] : outputs) {
    if (const Array* want = find_array(expected, name)) {
      const Comparison comparison = compare(got, *want, options.rtol, options.atol);
      checks.push_back({name, comparison.passes ? Verdict::Passes : Verdict::Differs, comparison.text});
      compared.insert(want);
    } else {
      checks.push_back({name, Verdict::NotExpected, "is not in the file"});
    }
  }
  for (const auto& [name, want] : expected) {
    if (!compared.contains(&want)) checks.push_back({name, Verdict::Differs, "is not an output"});
  }
  return checks;
}

CallResult deliver(Outputs outputs, size_t call, const RunOptions& options) {
  if (!options.saves.empty()) write_npz(options.saves[call], {outputs.begin(), outputs.end()});
  if (!options.expects.empty()) return {.checks = check_outputs(outputs, options.expects[call], options)};
  return options.saves.empty() ? CallResult{.outputs = std::move(outputs)} : CallResult{};
}

InputFiles list_inputs(const RunOptions& options, const Manifest& manifest) {
  InputFiles inputs;
  inputs.add(options.feeds);
  inputs.add(options.expects);
  inputs.add(options.runner.emulator);
  inputs.add({options.runner.weights_file});
  inputs.add(files_to_link(options.runner, manifest));
  return inputs;
}

std::string signature_of(size_t call, const RunOptions& options) {
  return options.signatures.empty() ? "" : options.signatures[options.signatures.size() == 1 ? 0 : call];
}

}  // namespace

void check_options(const RunOptions& options) {
  if (options.feeds.empty() && !saves_state(options)) throw UserError("--feed is required");
  if (!options.renames.empty() && options.load_checkpoint.empty()) throw UserError("--rename needs --load-checkpoint");
  for (const auto& [flag, count] : {std::pair{"--save", options.saves.size()},
                                    {"--expect", options.expects.size()},
                                    {"--signature", options.signatures.size() == 1 ? 0 : options.signatures.size()}}) {
    if (count != 0 && count != options.feeds.size()) {
      throw UserError(fmt::format("give one {} for each --feed, not {} for {}", flag, count, options.feeds.size()));
    }
  }
}

RunResult run(const RunOptions& options) {
  check_options(options);
  const Manifest manifest = read_manifest(options.runner.folder);
  InputFiles inputs = list_inputs(options, manifest);
  StateFiles state(options, manifest, inputs);
  for (const std::string& path : options.saves) inputs.refuse_to_overwrite("--save", path);
  if (state.only_converts()) {
    state.convert();
    return {};
  }
  Runner runner(options.runner);
  state.prepare(runner);
  // A feed that is unfit fails in its turn, after the calls before it.
  std::vector<std::variant<int, UserError>> calls;
  for (size_t i = 0; i < options.feeds.size(); ++i) {
    try {
      calls.emplace_back(runner.add_call(options.feeds[i], signature_of(i, options)));
    } catch (const UserError& error) {
      calls.emplace_back(error);
      if (!options.keep_going) break;
    }
  }
  runner.run(options.keep_going);

  RunResult result{.log = runner.log()};
  for (size_t i = 0; i < calls.size(); ++i) {
    try {
      if (const auto* error = std::get_if<UserError>(&calls[i])) throw UserError(*error);
      result.calls.push_back(deliver(runner.outputs(std::get<int>(calls[i])), i, options));
    } catch (const UserError& error) {
      result.calls.push_back({.error = error.what()});
      if (options.keep_going) continue;
      if (saves_state(options)) result.log.warnings.emplace_back("the state is not saved, since a call failed");
      return result;
    }
  }
  state.finish(runner);
  return result;
}

}  // namespace ingot
