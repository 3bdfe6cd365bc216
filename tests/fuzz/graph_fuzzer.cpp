// The input is a model file of any format. What imports must also verify.
#include "compiler/frontend/tensorflow/import.h"
#include "compiler/ir/verifier.h"
#include "compiler/support/files.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  write_file(folder / "model", input);
  unless_refused([] {
    const tf::Model model = tf::load_model({folder / "model"});
    // A graph without these names gets its signature, or its evident outputs.
    ImportOptions options;
    for (const tf::Node& node : model.graph.nodes) {
      if (node.name == "fuzz_output") options.outputs = {node.name};
      if (node.name == "fuzz_init") options.init_nodes = {node.name};
    }
    ir::verify(tf::import_model(model, options).program);
  });
}
