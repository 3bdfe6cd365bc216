// The tables and the API's functions, in LLVM IR.
#include "compiler/backend/common/tables.h"
#include "compiler/backend/llvm/module_builder.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

class InterfaceEmitter {
 public:
  explicit InterfaceEmitter(ModuleBuilder& unit) : unit_(unit), builder_(LLVMCreateBuilderInContext(unit.context())) {}

  void emit() {
    const Blueprint& blueprint = unit_.blueprint();
    for (const Table& table : make_tables(blueprint)) add_table(table);
    for (const std::string name : kModelFunctions) add_wrapper(blueprint.options.name, name, std::nullopt);
    for (int entry = 0; entry < blueprint.entries.size(); ++entry) {
      for (const std::string name : kEntryFunctions) add_wrapper(blueprint.entries[entry].prefix, name, entry);
    }
    begin_export(blueprint.options.name + "_descriptor", LLVMFunctionType(unit_.pointer_type(), nullptr, 0, false));
    LLVMBuildRet(builder_.get(), tables_.at(kDescriptorTable));
  }

 private:
  LLVMValueRef runtime_function(const std::string& name) const {
    LLVMValueRef function = LLVMGetNamedFunction(unit_.module(), name.c_str());
    INGOT_ASSERT(function != nullptr);
    return function;
  }

  LLVMValueRef value_of(const Datum& datum) {
    switch (datum.kind) {
      case Datum::Kind::Int32:
      case Datum::Kind::Uint32: return unit_.integer(32, datum.number);
      case Datum::Kind::Size: return unit_.integer(8 * unit_.target().pointer_bytes, datum.number);
      case Datum::Kind::Float:
        return LLVMConstBitCast(unit_.integer(32, datum.number), unit_.type_of({loop::Scalar::F32}));
      case Datum::Kind::Null: return LLVMConstNull(unit_.pointer_type());
      case Datum::Kind::Text: return unit_.text(datum.text);
      case Datum::Kind::Weights: return unit_.weights(datum.number);
      case Datum::Kind::Function: return unit_.own_function(datum.text);
      case Datum::Kind::Symbol: break;
    }
    return tables_.contains(datum.text) ? tables_.at(datum.text) : runtime_function(datum.text);
  }

  // A struct of LLVM is laid out as C lays it out, and one with a single field as that field.
  void add_table(const Table& table) {
    std::vector<LLVMValueRef> rows;
    for (const std::vector<Datum>& row : table.rows) {
      std::vector<LLVMValueRef> fields;
      for (const Datum& datum : row) fields.push_back(value_of(datum));
      rows.push_back(LLVMConstStructInContext(unit_.context(), fields.data(), fields.size(), false));
    }
    LLVMValueRef value = LLVMConstArray2(LLVMTypeOf(rows[0]), rows.data(), rows.size());
    LLVMValueRef global = LLVMAddGlobal(unit_.module(), LLVMTypeOf(value), ("table." + table.name).c_str());
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetAlignment(global, unit_.target().pointer_bytes);
    tables_[table.name] = global;
    if (table.name != kModelTable) return;
    LLVMValueRef declaration = LLVMGetNamedGlobal(unit_.module(), kModelTable);
    LLVMReplaceAllUsesWith(declaration, global);
    LLVMDeleteGlobal(declaration);
  }

  LLVMValueRef begin_export(const std::string& name, LLVMTypeRef type) {
    LLVMValueRef function = unit_.add_function("api." + name, type);
    LLVMSetValueName2(function, name.data(), name.size());
    LLVMSetLinkage(function, LLVMExternalLinkage);
    LLVMPositionBuilderAtEnd(builder_.get(), LLVMAppendBasicBlockInContext(unit_.context(), function, ""));
    return function;
  }

  void add_wrapper(const std::string& prefix, const std::string& name, std::optional<int> entry) {
    LLVMValueRef callee = runtime_function("ingot_api_" + name);
    LLVMTypeRef callee_type = LLVMGlobalGetValueType(callee);
    std::vector<LLVMTypeRef> types(LLVMCountParamTypes(callee_type));
    LLVMGetParamTypes(callee_type, types.data());
    if (entry) types.erase(types.begin() + 1);
    LLVMTypeRef result = LLVMGetReturnType(callee_type);
    LLVMValueRef function =
        begin_export(prefix + "_" + name, LLVMFunctionType(result, types.data(), types.size(), false));

    std::vector<LLVMValueRef> args(types.size());
    LLVMGetParams(function, args.data());
    if (entry) args.insert(args.begin() + 1, unit_.integer(32, *entry));
    LLVMValueRef call = LLVMBuildCall2(builder_.get(), callee_type, callee, args.data(), args.size(), "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
    LLVMSetTailCall(call, true);
    LLVMBuildRet(builder_.get(), LLVMGetTypeKind(result) == LLVMVoidTypeKind ? nullptr : call);
  }

  ModuleBuilder& unit_;
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_;
  std::unordered_map<std::string, LLVMValueRef> tables_;
};

}  // namespace

void emit_interface(ModuleBuilder& unit) { InterfaceEmitter(unit).emit(); }

}  // namespace ingot
