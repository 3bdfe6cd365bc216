// An LLVM module under construction, and the helpers that its writers share.
#pragma once

#include <llvm-c/Core.h>

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/backend/common/blueprint.h"
#include "compiler/target/targets.h"

namespace ingot {

template <auto kDispose>
struct Disposer {
  template <typename T>
  void operator()(T* object) const {
    kDispose(object);
  }
};
// Owned<LLVMBuilderRef, LLVMDisposeBuilder>
template <typename Reference, auto kDispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Reference>, Disposer<kDispose>>;

class ModuleBuilder {
 public:
  // `module` already holds the runtime.
  ModuleBuilder(const Blueprint& blueprint, LLVMModuleRef module);

  const Blueprint& blueprint() const { return blueprint_; }
  const Target& target() const { return blueprint_.module.target; }
  LLVMModuleRef module() const { return module_; }
  LLVMContextRef context() const { return LLVMGetModuleContext(module_); }

  LLVMTypeRef integer_type(int bits) const { return LLVMIntTypeInContext(context(), bits); }
  LLVMTypeRef pointer_type() const { return LLVMPointerTypeInContext(context(), 0); }
  LLVMTypeRef type_of(const loop::Type& type) const;
  LLVMValueRef integer(int bits, int64_t value) const;

  LLVMValueRef weights(int64_t offset) const;
  // A constant with the bytes and a zero.
  LLVMValueRef text(const std::string& bytes);
  // A local function with the attributes that all have. It is known by `name` here, whatever LLVM calls it.
  LLVMValueRef add_function(const std::string& name, LLVMTypeRef type);
  // One that add_function made, or null.
  LLVMValueRef own_function(const std::string& name) const;
  // One of the runtime's, or else a new declaration.
  LLVMValueRef external_function(const std::string& name, LLVMTypeRef type) const;
  // `overloads` are the types that complete the intrinsic's name.
  LLVMValueRef call_intrinsic(LLVMBuilderRef builder, std::string_view name, std::vector<LLVMTypeRef> overloads,
                              std::vector<LLVMValueRef> args) const;

  // `index` is LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, or a parameter's from 1.
  void add_attribute(LLVMValueRef function, LLVMAttributeIndex index, std::string_view name, uint64_t value = 0) const;
  void set_cpu(LLVMValueRef function, const Cpu& cpu) const;

 private:
  const Blueprint& blueprint_;
  LLVMModuleRef module_;
  LLVMValueRef weights_;
  std::unordered_map<std::string, LLVMValueRef> texts_;
  std::unordered_map<std::string, LLVMValueRef> functions_;
};

// The loop IR's functions.
void emit_functions(ModuleBuilder& unit);
// The tables and the API's functions, which are all that stays visible.
void emit_interface(ModuleBuilder& unit);

}  // namespace ingot
