// TFLite's integer ops, bit for bit, with the Cortex-M instructions that no hosted target has.
#include "compiler/support/files.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

TEST_CASE("integer kernels are exact with the DSP extension and with Helium") {
  const auto [name, cpu, backend] = GENERATE(table<std::string, std::string, std::string>({
      {"micro_i8", "cortex-m4", "llvm"},
      {"micro_i8", "cortex-m4", "cpp"},
      {"micro_i8", "cortex-m55", "cpp"},
      {"micro_i16", "cortex-m55", "llvm"},
  }));
  CAPTURE(name, cpu, backend);
  const std::string recorded = fixture("tflite/" + name + "/");
  const TemporaryFolder folder;
  const ProcessResult compiled =
      run_process({join_path(INGOT_BINARY_DIR, "ingot"), "compile", recorded + "model.tflite", "-o", folder.path(),
                   "--target", "arm-none-eabi", "--cpu", cpu, "--backend", backend});
  if (compiled.output.find("INGOT_LLVM_TARGETS") != std::string::npos) {
    WARN("not tested: " << compiled.output);
    return;
  }
  INFO(compiled.output);
  REQUIRE(compiled.status == 0);
  require_success({kPython, join_path(INGOT_SOURCE_DIR, "tests/firmware/measure.py"), folder.path(), "--call",
                   recorded + "0.in.npz", recorded + "0.out.npz"});
}

}  // namespace
}  // namespace ingot::test
