// The input is a V2 checkpoint's index, and then a whole V1 checkpoint.
#include "compiler/frontend/model.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "tests/fuzz/entry.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  write_file(folder / "model.pbtxt", "node { name: 'n' op: 'NoOp' }");
  write_file(folder / "new.index", input);
  write_file(folder / "new.data-00000-of-00001", std::string(256, '\1'));
  write_file(folder / "old", input);
  for (const char* prefix : {"new", "old"}) {
    try {
      const tf::Model model = tf::load_model({folder / "model.pbtxt", folder / prefix});
      for (const auto& entry : model.checkpoint->entries()) model.checkpoint->read(entry.first);
    } catch (const UserError&) {
      // A refusal is the right answer to most inputs.
    }
  }
}
