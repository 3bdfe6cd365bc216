// The input is a pattern, a line end, and the text to search.
#include "compiler/frontend/tensorflow/import.h"
#include "compiler/interpreter/interpreter.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  const size_t end = input.find('\n');
  if (end == std::string_view::npos) return;
  constexpr tf::DataType kString{7};
  tf::Model model;
  model.graph.nodes = {
      {"text", "Placeholder", {}, {{"dtype", {kString}}}},
      {"replaced",
       "StaticRegexReplace",
       {"text"},
       {{"pattern", {std::string(input.substr(0, end))}}, {"rewrite", {std::string(end % 2 ? "\\0" : "\\1")}}}}};
  ir::Program program;
  const ImportOptions options{.inputs = {parse_input_request("text=")}, .outputs = {"replaced"}};
  if (!unless_refused([&] { program = tf::import_model(model, options).program; })) return;
  const Array text = Array::from_strings({}, {std::string(input.substr(end + 1))});
  const Array replaced = Interpreter(program).run(program.functions[0], {text})[0];
  // Replacing each match by itself changes nothing.
  INGOT_ASSERT(end % 2 == 0 || replaced == text);
}
