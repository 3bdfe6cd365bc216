#include "compiler/target/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/process.h"
#include "runtime/processor.h"

namespace ingot {
namespace {

struct Table {
  std::vector<Platform> platforms;
  std::vector<Cpu> cpus;
};

const Table& table() {
  static const Table rows = [] {
    using enum Architecture;
    using enum System;
    Table read;
#define INGOT_ABI(triple, flags)
#define INGOT_PLATFORM(...) read.platforms.push_back({__VA_ARGS__});
#define INGOT_CPU(...) read.cpus.push_back({__VA_ARGS__});
#include "compiler/target/table.inc"
    return read;
  }();
  return rows;
}

#if defined(__x86_64__)
constexpr std::string_view kHost = "x86_64-linux-gnu";
#elif defined(__aarch64__)
constexpr std::string_view kHost = "aarch64-linux-gnu";
#else
#error "Ingot itself runs on x86-64 and aarch64 Linux"
#endif

// GCC has one triple for every Cortex-M, and for both float ABIs.
constexpr std::string_view kGnuCortexM = "arm-none-eabi";

bool has_word(const std::string& words, std::string_view word) {
  const std::vector<std::string> list = split_command(words);
  return std::find(list.begin(), list.end(), word) != list.end();
}

// Every part must be known: a triple that only resembles the platform's may differ in byte order or ABI.
bool is_spelling_of(const Platform& platform, std::string_view triple) {
  const size_t dash = triple.find('-');
  if (!has_word(platform.machine_spellings, triple.substr(0, dash))) return false;
  if (dash == std::string_view::npos) return platform.architecture == Architecture::Wasm32;
  // The system may end in a version, as in "darwin23.1".
  const std::string_view rest = triple.substr(dash + 1, triple.find_last_not_of("0123456789.") - dash);
  const std::string_view after_vendor = rest.substr(rest.find('-') + 1);
  return has_word(platform.system_spellings, rest) || has_word(platform.system_spellings, after_vendor);
}

const Platform& find_platform(std::string_view triple) {
  if (triple.empty()) triple = kHost;
  if (triple == kGnuCortexM) triple = "arm-none-eabihf";
  std::vector<std::string> known;
  for (const Platform& platform : table().platforms) {
    if (triple == platform.triple || is_spelling_of(platform, triple)) return platform;
    known.push_back(platform.triple);
  }
  throw UserError(fmt::format("unknown target '{}'", triple)).help("--target takes " + join(known));
}

std::vector<const Cpu*> cpus_of(const Platform& platform) {
  std::vector<const Cpu*> cpus;
  for (const Cpu& cpu : table().cpus) {
    if (cpu.architecture != platform.architecture) continue;
    if (cpu.only_for_triple.empty() || cpu.only_for_triple == platform.triple) cpus.push_back(&cpu);
  }
  return cpus;
}

// On Cortex-M the CPU decides the architecture's version, and the triple only the float ABI. GCC's triple leaves that
// open too, and gets hard float if the CPU has a row for it.
const Platform& platform_for_cpu(std::string_view triple, const std::string& name) {
  const Platform& given = find_platform(triple);
  if (given.architecture != Architecture::CortexM) return given;
  for (const Cpu& cpu : table().cpus) {
    if (cpu.name != name || cpu.architecture != Architecture::CortexM) continue;
    const bool is_same_abi = cpu.only_for_triple.ends_with("hf") == given.triple.ends_with("hf");
    if (is_same_abi || triple == kGnuCortexM) return find_platform(cpu.only_for_triple);
  }
  return given;
}

const Cpu* native_cpu(const Platform& platform) {
  if (platform.triple != kHost) {
    throw UserError(fmt::format("--cpu native is this machine's, but the target is {}", platform.triple));
  }
  const std::vector<const Cpu*> cpus = cpus_of(platform);
  if (platform.architecture != Architecture::X86_64) return cpus[0];
  const int32_t abilities = rt::core::processor_abilities();
  return *std::find_if(cpus.rbegin(), cpus.rend(),
                       [&](const Cpu* cpu) { return rt::core::can_run(abilities, processor_needs(*cpu)); });
}

// An empty name is the default.
const Cpu* find_cpu(const Platform& platform, const std::string& name) {
  if (name == "native") return native_cpu(platform);
  std::vector<std::string> known;
  for (const Cpu* cpu : cpus_of(platform)) {
    if (cpu->name == (name.empty() ? platform.default_cpu : name)) return cpu;
    known.push_back(cpu->name);
  }
  if (platform.triple == kHost) known.emplace_back("native");
  UserError error(fmt::format("unknown CPU '{}' for {}", name, platform.triple));
  error.help("--cpu takes " + join(known));
  for (const Platform& other : table().platforms) {
    const std::vector<const Cpu*> cpus = cpus_of(other);
    if (std::ranges::count(cpus, name, &Cpu::name) == 0) continue;
    throw error.help(fmt::format("for {}, pass --target {}", name, other.triple));
  }
  throw error;
}

Command compiler_for(const Target& target, const char* variable, const char* host, const char* gnu, const char* clang) {
  Command command = environment_words(variable);
  if (command.empty() && is_host(target)) command = {host};
  if (command.empty() && !target.gnu_prefix.empty()) command = {target.gnu_prefix + gnu};
  if (command.empty()) command = {find_program(fmt::format("{}-19", clang)) ? fmt::format("{}-19", clang) : clang};
  if (target.uses_clang()) command.push_back("--target=" + target.triple);
  if (target.architecture != Architecture::X86_64) {
    for (std::string& flag : split_command(target.cpus[0].compiler_options)) command.push_back(std::move(flag));
  }
  return command;
}

}  // namespace

Target resolve_target(std::string_view triple, const std::vector<std::string>& cpus) {
  const Platform& platform = platform_for_cpu(triple, cpus.empty() ? "" : cpus[0]);
  // Sorted by address, which is the table's order.
  std::set<const Cpu*> rows;
  for (const std::string& name : cpus.empty() ? std::vector<std::string>{""} : cpus) {
    rows.insert(find_cpu(platform, name));
  }
  if (rows.size() > 1 && platform.architecture != Architecture::X86_64) {
    throw UserError(fmt::format("a library for {} holds code for one CPU", platform.triple))
        .help("compile once for each CPU; only x86-64 libraries choose at run time");
  }
  Target target{platform, {}};
  for (const Cpu* row : rows) target.cpus.push_back(*row);
  return target;
}

int32_t processor_needs(const Cpu& cpu) {
  return cpu.x86_level | (cpu.has(kAvxVnni) ? rt::core::kHasAvxVnni : 0) |
         (cpu.has(kAvx512Vnni) ? rt::core::kHasAvx512Vnni : 0);
}

std::vector<std::string> cpu_names(const Target& target) {
  std::vector<std::string> names;
  for (const Cpu& cpu : target.cpus) names.push_back(cpu.name);
  return names;
}

bool is_host(const Target& target) { return target.triple == kHost || target.architecture == Architecture::Portable; }

std::vector<std::string> c_compiler(const Target& target) { return compiler_for(target, "CC", "cc", "gcc", "clang"); }

std::vector<std::string> cxx_compiler(const Target& target) {
  return compiler_for(target, "CXX", "c++", "g++", "clang++");
}

std::vector<std::string> environment_words(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? split_command(value) : Command{};
}

}  // namespace ingot
