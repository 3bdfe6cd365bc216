// The input is a .tflite file. What imports must also compile.
#include "compiler/frontend/tflite/format.h"
#include "compiler/support/files.h"
#include "tests/fuzz/compile.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  write_file(folder / "model", input);
  unless_refused([] { compile_to_loops(tflite::format().load({folder / "model"})->import({}).program); });
}
