// `ingot run`: calls a library on arrays from files, and saves, compares or prints the outputs.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <variant>

#include "compiler/driver/compare.h"
#include "compiler/driver/console.h"
#include "compiler/driver/runner.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"
#include "compiler/support/npz.h"

namespace ingot {
namespace {

void print_outputs(const std::string& feed, const Outputs& outputs) {
  constexpr int64_t kMostShown = 8;
  Rows rows;
  for (const auto& [name, array] : outputs) {
    std::vector<std::string> elements;
    for (int64_t i = 0; i < std::min(array.size(), kMostShown); ++i) elements.push_back(format_element(array, i));
    if (array.size() > kMostShown) elements.emplace_back("...");
    rows.push_back({name, type_name(array.dtype()) + to_string(array.shape()), join(elements, " ")});
  }
  print_result(fmt::format("{}:\n{}", feed, format_table(rows)));
}

// Returns the names of the outputs that differ.
std::vector<std::string> compare_outputs(const Outputs& outputs, const std::string& path, const RunOptions& options) {
  const Arrays expected = read_npz(path);
  if (expected.empty()) throw UserError(fmt::format("'{}' has no arrays to compare with", path));
  Rows rows;
  std::vector<std::string> differing;
  const auto add = [&](const std::string& name, const Comparison& result) {
    rows.push_back({result.passes ? "ok" : "FAIL", name, result.text});
    if (!result.passes) differing.push_back(name);
  };
  std::set<const Array*> compared;
  for (const auto& [name, got] : outputs) {
    if (const Array* want = find_array(expected, name)) {
      add(name, compare(got, *want, options.rtol, options.atol));
      compared.insert(want);
    } else {
      rows.push_back({"-", name, "is not in the file"});
    }
  }
  for (const auto& [name, want] : expected) {
    if (!compared.contains(&want)) add(name, {false, "is not an output"});
  }
  print_result(fmt::format("{}:\n{}", path, format_table(rows)));
  return differing;
}

// Returns whether the outputs are as expected.
bool deliver(const Outputs& outputs, size_t call, const RunOptions& options) {
  if (!options.saves.empty()) write_npz(options.saves[call], {outputs.begin(), outputs.end()});
  if (options.expects.empty()) {
    if (options.saves.empty()) print_outputs(options.feeds[call], outputs);
    return true;
  }
  const std::vector<std::string> differing = compare_outputs(outputs, options.expects[call], options);
  if (differing.empty()) return true;
  print_error(fmt::format("the results differ from '{}' in {}, with --rtol {} and --atol {}", options.expects[call],
                          quoted_list(differing), options.rtol, options.atol));
  return false;
}

}  // namespace

ExitStatus run_command(const RunOptions& options) {
  Runner runner(options.runner);
  // A feed that is unfit fails in its turn, after the calls before it.
  std::vector<std::variant<int, UserError>> calls;
  for (size_t i = 0; i < options.feeds.size(); ++i) {
    try {
      calls.emplace_back(runner.add_call(options.feeds[i], options.signatures.empty() ? "" : options.signatures[i]));
    } catch (const UserError& error) {
      calls.emplace_back(error);
      if (!options.keep_going) break;
    }
  }
  runner.run(options.keep_going);

  ExitStatus status = kSuccess;
  for (size_t i = 0; i < calls.size(); ++i) {
    try {
      if (const auto* error = std::get_if<UserError>(&calls[i])) throw UserError(*error);
      if (!deliver(runner.outputs(std::get<int>(calls[i])), i, options)) status = kFailure;
    } catch (const UserError& error) {
      print_error(fmt::format("the call with '{}' failed: {}", options.feeds[i], error.what()));
      status = kFailure;
      if (!options.keep_going) break;
    }
  }
  return status;
}

}  // namespace ingot
