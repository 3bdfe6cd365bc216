// TFLite's integer ops, bit for bit, with the Arm instructions that this machine lacks.
#include "compiler/support/files.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

TEST_CASE("integer kernels are exact with the DSP extension, Helium and NEON") {
  const auto [name, cpu, backend] = GENERATE(table<std::string, std::string, std::string>({
      {"micro_i8", "cortex-m4", "llvm"},
      {"micro_i8", "cortex-m4", "cpp"},
      {"micro_i8", "cortex-m55", "cpp"},
      {"micro_i16", "cortex-m55", "llvm"},
      {"masked_lanes", "cortex-m55", "cpp"},
      {"chains", "cortex-m4", "llvm"},
      {"chains", "cortex-m55", "llvm"},
      {"chains", "armv8-a", "llvm"},
      {"chains", "armv8.2-a+dotprod", "llvm"},
  }));
  CAPTURE(name, cpu, backend);
  const ProcessResult result = run_process(
      {kPython, join_path(INGOT_SOURCE_DIR, "tests/firmware/check_cases.py"), join_path(INGOT_BINARY_DIR, "ingot"),
       fixture("tflite/" + name), "--", "--target", cpu.starts_with("cortex") ? "arm-none-eabi" : "aarch64-linux-gnu",
       "--cpu", cpu, "--backend", backend});
  if (result.output.find("INGOT_LLVM_TARGETS") != std::string::npos) {
    WARN("not tested: " << result.output);
    return;
  }
  CHECK(result.output == "1 of 1 passed\n");
}

}  // namespace
}  // namespace ingot::test
