// Runs a batch in the interpreter, and through the ingot program.
#include "tests/random_graphs/batch.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/verifier.h"
#include "compiler/passes/optimize.h"
#include "compiler/passes/tune/slice_batch.h"
#include "compiler/support/files.h"
#include "compiler/support/npz.h"
#include "compiler/support/process.h"

namespace ingot::test {
namespace {

constexpr const char* kIngot = INGOT_BINARY_DIR "/ingot";
constexpr const char* kModel = "model.pbtxt";

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string feed_file(size_t run) { return fmt::format("{}.in.npz", run); }
std::string result_file(size_t run) { return fmt::format("{}.out.npz", run); }

void write_inputs(const Batch& batch, const std::string& folder) {
  write_file(join_path(folder, kModel), batch.graph.text());
  for (size_t run = 0; run < batch.feeds.size(); ++run) write_npz(join_path(folder, feed_file(run)), batch.feeds[run]);
}

std::string difference(const Array& found, const Array& expected, double tolerance) {
  if (found.dtype() != expected.dtype() || found.shape() != expected.shape()) {
    return fmt::format("{}{}, expected {}{}", to_string(found.dtype()), to_string(found.shape()),
                       to_string(expected.dtype()), to_string(expected.shape()));
  }
  for (int64_t n = 0; n < found.size(); ++n) {
    const double wanted = expected.double_at(n);
    const double allowed = is_float(found.dtype()) ? tolerance * (1 + std::abs(wanted)) : 0;
    if (!(std::abs(found.double_at(n) - wanted) <= allowed)) {
      return fmt::format("element {} of {} is {}, expected {}", n, to_string(found.shape()), found.double_at(n),
                         wanted);
    }
  }
  return "";
}

std::string check_back_end(const Batch& batch, const std::vector<Arrays>& expected, const std::string& backend) {
  const TemporaryFolder folder;
  write_inputs(batch, folder.path());
  Command compile = {kIngot, "compile", kModel, "-o", "out", "--backend", backend};
  for (const auto& feed : batch.feeds[0]) compile.insert(compile.end(), {"--input", feed.first});
  for (const std::string& name : batch.outputs) compile.insert(compile.end(), {"--output", name});
  for (const std::string& name : batch.graph.initialisers()) compile.insert(compile.end(), {"--init", name});
  for (const std::string& flag : split_command(setting("INGOT_RANDOM_FLAGS"))) compile.push_back(flag);
  Command run = {kIngot, "run", "out"};
  for (size_t n = 0; n < batch.feeds.size(); ++n)
    run.insert(run.end(), {"--feed", feed_file(n), "--save", result_file(n)});
  for (const Command& command : {compile, run}) {
    const ProcessResult result = run_process(command, folder.path());
    if (result.status == 0) continue;
    const std::string_view output = result.output;
    constexpr size_t kShown = 600;
    return fmt::format("`ingot {}` ended with status {}: {}\n", command[1], result.status,
                       output.substr(output.size() - std::min(output.size(), kShown)));
  }
  std::vector<Arrays> found;
  for (size_t n = 0; n < batch.feeds.size(); ++n) found.push_back(read_npz(folder / result_file(n)));
  return compare(found, expected, batch.tolerance);
}

std::string json_list(const std::vector<std::string>& items, std::string_view quote = "\"") {
  std::string text;
  for (const std::string& item : items) text += fmt::format("{0}{1}{2}{1}", text.empty() ? "" : ", ", quote, item);
  return text;
}

}  // namespace

void Batch::add_output(uint64_t seed, const Tensor& tensor) {
  graph.output(outputs.emplace_back(fmt::format("seed{}_{}", seed, outputs.size())), tensor);
}

std::vector<Seeds> seed_batches(uint64_t default_count, uint64_t batch_size) {
  Seeds all{0, default_count};
  if (const std::string asked = setting("INGOT_RANDOM_GRAPHS"); !asked.empty()) {
    const size_t plus = asked.find('+');
    all = {plus == asked.npos ? 0 : std::stoull(asked), std::stoull(asked.substr(plus + 1))};
  }
  std::vector<Seeds> batches;
  for (uint64_t done = 0; done < all.count; done += batch_size) {
    batches.push_back({all.first + done, std::min(batch_size, all.count - done)});
  }
  return batches;
}

std::vector<Arrays> interpret(const Batch& batch, Passes passes) {
  const TemporaryFolder folder;
  write_file(folder / kModel, batch.graph.text());
  ImportOptions options{.outputs = batch.outputs, .init_nodes = batch.graph.initialisers()};
  for (const auto& feed : batch.feeds[0]) options.inputs.push_back({feed.first});
  ir::Program program = tf::import_model(tf::load_model({folder / kModel}), options).program;
  ir::verify(program);
  if (passes == Passes::All) {
    optimize(program, {}, [&](std::string_view) { ir::verify(program); });
    // These tensors are too small for it otherwise.
    passes::slice_batch(program, {0, 0});
    ir::verify(program);
  }
  Interpreter interpreter(program);
  std::vector<Arrays> results;
  for (const Arrays& feeds : batch.feeds) {
    std::vector<Array> inputs;
    for (const auto& feed : feeds) inputs.push_back(feed.second);
    const std::vector<Array> outputs = interpreter.run(program.functions[0], inputs);
    results.emplace_back();
    for (size_t k = 0; k < outputs.size(); ++k) results.back()[batch.outputs[k]] = outputs[k];
  }
  return results;
}

std::string compare(const std::vector<Arrays>& found, const std::vector<Arrays>& expected, double tolerance) {
  std::string problems;
  for (const auto& output : expected[0]) {
    const std::string& name = output.first;
    for (size_t run = 0; run < expected.size(); ++run) {
      const std::string problem = difference(found[run].at(name), expected[run].at(name), tolerance);
      if (problem.empty()) continue;
      problems += fmt::format("{} in call {}: {}\n", name, run, problem);
      break;
    }
  }
  return problems;
}

std::string check_back_ends(const Batch& batch, const std::vector<Arrays>& expected) {
  const std::string only = setting("INGOT_RANDOM_BACKEND");
  std::string problems = compare(interpret(batch, Passes::All), expected, batch.tolerance);
  if (!problems.empty()) return "after the passes, in the interpreter:\n" + problems;
  for (const std::string backend : {"llvm", "cpp"}) {
    const std::string found = only.empty() || only == backend ? check_back_end(batch, expected, backend) : "";
    if (!found.empty()) problems += fmt::format("with --backend {}:\n{}", backend, found);
  }
  return problems;
}

void save_if_asked(const Batch& batch, const std::vector<Arrays>& expected, const std::string& name) {
  if (setting("INGOT_RANDOM_SAVE").empty()) return;
  const std::string folder = join_path(setting("INGOT_RANDOM_SAVE"), name);
  write_inputs(batch, folder);
  std::vector<std::string> inputs, runs;
  for (const auto& feed : batch.feeds[0]) inputs.push_back(fmt::format(R"("{}": null)", feed.first));
  for (size_t run = 0; run < expected.size(); ++run) {
    write_npz(join_path(folder, result_file(run)), expected[run]);
    runs.push_back(fmt::format(R"({{"feed": "{}", "expect": "{}"}})", feed_file(run), result_file(run)));
  }
  write_file(
      join_path(folder, "case.json"),
      fmt::format(R"({{"about": "Random graphs.", "oracle": "Ingot's interpreter", "model": "{0}", "inputs": {{{1}}},
 "outputs": [{2}], "init": [{3}], "rtol": {4}, "atol": {4}, "runs": [{5}]}})",
                  kModel, json_list(inputs, ""), json_list(batch.outputs), json_list(batch.graph.initialisers()),
                  batch.tolerance, json_list(runs, "")));
}

}  // namespace ingot::test
