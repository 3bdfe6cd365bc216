// ingot_add_model compiles for the core and the float ABI that a firmware project's own flags choose.
#include "compiler/support/files.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

// The int8 sample, with other flags than its toolchain file's.
Command configure(const TemporaryFolder& folder, const std::string& flags, const std::string& backend) {
  const std::string samples = INGOT_SOURCE_DIR "/samples", all = flags + " -mthumb -mno-unaligned-access";
  return {"cmake",
          "-S" + samples + "/tflite_micro",
          "-B" + folder.path(),
          "--toolchain=" + samples + "/cortex_m/cortex-m4.cmake",
          std::string("-DIngot_DIR=") + INGOT_BINARY_DIR,
          "-DBACKEND=" + backend,
          "-DCMAKE_C_FLAGS=" + all,
          "-DCMAKE_CXX_FLAGS=" + all};
}

TEST_CASE("a model follows its project's -mcpu, -march and -mfloat-abi") {
  const auto [flags, backend, triple, cpu] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"-mcpu=cortex-m0", "llvm", "thumbv6m-none-eabi", "cortex-m0"},
      {"-march=armv7-m", "cpp", "thumbv7m-none-eabi", "cortex-m3"},
      {"-mcpu=cortex-m4", "llvm", "thumbv7em-none-eabi", "cortex-m4"},
      {"-mcpu=cortex-m4 -mfloat-abi=softfp", "cpp", "thumbv7em-none-eabi", "cortex-m4"},
      {"-mcpu=cortex-m7 -mfloat-abi=hard", "llvm", "thumbv7em-none-eabihf", "cortex-m7"},
      {"-mcpu=cortex-m23", "llvm", "thumbv6m-none-eabi", "cortex-m0plus"},
      {"-mcpu=cortex-m33+nodsp", "llvm", "thumbv7m-none-eabi", "cortex-m3"},
      {"-mcpu=cortex-m55+nomve -mfloat-abi=hard", "llvm", "thumbv8m.main-none-eabihf", "cortex-m33"},
      {"-mcpu=cortex-m55 -mfloat-abi=hard", "llvm", "thumbv8.1m.main-none-eabihf", "cortex-m55"},
  }));
  CAPTURE(flags, backend);
  const TemporaryFolder folder;
  require_success(configure(folder, flags, backend));
  // The sample's board is a Cortex-M4, so a firmware for Armv8-M is only linked.
  const bool runs = flags.find("m23") == std::string::npos && flags.find("m33") == std::string::npos &&
                    flags.find("m55") == std::string::npos;
  const std::string output = require_success({"cmake", "--build", folder.path(), "--target", runs ? "run" : "all"});
  if (runs) CHECK_THAT(output, mentions("all results match"));
  // The model is all integers, so it links none of the routines of soft float.
  CHECK_THAT(require_success({"arm-none-eabi-nm", folder / "firmware.elf"}),
             mentions("waveform_run") && !mentions("__aeabi_f") && !mentions("__aeabi_d"));
  CHECK_THAT(read_file(folder / "ingot/waveform/ingot.json"),
             mentions('"' + triple + '"') && mentions('"' + cpu + '"'));
}

TEST_CASE("a core for which no library would be safe is refused, with the way out") {
  const TemporaryFolder folder;
  CHECK_THAT(require_status(1, configure(folder, "-mcpu=cortex-m33+nodsp -mfloat-abi=hard", "llvm")),
             mentions("DSP") && mentions("-mfloat-abi=softfp"));
}

}  // namespace
}  // namespace ingot::test
