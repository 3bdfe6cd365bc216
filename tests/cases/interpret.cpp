#include "tests/cases/interpret.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/formats.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verifier.h"
#include "compiler/passes/optimize.h"
#include "compiler/support/npz.h"

namespace ingot::cases {
namespace {

const ir::Function& function_of(const ir::Program& program, const Run& run) {
  if (run.signature.empty()) return program.functions.at(0);
  return program.functions.at(std::ranges::find(program.functions, run.signature, &ir::Function::name) -
                              program.functions.begin());
}

Problems interpret_run(const Case& test, size_t number, const ir::Function& function, Interpreter& interpreter) {
  const Arrays feed = read_npz(test.runs[number].feed);
  std::vector<Array> inputs;
  for (const ir::Input& input : function.inputs) {
    if (!feed.contains(input.name)) return {fmt::format("run {} does not feed '{}'", number, input.name)};
    inputs.push_back(feed.at(input.name));
  }
  Arrays outputs;
  try {
    const std::vector<Array> results = interpreter.run(function, inputs);
    for (size_t i = 0; i < results.size(); ++i) outputs.emplace(function.output_names[i], results[i]);
  } catch (const CallFailure& failure) {
    if (test.runs[number].expect.empty()) return {};
    return {fmt::format("run {} failed: {}", number, failure.what())};
  }
  return compare_outputs(test, number, outputs);
}

}  // namespace

LoadOptions load_options(const Case& test) { return {test.model, test.checkpoint, test.tags}; }

ImportOptions import_options(const Case& test) {
  ImportOptions options{
      .signatures = test.signatures, .outputs = test.outputs, .init_nodes = test.init, .effects = test.effects};
  for (const std::string& input : test.inputs) options.inputs.push_back(parse_input_request(input));
  return options;
}

Problems interpret_case(const Case& test, const InterpretOptions& options) {
  Problems problems;
  try {
    Imported imported;
    ir::Program& program = imported.program;
    try {
      imported = open_model(load_options(test))->import(import_options(test));
    } catch (const UserError& refusal) {
      return compare_refusal(test, refusal.what());
    }
    if (!test.refusal_words.empty()) return {"should be refused"};
    if (options.optimize) optimize(program, {}, [&](std::string_view) { ir::verify(program); });
    if (options.print_ir) fmt::print("{}", ir::print(program));
    ir::verify(program);
    Interpreter interpreter(program);
    for (size_t number = 0; number < test.runs.size() && number < options.max_runs; ++number) {
      const Problems found = interpret_run(test, number, function_of(program, test.runs[number]), interpreter);
      problems.insert(problems.end(), found.begin(), found.end());
    }
    if (options.max_runs < test.runs.size()) return problems;
    Arrays variables;
    for (const TrainedVariable& variable : imported.links.variables) {
      const auto state = std::ranges::find(program.states, variable.name, &ir::State::name);
      if (state != program.states.end())
        variables.emplace(variable.key, interpreter.states()[state - program.states.begin()]);
    }
    std::ranges::copy(compare_variables(test, variables), std::back_inserter(problems));
  } catch (const std::exception& error) {
    problems.push_back(fmt::format("internal error: {}", error.what()));
  }
  return problems;
}

}  // namespace ingot::cases
