// The input is an .onnx file, which is also the only external data that it can name. What imports must also compile.
#include "compiler/frontend/onnx/format.h"
#include "compiler/support/files.h"
#include "tests/fuzz/compile.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/refusals.h"

using namespace ingot;

void fuzz(std::string_view input) {
  static const TemporaryFolder folder;
  write_file(folder / "weights.bin", input);
  unless_refused([] { compile_to_loops(onnx::format().load({folder / "weights.bin"})->import({}).program); });
}
