#include "compiler/backend/llvm/module_parts.h"

#include <algorithm>

namespace ingot {
namespace {

// A part of this many instructions takes about a second.
constexpr int64_t kLeastInstructions = 20'000;
constexpr int64_t kMostParts = 4;

struct Survey {
  std::string name;
  int64_t instructions = 0;
  bool calls_own_function = false;
};

Survey survey(LLVMValueRef function) {
  size_t size = 0;
  const char* name = LLVMGetValueName2(function, &size);
  Survey result{{name, size}};
  for (auto* block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
    for (auto* step = LLVMGetFirstInstruction(block); step; step = LLVMGetNextInstruction(step)) {
      ++result.instructions;
      if (LLVMIsACallInst(step) == nullptr) continue;
      LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(step));
      result.calls_own_function |= callee == nullptr || !LLVMIsDeclaration(callee);
    }
  }
  return result;
}

void set_linkage(LLVMModuleRef module, std::span<const std::string> functions, LLVMLinkage linkage) {
  for (const std::string& name : functions) {
    LLVMValueRef function = LLVMGetNamedFunction(module, name.c_str());
    LLVMSetLinkage(function, linkage);
    LLVMSetVisibility(function, LLVMHiddenVisibility);
  }
}

}  // namespace

std::vector<std::vector<std::string>> choose_parts(LLVMModuleRef module, std::string_view kernel_prefix) {
  std::vector<Survey> kernels;
  int64_t all = 0, fixed = 0;
  for (auto* function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
    Survey each = survey(function);
    all += each.instructions;
    if (each.name.starts_with(kernel_prefix) && !each.calls_own_function && each.instructions > 0) {
      kernels.push_back(std::move(each));
    } else {
      fixed += each.instructions;
    }
  }
  std::vector<int64_t> sizes(std::clamp<int64_t>(all / kLeastInstructions, 1, kMostParts));
  sizes.back() = fixed;
  std::vector<std::vector<std::string>> parts(sizes.size());
  for (Survey& kernel : kernels) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += kernel.instructions;
    parts[smallest - sizes.begin()].push_back(std::move(kernel.name));
  }
  parts.pop_back();
  std::erase(parts, std::vector<std::string>());
  return parts;
}

void keep_only(LLVMModuleRef module, std::span<const std::string> functions) {
  const auto make_local = [](LLVMValueRef value) {
    if (!LLVMIsDeclaration(value) && LLVMGetLinkage(value) != LLVMPrivateLinkage)
      LLVMSetLinkage(value, LLVMInternalLinkage);
  };
  for (auto* value = LLVMGetFirstFunction(module); value; value = LLVMGetNextFunction(value)) make_local(value);
  for (auto* value = LLVMGetFirstGlobal(module); value; value = LLVMGetNextGlobal(value)) make_local(value);
  set_linkage(module, functions, LLVMExternalLinkage);
}

void leave_out(LLVMModuleRef module, std::span<const std::string> functions) {
  set_linkage(module, functions, LLVMAvailableExternallyLinkage);
}

}  // namespace ingot
