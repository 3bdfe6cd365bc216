// Finds a target in table.inc, and the compilers that build for it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/target/target.h"

namespace ingot {

// From --target and --cpu. An empty triple is the host's, and no CPU is the platform's default. Throws UserError.
Target resolve_target(std::string_view triple, const std::vector<std::string>& cpus);

// What a CPU of the table asks of the processor, as the runtime's `can_run` takes it.
int32_t processor_needs(const Cpu& cpu);

std::vector<std::string> cpu_names(const Target& target);

// Whether the target's programs run on this machine, given a CPU that is new enough.
bool is_host(const Target& target);

// The command that compiles and links for the target: CC or CXX from the environment, or else the
// usual compiler ("cc", "aarch64-linux-gnu-gcc"). It ends with the flags that select the target.
std::vector<std::string> c_compiler(const Target& target);
std::vector<std::string> cxx_compiler(const Target& target);

// A variable of the environment, split as a shell would.
std::vector<std::string> environment_words(const char* variable);

}  // namespace ingot
