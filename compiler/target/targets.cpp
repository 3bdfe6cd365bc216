#include "compiler/target/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/process.h"
#include "runtime/processor.h"

namespace ingot {
namespace {

using enum Architecture;

// cmake/RuntimeBitcode.cmake lists the same triples.
constexpr Platform kPlatforms[] = {
    {"x86_64-linux-gnu", X86_64, System::Linux, "x86_64-linux-gnu-", "__x86_64__"},
    {"aarch64-linux-gnu", Aarch64, System::Linux, "aarch64-linux-gnu-", "__aarch64__"},
    {"arm-linux-gnueabihf", Arm, System::Linux, "arm-linux-gnueabihf-", "__arm__"},
    {"riscv64-linux-gnu", Riscv64, System::Linux, "riscv64-linux-gnu-", "__riscv"},
    {"wasm32-wasi", Wasm32, System::Wasi, "", "__wasm32__"},
    {"thumbv7em-none-eabihf", CortexM, System::None, "arm-none-eabi-", "__arm__"},
    {"arm64-apple-macos11", Aarch64, System::MacOs, "", "__aarch64__"},
    {"x86_64-apple-macos11", X86_64, System::MacOs, "", "__x86_64__"},
    {"x86_64-pc-windows-msvc", X86_64, System::Windows, "", "__x86_64__"},
};

// The first of an architecture is its default. A processor of level 3 that lacks PREFETCHW ignores it.
constexpr CpuModel kCpus[] = {
    {"x86-64-v3", X86_64, 8, 16, true, true, 3, "x86-64-v3", "+prfchw",
     "avx2,fma,f16c,bmi,bmi2,lzcnt,movbe,popcnt,prfchw"},
    {"x86-64", X86_64, 4, 16, false, false, 1, "x86-64", "", "sse2"},
    {"x86-64-v2", X86_64, 4, 16, false, false, 2, "x86-64-v2", "", "sse4.2,popcnt"},
    {"x86-64-v4", X86_64, 16, 32, true, true, 4, "x86-64-v4", "+prfchw",
     "avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx2,fma,f16c,bmi,bmi2,lzcnt,movbe,popcnt,prfchw"},
    {"armv8-a", Aarch64, 4, 32, true, true, 0, "generic", "+neon,+fp-armv8", ""},
    {"armv7-a", Arm, 1, 32, false, false, 0, "generic", "+armv7-a,+thumb-mode,+vfp3d16,-neon,-d32",
     "-march=armv7-a -mfpu=vfpv3-d16"},
    {"armv7-a+neon", Arm, 4, 16, true, true, 0, "generic", "+armv7-a,+thumb-mode,+neon,+vfp4,+fp16",
     "-march=armv7-a -mfpu=neon-vfpv4"},
    {"rv64gc", Riscv64, 1, 32, true, false, 0, "generic-rv64", "+m,+a,+f,+d,+c,+zicsr,+zifencei", ""},
    {"simd128", Wasm32, 4, 16, false, false, 0, "generic", "+simd128,+sign-ext,+mutable-globals", "-msimd128"},
    {"cortex-m4", CortexM, 1, 32, true, true, 0, "cortex-m4", "+thumb-mode,+strict-align",
     "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -mno-unaligned-access"},
    // Single precision, which every M7 with a floating-point unit has.
    {"cortex-m7", CortexM, 1, 32, true, true, 0, "cortex-m7", "+thumb-mode,+strict-align,-fp64",
     "-mcpu=cortex-m7 -mthumb -mfpu=fpv5-sp-d16 -mfloat-abi=hard -mno-unaligned-access"},
};

#if defined(__x86_64__)
constexpr const Platform& kHost = kPlatforms[0];
#elif defined(__aarch64__)
constexpr const Platform& kHost = kPlatforms[1];
#else
#error "Ingot itself runs on x86-64 and aarch64 Linux"
#endif

// People spell triples in many ways: with or without a vendor, and with GCC's or LLVM's names.
std::optional<std::pair<Architecture, System>> parse_triple(std::string_view triple) {
  const std::string_view name = triple.substr(0, triple.find('-'));
  const auto has = [&](std::string_view part) { return triple.find(part) != std::string_view::npos; };
  const bool is_linux =
      has("-linux") && (triple.ends_with("linux") || triple.ends_with("-gnu") || triple.ends_with("-musl"));
  const bool is_macos = has("-macos") || has("-darwin");
  if (name == "x86_64" || name == "amd64") {
    if (is_linux) return {{X86_64, System::Linux}};
    if (is_macos) return {{X86_64, System::MacOs}};
    if (triple.ends_with("-windows") || triple.ends_with("-windows-msvc")) return {{X86_64, System::Windows}};
  } else if (name == "aarch64" || name == "arm64") {
    if (is_linux) return {{Aarch64, System::Linux}};
    if (is_macos) return {{Aarch64, System::MacOs}};
  } else if (name == "riscv64" || name == "riscv64gc") {
    if (is_linux) return {{Riscv64, System::Linux}};
  } else if (name == "wasm32") {
    return {{Wasm32, System::Wasi}};
  } else if (name == "arm" || name.starts_with("armv7") || name.starts_with("thumbv7")) {
    if (has("-linux") && triple.ends_with("eabihf")) return {{Arm, System::Linux}};
    // GCC has one triple for both float ABIs.
    const bool is_m_profile = name == "arm" || name.ends_with("v7em");
    if (is_m_profile && (triple.ends_with("-none-eabihf") || triple == "arm-none-eabi"))
      return {{CortexM, System::None}};
  }
  return std::nullopt;
}

const Platform& find_platform(std::string_view triple) {
  if (triple.empty()) return kHost;
  const auto parsed = parse_triple(triple);
  std::vector<std::string> known;
  for (const Platform& platform : kPlatforms) {
    if (parsed == std::pair(platform.architecture, platform.system)) return platform;
    known.emplace_back(platform.triple);
  }
  throw UserError(fmt::format("unknown target '{}'", triple)).help("--target takes " + join(known));
}

// An empty name is the default.
const CpuModel& find_cpu(const Platform& platform, std::string_view name) {
  if (name == "native" && &platform != &kHost) {
    throw UserError(fmt::format("--cpu native is this machine's, but the target is {}", platform.triple));
  }
  std::vector<std::string> known;
  for (const CpuModel& cpu : kCpus) {
    if (cpu.architecture != platform.architecture) continue;
    if (name.empty() || name == cpu.name || (name == "native" && cpu.level == rt::core::processor_level())) return cpu;
    known.emplace_back(cpu.name);
  }
  throw UserError(fmt::format("unknown CPU '{}' for {}", name, platform.triple))
      .help(fmt::format("--cpu takes {}{}", join(known), &platform == &kHost ? ", native" : ""));
}

Command compiler_for(const Target& target, const char* variable, const char* host, const char* gnu, const char* clang) {
  const Platform& platform = platform_of(target);
  Command command = environment_words(variable);
  if (command.empty() && is_host(target)) command = {host};
  if (command.empty() && !platform.gnu_prefix.empty()) command = {std::string(platform.gnu_prefix) + gnu};
  if (command.empty()) command = {find_program(fmt::format("{}-19", clang)) ? fmt::format("{}-19", clang) : clang};
  if (platform.gnu_prefix.empty()) command.push_back("--target=" + target.triple);
  if (platform.architecture != X86_64) {
    for (std::string& flag : split_command(model_of(target.cpus[0]).compiler_options))
      command.push_back(std::move(flag));
  }
  return command;
}

}  // namespace

Target resolve_target(std::string_view triple, const std::vector<std::string>& cpus) {
  const Platform& platform = find_platform(triple);
  std::vector<const CpuModel*> models;
  for (const std::string& name : cpus.empty() ? std::vector<std::string>{""} : cpus) {
    const CpuModel* model = &find_cpu(platform, name);
    if (std::find(models.begin(), models.end(), model) == models.end()) models.push_back(model);
  }
  if (models.size() > 1 && platform.architecture != X86_64) {
    throw UserError(fmt::format("a library for {} holds code for one CPU", platform.triple))
        .help("compile once for each CPU; only x86-64 libraries choose at run time");
  }
  std::sort(models.begin(), models.end(), [](const CpuModel* a, const CpuModel* b) { return a->level < b->level; });

  const bool is_32_bit =
      platform.architecture == Arm || platform.architecture == CortexM || platform.architecture == Wasm32;
  Target target{std::string(platform.triple), is_32_bit ? 4 : 8, platform.system == System::None, {}};
  for (const CpuModel* model : models) {
    target.cpus.push_back({std::string(model->name), model->lanes, model->registers, model->has_fma});
  }
  return target;
}

std::vector<std::string> cpu_names(const Target& target) {
  std::vector<std::string> names;
  for (const Cpu& cpu : target.cpus) names.push_back(cpu.name);
  return names;
}

bool is_host(const Target& target) { return &platform_of(target) == &kHost; }

std::vector<std::string> c_compiler(const Target& target) { return compiler_for(target, "CC", "cc", "gcc", "clang"); }

std::vector<std::string> cxx_compiler(const Target& target) {
  return compiler_for(target, "CXX", "c++", "g++", "clang++");
}

std::vector<std::string> environment_words(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? split_command(value) : Command{};
}

const Platform& platform_of(const Target& target) { return find_platform(target.triple); }

const CpuModel& model_of(const Cpu& cpu) {
  for (const CpuModel& model : kCpus) {
    if (model.name == cpu.name) return model;
  }
  INGOT_UNREACHABLE("a CPU that resolve_target did not give");
}

}  // namespace ingot
