#include "compiler/backend/llvm/module_builder.h"

#include "compiler/backend/common/spelling.h"
#include "compiler/support/error.h"

namespace ingot {

ModuleBuilder::ModuleBuilder(const Blueprint& blueprint, LLVMModuleRef module)
    : blueprint_(blueprint), module_(module) {
  weights_ = LLVMAddGlobal(module, LLVMArrayType2(integer_type(8), blueprint.weights_object_bytes()),
                           blueprint.weights_symbol().c_str());
  LLVMSetGlobalConstant(weights_, true);
  LLVMSetVisibility(weights_, LLVMHiddenVisibility);
  LLVMSetAlignment(weights_, blueprint.memory.alignment);
}

LLVMTypeRef ModuleBuilder::type_of(const loop::Type& type) const {
  if (type.is_pointer) return pointer_type();
  LLVMTypeRef scalar = type.scalar == loop::Scalar::Void  ? LLVMVoidTypeInContext(context())
                       : type.scalar == loop::Scalar::F32 ? LLVMFloatTypeInContext(context())
                       : type.scalar == loop::Scalar::F64 ? LLVMDoubleTypeInContext(context())
                                                          : integer_type(bit_width(type.scalar));
  return type.lanes > 1 ? LLVMVectorType(scalar, type.lanes) : scalar;
}

LLVMValueRef ModuleBuilder::integer(int bits, int64_t value) const {
  return LLVMConstInt(integer_type(bits), static_cast<uint64_t>(value) & ~uint64_t{0} >> (64 - bits), false);
}

LLVMValueRef ModuleBuilder::weights(int64_t offset) const {
  LLVMValueRef bytes = integer(64, offset);
  return LLVMConstGEP2(integer_type(8), weights_, &bytes, 1);
}

LLVMValueRef ModuleBuilder::text(const std::string& bytes) {
  LLVMValueRef& global = texts_[bytes];
  if (global != nullptr) return global;
  LLVMValueRef value = LLVMConstStringInContext2(context(), bytes.data(), bytes.size(), false);
  global = LLVMAddGlobal(module_, LLVMTypeOf(value), "text");
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
  LLVMSetAlignment(global, 1);
  return global;
}

LLVMValueRef ModuleBuilder::add_function(const std::string& name, LLVMTypeRef type) {
  // The dot keeps it apart from every C name, libm's among them.
  LLVMValueRef function = LLVMAddFunction(module_, (blueprint_.options.name + "." + name).c_str(), type);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
  constexpr uint64_t kAsynchronous = 2;
  if (target().pointer_bytes == 8) add_attribute(function, LLVMAttributeFunctionIndex, "uwtable", kAsynchronous);
  // RISC-V's callers expect a 32-bit result to fill the register.
  if (target().architecture == Architecture::Riscv64 && LLVMGetReturnType(type) == integer_type(32)) {
    add_attribute(function, LLVMAttributeReturnIndex, "signext");
  }
  return functions_[name] = function;
}

LLVMValueRef ModuleBuilder::own_function(const std::string& name) const {
  const auto found = functions_.find(name);
  return found != functions_.end() ? found->second : nullptr;
}

LLVMValueRef ModuleBuilder::external_function(const std::string& name, LLVMTypeRef type) const {
  LLVMValueRef function = LLVMGetNamedFunction(module_, name.c_str());
  if (function == nullptr) {
    function = LLVMAddFunction(module_, name.c_str(), type);
    add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
  }
  if (LLVMGlobalGetValueType(function) != type) INGOT_UNREACHABLE("a call of " + name + " with the wrong types");
  return function;
}

LLVMValueRef ModuleBuilder::call_intrinsic(LLVMBuilderRef builder, std::string_view name,
                                           std::vector<LLVMTypeRef> overloads, std::vector<LLVMValueRef> args) const {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  LLVMValueRef function = LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, args.data(), args.size(), "");
}

void ModuleBuilder::add_attribute(LLVMValueRef function, LLVMAttributeIndex index, std::string_view name,
                                  uint64_t value) const {
  const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
  INGOT_ASSERT(kind != 0);
  LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(context(), kind, value));
}

void ModuleBuilder::set_cpu(LLVMValueRef function, const Cpu& cpu) const {
  const auto set = [&](std::string_view key, std::string_view value) {
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(context(), key.data(), key.size(), value.data(), value.size()));
  };
  set("target-cpu", cpu.llvm_cpu);
  set("target-features", cpu.llvm_features);
  if (cpu.x86_level > 0) set("tune-cpu", "generic");
  // Otherwise LLVM splits 512-bit vectors in two.
  if (cpu.x86_level > 0) set("min-legal-vector-width", std::to_string(32 * cpu.lanes()));
}

}  // namespace ingot
