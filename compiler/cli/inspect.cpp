// `ingot inspect`: what is in a model, and whether it compiles.
#include "compiler/api/inspect.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/json.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"

namespace ingot {
namespace {

constexpr int kJsonVersion = 1;

int64_t variable_bytes(const Inspection& found) {
  int64_t total = 0;
  for (const VariableSummary& variable : found.variables) total += std::min(variable.bytes, INT64_MAX - total);
  return total;
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json tensor_json(const TensorSummary& tensor) {
  Json shape = tensor.shape ? Json::array() : Json();
  for (const int64_t size : tensor.shape.value_or(Ints())) shape.push_back(size < 0 ? Json() : Json(size));
  return {{"name", tensor.name}, {"type", or_null(tensor.type)}, {"shape", shape}};
}

Json tensors_json(const std::vector<TensorSummary>& tensors) {
  Json list = Json::array();
  for (const TensorSummary& tensor : tensors) list.push_back(tensor_json(tensor));
  return list;
}

Command compile_command_line(const Command& arguments, const Command& suggested) {
  Command command = {"ingot", "compile"};
  for (const Command& part : {arguments, suggested, Command{"-o", "out"}})
    command.insert(command.end(), part.begin(), part.end());
  return command;
}

std::string as_json(const Inspection& found, const Command& arguments) {
  Json training = Json::array();
  for (const TrainingSummary& step : found.training) {
    training.push_back({{"effect", step.effect},
                        {"outputs", step.outputs},
                        {"problem", or_null(step.problem)},
                        {"command", compile_command_line(arguments, step.suggested_arguments)}});
  }
  Json signatures = Json::object(), loops = Json::array(), variables = Json::array(), ops = Json::array();
  for (const auto& [key, signature] : found.all_signatures) {
    signatures[key] = {{"inputs", tensors_json(signature.inputs)}, {"outputs", tensors_json(signature.outputs)}};
  }
  for (const LoopSummary& loop : found.loops) {
    loops.push_back({{"name", loop.name}, {"form", loop.form}, {"variable_count", loop.variable_count}});
  }
  for (const VariableSummary& variable : found.variables) {
    variables.push_back(tensor_json({variable.name, variable.type, variable.shape}));
    variables.back()["bytes"] = variable.bytes;
  }
  for (const OpSummary& op : found.ops) {
    ops.push_back({{"op", op.op}, {"count", op.count}, {"first_node", op.first_node}, {"supported", op.is_supported}});
  }
  return to_text({{"format_version", kJsonVersion},
                  {"format", found.format},
                  {"producer", found.version},
                  {"tensorflow_version", or_null(found.tensorflow_version)},
                  {"checkpoint", or_null(found.checkpoint ? found.checkpoint->path : "")},
                  {"tags", found.tags},
                  {"tag_sets", found.all_tag_sets},
                  {"signatures", signatures},
                  {"examined_signatures", found.signatures},
                  {"node_count", found.node_count},
                  {"live_node_count", found.live_node_count},
                  {"inputs", tensors_json(found.inputs)},
                  {"outputs", tensors_json(found.outputs)},
                  {"loops", loops},
                  {"variables", variables},
                  {"variable_bytes", variable_bytes(found)},
                  {"constant_bytes", found.constant_bytes},
                  {"ops", ops},
                  {"compiles", found.problem.empty()},
                  {"problem", or_null(found.problem)},
                  {"command", compile_command_line(arguments, found.suggested_arguments)},
                  {"left_out", found.left_out},
                  {"training", training}});
}

std::string describe(const std::string& type, const std::optional<Ints>& shape) {
  if (!shape) return type.empty() ? "unknown type and shape" : type + ", unknown rank";
  std::vector<std::string> sizes;
  for (const int64_t size : *shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return fmt::format("{}[{}]", type, join(sizes, ","));
}

std::string section(const std::string& title, Rows rows) {
  constexpr size_t kMostRows = 30;
  if (rows.empty()) return "";
  const size_t left_out = rows.size() - std::min(rows.size(), kMostRows);
  rows.resize(rows.size() - left_out);
  return fmt::format("\n{}\n{}{}", title, format_table(rows),
                     left_out > 0 ? fmt::format("  and {} more, which --json lists\n", left_out) : "");
}

Rows port_rows(const std::vector<TensorSummary>& inputs, const std::vector<TensorSummary>& outputs) {
  Rows rows;
  for (const auto& input : inputs) rows.push_back({"input", input.name, describe(input.type, input.shape)});
  for (const auto& output : outputs) rows.push_back({"output", output.name, describe(output.type, output.shape)});
  return rows;
}

std::string overview(const Inspection& found) {
  Rows rows = {{"format", found.format}, {"producer", found.producer}};
  if (found.checkpoint) {
    rows.push_back(
        {"checkpoint", fmt::format("{}, {} tensors", found.checkpoint->path, found.checkpoint->tensor_count)});
  }
  for (const std::vector<std::string>& tags : found.all_tag_sets) {
    rows.push_back(
        {"tags", join(tags, ",") + (found.all_tag_sets.size() > 1 && tags == found.tags ? " (chosen)" : "")});
  }
  rows.push_back({"nodes", fmt::format("{} in the file, {} live", found.node_count, found.live_node_count)});
  rows.push_back({"constants", format_bytes(found.constant_bytes)});
  return format_table(rows, "");
}

std::string op_sections(const Inspection& found) {
  Rows unsupported;
  std::vector<std::string> live;
  for (const OpSummary& op : found.ops) {
    live.push_back(fmt::format("{} x{}", op.op, op.count));
    if (!op.is_supported) unsupported.push_back({live.back(), "first at " + op.first_node});
  }
  return (live.empty() ? "" : "\nlive ops\n" + wrap_list(live)) + section("unsupported ops", unsupported);
}

std::string training_sections(const Inspection& found, const Command& arguments) {
  std::string text;
  for (const TrainingSummary& step : found.training) {
    text += fmt::format("\nThe train op '{}' ", step.effect);
    text += step.problem.empty() ? fmt::format("compiles, with the output {}:\n", quoted_list(step.outputs))
                                 : fmt::format("does not compile as it is:\nerror: {}\n\nStart from:\n", step.problem);
    text += "  " + to_shell_text(compile_command_line(arguments, step.suggested_arguments)) + "\n";
  }
  return text;
}

std::string as_text(const Inspection& found, const Command& arguments) {
  std::string text = overview(found);
  const Rows examined = port_rows(found.inputs, found.outputs);
  bool is_shown = false;
  for (const auto& [key, signature] : found.all_signatures) {
    const Rows rows = port_rows(signature.inputs, signature.outputs);
    const bool is_examined = found.signatures == std::vector{key} && rows == examined;
    text += section(fmt::format("signature {}{}", key, is_examined ? " (examined below)" : ""), rows);
    is_shown |= is_examined;
  }
  if (!is_shown) text += section("inputs and outputs", examined);
  Rows left_out, loops, variables;
  for (const std::string& sink : found.left_out) left_out.push_back({sink});
  text += section("sinks that are left out", left_out);
  for (const LoopSummary& loop : found.loops) {
    loops.push_back({loop.name, loop.form, fmt::format("{} variables", loop.variable_count)});
  }
  for (const VariableSummary& variable : found.variables) {
    variables.push_back({variable.name, describe(variable.type, variable.shape), format_bytes(variable.bytes)});
  }
  text += section("loops", loops) + section("variables, " + format_bytes(variable_bytes(found)), variables);
  text += op_sections(found) + training_sections(found, arguments);
  text += found.problem.empty()
              ? "\nIt compiles:\n"
              : fmt::format("\nIt does not compile as it is:\nerror: {}\n\nStart from:\n", found.problem);
  return text + "  " + to_shell_text(compile_command_line(arguments, found.suggested_arguments)) + "\n";
}

}  // namespace

ExitStatus inspect_command(const ModelOptions& options, const Command& arguments, bool json) {
  const Inspection found = inspect(options);
  print_result((json ? as_json : as_text)(found, arguments));
  return kSuccess;
}

}  // namespace ingot
