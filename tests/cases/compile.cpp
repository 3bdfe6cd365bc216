#include "tests/cases/compile.h"

#include <fmt/core.h>

#include "compiler/support/files.h"
#include "compiler/support/npz.h"
#include "compiler/support/process.h"

namespace ingot::cases {
namespace {

Command model_arguments(const Case& test) {
  Command arguments = {test.model};
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) arguments.insert(arguments.end(), {flag, value});
    }
  };
  add("--checkpoint", {test.checkpoint});
  add("--signature", test.signatures);
  add("--tags", test.tags);
  add("--input", test.inputs);
  add("--output", test.outputs);
  add("--init", test.init);
  add("--effect", test.effects);
  return arguments;
}

}  // namespace

Problems run_library(const Case& test, const std::string& ingot, const std::string& library, const Command& flags) {
  const TemporaryFolder folder;
  const auto saved = [&](size_t number) { return folder / fmt::format("{}.npz", number); };
  Command command = {ingot, "run", library, "--keep-going"};
  command.insert(command.end(), flags.begin(), flags.end());
  int expected_status = 0;
  for (size_t number = 0; number < test.runs.size(); ++number) {
    command.insert(command.end(), {"--feed", test.runs[number].feed, "--save", saved(number)});
    if (test.signatures.size() > 1) command.insert(command.end(), {"--signature", test.runs[number].signature});
    if (test.runs[number].expect.empty()) expected_status = 1;
  }
  if (!test.variables.empty()) command.insert(command.end(), {"--save-variables", folder / "variables.npz"});
  const ProcessResult result = run_process(command);
  if (result.status != expected_status) return {fmt::format("run ended with {}: {}", result.status, result.output)};
  Problems problems = test.variables.empty() ? Problems() : compare_variables(test, read_npz(folder / "variables.npz"));
  for (size_t number = 0; number < test.runs.size(); ++number) {
    if (is_file(saved(number))) {
      const Problems found = compare_outputs(test, number, read_npz(saved(number)));
      problems.insert(problems.end(), found.begin(), found.end());
    } else if (!test.runs[number].expect.empty()) {
      problems.push_back(fmt::format("run {} failed: {}", number, result.output));
    }
  }
  return problems;
}

Problems compile_case(const Case& test, const std::string& ingot, const std::string& backend, const Command& flags) {
  const TemporaryFolder folder;
  Command command = {ingot, "compile", "-o", folder / "library", "--name", "model", "--backend", backend};
  command.insert(command.end(), flags.begin(), flags.end());
  for (std::string& argument : model_arguments(test)) command.push_back(std::move(argument));
  const ProcessResult result = run_process(command);
  if (result.status == 1) return compare_refusal(test, result.output);
  if (result.status != 0) return {fmt::format("compile ended with {}: {}", result.status, result.output)};
  return test.refusal_words.empty() ? run_library(test, ingot, folder / "library") : Problems{"should be refused"};
}

}  // namespace ingot::cases
