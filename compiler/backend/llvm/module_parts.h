// Cuts a large module into parts, whose machine code several threads can generate at once. The cut depends only on the
// module, so every machine writes the same bytes.
#pragma once

#include <llvm-c/Core.h>

#include <span>
#include <string>
#include <vector>

namespace ingot {

// The names of kernels that call none of the module's functions, dealt into groups. The rest of the module is one more
// part. Empty for a small module.
std::vector<std::vector<std::string>> choose_parts(LLVMModuleRef module, std::string_view kernel_prefix);

// These two leave what is not needed to the passes in kDropUnused.
constexpr const char* kDropUnused = "elim-avail-extern,globaldce";
// The module then defines only these functions for others.
void keep_only(LLVMModuleRef module, std::span<const std::string> functions);
// Another object defines these functions.
void leave_out(LLVMModuleRef module, std::span<const std::string> functions);

}  // namespace ingot
