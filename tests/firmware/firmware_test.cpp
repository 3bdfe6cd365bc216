// The recurrent model of samples/cortex_m against TensorFlow's results, on every target that can be emulated.
#include "compiler/support/files.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

constexpr const char* kSample = INGOT_SOURCE_DIR "/samples/cortex_m";
constexpr const char* kHere = INGOT_SOURCE_DIR "/tests/firmware";

// False, with a warning, if this build of Ingot was configured without the target.
bool compile(const Command& flags, const TemporaryFolder& folder) {
  const ProcessResult result =
      run_process(concatenate({join_path(INGOT_BINARY_DIR, "ingot"), "compile", join_path(kSample, "waveform.pb"),
                               "--output=probabilities", "-o", folder / "out"},
                              flags));
  if (result.output.find("INGOT_LLVM_TARGETS") != std::string::npos) {
    WARN("not tested: " << result.output);
    return false;
  }
  INFO(result.output);
  REQUIRE(result.status == 0);
  return true;
}

Command measure(const TemporaryFolder& folder) {
  return {kPython,  join_path(kHere, "measure.py"),      folder / "out",
          "--call", join_path(kHere, "waveform.in.npz"), join_path(kHere, "waveform.out.npz")};
}

TEST_CASE("the firmware sample builds and runs") {
  const std::string backend = GENERATE("cpp", "llvm");
  const TemporaryFolder folder;
  if (!compile({"--target=arm-none-eabi", "--no-build", "--backend", backend}, folder)) return;
  require_success({"cmake", "-S", kSample, "-B", folder / "build", "--toolchain", join_path(kSample, "cortex-m4.cmake"),
                   std::string("-DIngot_DIR=") + INGOT_BINARY_DIR, "-DBACKEND=" + backend});
  const std::string output = require_success({"cmake", "--build", folder / "build", "--target", "run"});
  CHECK_THAT(output, mentions("47 samples: sawtooth") && mentions("all results match") && !mentions("warning"));
}

TEST_CASE("the int8 firmware sample gives TFLite Micro's bytes") {
  const TemporaryFolder folder;
  require_success({"cmake", "-S", std::string(INGOT_SOURCE_DIR) + "/samples/tflite_micro", "-B", folder.path(),
                   "--toolchain", join_path(kSample, "cortex-m4.cmake"),
                   std::string("-DIngot_DIR=") + INGOT_BINARY_DIR});
  const std::string output = require_success({"cmake", "--build", folder.path(), "--target", "run"});
  CHECK_THAT(output, mentions("sawtooth, 99%") && mentions("all results match") && !mentions("warning"));
}

TEST_CASE("fine-tuning on the firmware raises its accuracy") {
  const TemporaryFolder folder;
  require_success({"cmake", "-S", std::string(INGOT_SOURCE_DIR) + "/samples/fine_tune", "-B", folder / "build",
                   "--toolchain", join_path(kSample, "cortex-m4.cmake"),
                   std::string("-DIngot_DIR=") + INGOT_BINARY_DIR});
  const std::string output = require_success({"cmake", "--build", folder / "build", "--target", "run"});
  const auto percent = [&](const std::string& label) {
    return std::stoi(output.substr(output.find(label) + label.size()));
  };
  REQUIRE_THAT(output, mentions("after 0 steps: ") && mentions("after 500 steps: ") && !mentions("warning"));
  CHECK(percent("after 0 steps: ") < 60);
  CHECK(percent("after 500 steps: ") > 90);
}

TEST_CASE("a looping model runs in exactly its stated memory on every target") {
  const std::string backend = GENERATE("cpp", "llvm");
  using Names = std::pair<std::string, std::string>;
  const auto [triple, cpu] = GENERATE(Names{"arm-none-eabi", "cortex-m4"}, Names{"arm-none-eabi", "cortex-m7"},
                                      Names{"aarch64-linux-gnu", "armv8-a"}, Names{"arm-linux-gnueabihf", "armv7-a"},
                                      Names{"arm-linux-gnueabihf", "armv7-a+neon"},
                                      Names{"riscv64-linux-gnu", "rv64gc"}, Names{"wasm32-wasi", "simd128"});
  CAPTURE(backend, cpu);
  const TemporaryFolder folder;
  if (!compile({"--input=samples=time<=64", "--backend", backend, "--target", triple, "--cpu", cpu}, folder)) return;
  require_success(concatenate(measure(folder),
                              triple == "arm-none-eabi" ? Command{"--max-code=12288", "--max-ram=16384"} : Command{}));
}

TEST_CASE("every microcontroller gives TensorFlow's results, and its instructions are counted") {
  const auto [triple, cpu, backend] = GENERATE(table<std::string, std::string, std::string>({
      {"arm-none-eabi", "cortex-m0plus", "cpp"},
      {"thumbv6m-none-eabi", "cortex-m0", "llvm"},
      {"thumbv7m-none-eabi", "cortex-m3", "llvm"},
      {"thumbv7em-none-eabi", "cortex-m4", "cpp"},
      {"thumbv7em-none-eabi", "cortex-m7", "llvm"},
      {"thumbv8m.main-none-eabi", "cortex-m33", "llvm"},
      {"thumbv8.1m.main-none-eabi", "cortex-m55", "llvm"},
      {"arm-none-eabi", "cortex-m33", "llvm"},
      {"arm-none-eabi", "cortex-m55", "llvm"},
      {"arm-none-eabi", "cortex-m85", "cpp"},
      {"arm-none-eabi", "cortex-m85", "llvm"},
      {"riscv32-unknown-elf", "rv32imc", "cpp"},
      {"riscv32-unknown-elf", "rv32imc", "llvm"},
  }));
  CAPTURE(triple, cpu, backend);
  const TemporaryFolder folder;
  if (!compile({"--input=samples=time<=64", "--backend", backend, "--target", triple, "--cpu", cpu}, folder)) return;
  const std::string figures = require_success(measure(folder));
  // The call makes some 50,000 multiply-adds. Helium does four at once, and soft float takes up to 200 steps for one.
  const int instructions = std::stoi(figures.substr(figures.rfind(' ')));
  CHECK_THAT(figures, mentions("instructions"));
  CHECK((instructions > 10'000 && instructions < 30'000'000));
}

#ifdef __x86_64__
TEST_CASE("the tiles of each x86-64 vector unit give TensorFlow's results") {
  const std::string cpu = GENERATE("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4");
  CAPTURE(cpu);
  const TemporaryFolder folder;
  const std::string compiler = cpu == "x86-64-v4" ? INGOT_SOURCE_DIR "/tests/backend/programs/avx512_on_avx2" : "c++";
  require_success({"env", "CXX=" + to_shell_text({compiler}), join_path(INGOT_BINARY_DIR, "ingot"), "compile",
                   join_path(kSample, "waveform.pb"), "--input=samples=time<=64", "--output=probabilities", "--cpu",
                   cpu, "-o", folder / "out"});
  require_success(measure(folder));
}
#endif

TEST_CASE("a firmware refuses an input past its bound") {
  const TemporaryFolder folder;
  REQUIRE(compile({"--input=samples=time<=63", "--target=arm-none-eabi"}, folder));
  CHECK_THAT(require_status(1, measure(folder)), mentions("axis 0 has size 64, but must have from 0 to 63"));
}

}  // namespace
}  // namespace ingot::test
