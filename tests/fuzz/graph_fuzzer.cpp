// The input is a model file of any format. What imports must also verify.
#include "compiler/frontend/import.h"
#include "compiler/ir/verifier.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "tests/fuzz/entry.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  write_file(folder / "model", input);
  try {
    ir::verify(tf::import_model(tf::load_model({folder / "model"}), {}).program);
  } catch (const UserError&) {
    // A refusal is the right answer to most inputs.
  }
}
