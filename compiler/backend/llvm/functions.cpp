// The loop IR's functions in LLVM IR. Variables start out on the stack, and LLVM moves them to registers.
#include <bit>
#include <utility>

#include "compiler/backend/common/spelling.h"
#include "compiler/backend/llvm/integer_ops.h"
#include "compiler/backend/llvm/module_builder.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

using loop::Op;
using loop::Scalar;
using loop::StatementKind;
using Value = LLVMValueRef;
using Values = std::vector<Value>;

// How LLVM encodes the attribute "memory(none)".
constexpr uint64_t kNoMemory = 0;

class FunctionEmitter {
 public:
  FunctionEmitter(ModuleBuilder& unit, const loop::Function& source)
      : unit_(unit),
        source_(source),
        cpu_(unit.target().cpus[source.cpu]),
        builder_(LLVMCreateBuilderInContext(unit.context())),
        stack_builder_(LLVMCreateBuilderInContext(unit.context())),
        b_(builder_.get()) {}

  void emit() {
    std::vector<LLVMTypeRef> types;
    for (const loop::Parameter& parameter : source_.parameters) types.push_back(type_of(parameter.type));
    function_ =
        unit_.add_function(source_.name, LLVMFunctionType(type_of(source_.result), types.data(), types.size(), false));
    unit_.set_cpu(function_, cpu_);
    unit_.add_attribute(function_, LLVMAttributeFunctionIndex,
                        source_.inlining == loop::Inlining::Always ? "alwaysinline" : "noinline");
    if (source_.keeps_loops) unit_.add_attribute(function_, LLVMAttributeFunctionIndex, "optsize");

    LLVMBasicBlockRef entry = new_block("entry");
    LLVMBasicBlockRef start = new_block("start");
    LLVMPositionBuilderAtEnd(stack_builder_.get(), entry);
    enter(start);
    for (unsigned i = 0; i < types.size(); ++i) {
      const loop::Parameter& parameter = source_.parameters[i];
      if (parameter.is_restrict) unit_.add_attribute(function_, i + 1, "noalias");
      LLVMSetValueName2(LLVMGetParam(function_, i), parameter.name.data(), parameter.name.size());
      declare(parameter.name, LLVMGetParam(function_, i));
    }
    emit(source_.body);
    source_.result == loop::Type{} ? LLVMBuildRetVoid(b_) : LLVMBuildUnreachable(b_);
    LLVMBuildBr(stack_builder_.get(), start);
  }

 private:
  struct Variable {
    Value value;
    // Whether `value` is where it is kept.
    bool is_slot;
  };

  LLVMTypeRef type_of(const loop::Type& type) const { return unit_.type_of(type); }
  LLVMBasicBlockRef new_block(const char* name) {
    return LLVMAppendBasicBlockInContext(unit_.context(), function_, name);
  }
  void enter(LLVMBasicBlockRef block) {
    if (block != LLVMGetLastBasicBlock(function_)) LLVMMoveBasicBlockAfter(block, LLVMGetLastBasicBlock(function_));
    LLVMPositionBuilderAtEnd(b_, block);
  }

  // ---- Statements ----

  void declare(const std::string& name, Value value) {
    Value slot = LLVMBuildAlloca(stack_builder_.get(), LLVMTypeOf(value), name.c_str());
    LLVMBuildStore(b_, value, slot);
    variables_[name] = {slot, true};
  }

  void emit(const loop::Block& block) {
    Values locals;
    for (const loop::Statement& statement : block) {
      emit(statement);
      if (statement.kind == StatementKind::Local) locals.push_back(variables_.at(statement.name).value);
    }
    for (Value local : locals) mark_lifetime("llvm.lifetime.end", local);
  }

  // So that the Locals of different blocks share their stack.
  void mark_lifetime(std::string_view name, Value local) {
    intrinsic(name, {unit_.pointer_type()}, {unit_.integer(64, -1), local});
  }

  void emit(const loop::Statement& statement) {
    const std::vector<loop::Expr>& args = statement.args;
    switch (statement.kind) {
      case StatementKind::Let: variables_[statement.name] = {emit(args[0]), false}; return;
      case StatementKind::Declare: return declare(statement.name, emit(args[0]));
      case StatementKind::Assign: LLVMBuildStore(b_, emit(args[0]), variables_.at(statement.name).value); return;
      case StatementKind::Local: {
        LLVMTypeRef array = LLVMArrayType2(type_of({statement.type.scalar}), statement.count);
        Value local = LLVMBuildAlloca(stack_builder_.get(), array, statement.name.c_str());
        LLVMSetAlignment(local, local_alignment(cpu_));
        mark_lifetime("llvm.lifetime.start", local);
        variables_[statement.name] = {local, false};
        return;
      }
      case StatementKind::Store: return emit_store(args);
      case StatementKind::Evaluate: emit(args[0]); return;
      case StatementKind::For: return emit_for(statement);
      case StatementKind::Loop: return emit_loop(statement);
      case StatementKind::Break: LLVMBuildBr(b_, loop_exit_); return enter(new_block("dead"));
      case StatementKind::If: return emit_if(statement);
      case StatementKind::Return:
        LLVMBuildRet(b_, args.empty() ? nullptr : emit(args[0]));
        return enter(new_block("dead"));
      case StatementKind::Comment: return;
    }
  }

  void emit_for(const loop::Statement& statement) {
    Value begin = emit(statement.args[0]);
    Value end = emit(statement.args[1]);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b_);
    LLVMBasicBlockRef body = new_block("for");
    LLVMBasicBlockRef after = new_block("done");
    LLVMBuildCondBr(b_, LLVMBuildICmp(b_, LLVMIntSLT, begin, end, ""), body, after);
    enter(body);
    Value counter = LLVMBuildPhi(b_, LLVMTypeOf(begin), statement.name.c_str());
    LLVMAddIncoming(counter, &begin, &before, 1);
    variables_[statement.name] = {counter, false};
    emit(statement.body);
    Value next = LLVMBuildNSWAdd(b_, counter, LLVMConstInt(LLVMTypeOf(begin), statement.count, false), "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(b_);
    LLVMAddIncoming(counter, &next, &last, 1);
    LLVMBuildCondBr(b_, LLVMBuildICmp(b_, LLVMIntSLT, next, end, ""), body, after);
    enter(after);
  }

  void emit_loop(const loop::Statement& statement) {
    LLVMBasicBlockRef body = new_block("loop");
    LLVMBasicBlockRef outer_exit = std::exchange(loop_exit_, new_block("exit"));
    LLVMBuildBr(b_, body);
    enter(body);
    emit(statement.body);
    LLVMBuildBr(b_, body);
    enter(std::exchange(loop_exit_, outer_exit));
  }

  void emit_if(const loop::Statement& statement) {
    Value condition = emit(statement.args[0]);
    LLVMBasicBlockRef then = new_block("then");
    LLVMBasicBlockRef after = new_block("after");
    LLVMBasicBlockRef otherwise = statement.otherwise.empty() ? after : new_block("else");
    LLVMBuildCondBr(b_, condition, then, otherwise);
    for (const auto& [block, body] : {std::pair(then, &statement.body), {otherwise, &statement.otherwise}}) {
      if (block == after) continue;
      enter(block);
      emit(*body);
      LLVMBuildBr(b_, after);
    }
    enter(after);
  }

  // ---- Memory ----

  static int element_bytes(const loop::Type& type) { return bit_width(type.scalar) / 8; }

  Value address(const loop::Expr& pointer, const loop::Expr& index) {
    Value base = emit(pointer);
    Value offset = emit(index);
    return LLVMBuildGEP2(b_, unit_.integer_type(bit_width(pointer->type.scalar)), base, &offset, 1, "");
  }

  Value first_lanes(const loop::Expr& count, int lanes) {
    Values numbers;
    for (int lane = 0; lane < lanes; ++lane) numbers.push_back(unit_.integer(32, lane));
    Value limit = splat(LLVMBuildTrunc(b_, emit(count), unit_.integer_type(32), ""), lanes);
    return LLVMBuildICmp(b_, LLVMIntSLT, LLVMConstVector(numbers.data(), lanes), limit, "");
  }

  Value load(LLVMTypeRef type, Value pointer, int alignment) {
    Value value = LLVMBuildLoad2(b_, type, pointer, "");
    LLVMSetAlignment(value, alignment);
    return value;
  }

  // The pointer's elements, however wide the result is to be.
  Value emit_load(const loop::Node& node) {
    Value pointer = address(node.args[0], node.args[1]);
    const loop::Type stored{node.args[0]->type.scalar, node.type.lanes};
    LLVMTypeRef type = type_of(stored);
    if (node.args.size() == 2 || node.type.lanes == 1) return load(type, pointer, element_bytes(stored));
    return intrinsic("llvm.masked.load", {type, unit_.pointer_type()},
                     {pointer, unit_.integer(32, element_bytes(stored)), first_lanes(node.args[2], node.type.lanes),
                      LLVMConstNull(type)});
  }

  void emit_store(const std::vector<loop::Expr>& args) {
    const loop::Type type{args[0]->type.scalar, args[2]->type.lanes};
    Value pointer = address(args[0], args[1]);
    Value value = emit(args[2]);
    if (type != args[2]->type) value = convert(value, args[2]->type, type);
    if (args.size() == 3 || type.lanes == 1)
      return LLVMSetAlignment(LLVMBuildStore(b_, value, pointer), element_bytes(type));
    intrinsic("llvm.masked.store", {type_of(type), unit_.pointer_type()},
              {value, pointer, unit_.integer(32, element_bytes(type)), first_lanes(args[3], type.lanes)});
  }

  Value emit_widening_load(const loop::Node& node) {
    const int lanes = node.type.lanes;
    const loop::Type narrow{node.args[0]->type.scalar, lanes};
    Value value = emit_load(node);
    if (is_integer(node.type.scalar)) return convert(value, narrow, node.type);
    LLVMTypeRef floats = type_of(node.type);
    if (narrow.scalar == Scalar::I8) return LLVMBuildSIToFP(b_, value, floats, "");
    if (cpu_.has(kFloat16)) {
      LLVMTypeRef half = LLVMHalfTypeInContext(unit_.context());
      return LLVMBuildFPExt(b_, LLVMBuildBitCast(b_, value, lanes > 1 ? LLVMVectorType(half, lanes) : half, ""), floats,
                            "");
    }
    // As in runtime/half.h. Left to LLVM, this would be a call for each lane, of a function that not every system has.
    const loop::Type words{Scalar::I32, lanes};
    const auto word = [&](uint64_t bits) { return constant(words, bits); };
    Value half = LLVMBuildZExt(b_, value, type_of(words), "");
    Value magnitude = LLVMBuildAnd(b_, half, word(0x7fff), "");
    const auto is_below = [&](uint64_t limit) { return LLVMBuildICmp(b_, LLVMIntSLT, magnitude, word(limit), ""); };
    Value bias = LLVMBuildSelect(b_, is_below(0x7c00), word(112 << 23), word(224 << 23), "");
    Value normal = LLVMBuildAdd(b_, LLVMBuildShl(b_, magnitude, word(13), ""), bias, "");
    Value scale = constant(node.type, std::bit_cast<uint32_t>(0x1p-24f));
    Value subnormal = LLVMBuildFMul(b_, LLVMBuildSIToFP(b_, magnitude, floats, ""), scale, "");
    Value is_subnormal = is_below(0x0400);
    Value bits = LLVMBuildSelect(b_, is_subnormal, LLVMBuildBitCast(b_, subnormal, type_of(words), ""), normal, "");
    Value sign = LLVMBuildShl(b_, LLVMBuildAnd(b_, half, word(0x8000), ""), word(16), "");
    return LLVMBuildBitCast(b_, LLVMBuildOr(b_, bits, sign, ""), floats, "");
  }

  // ---- Expressions ----

  Value intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads, Values args) {
    return unit_.call_intrinsic(b_, name, std::move(overloads), std::move(args));
  }

  Value constant(const loop::Type& type, uint64_t bits) const {
    if (type.is_pointer) return LLVMConstNull(unit_.pointer_type());
    Value scalar =
        LLVMConstBitCast(unit_.integer(bit_width(type.scalar), static_cast<int64_t>(bits)), type_of({type.scalar}));
    Values lanes(type.lanes, scalar);
    return type.lanes > 1 ? LLVMConstVector(lanes.data(), type.lanes) : scalar;
  }

  Value splat(Value scalar, int lanes) {
    Value nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
    Value first = LLVMBuildInsertElement(b_, nothing, scalar, unit_.integer(32, 0), "");
    return LLVMBuildShuffleVector(b_, first, nothing, constant({Scalar::I32, lanes}, 0), "");
  }

  Value convert(Value value, const loop::Type& from, const loop::Type& to) {
    if (is_float(from.scalar) && is_float(to.scalar)) return LLVMBuildFPCast(b_, value, type_of(to), "");
    if (is_float(to.scalar))
      return LLVMBuildCast(b_, is_signed(from.scalar) ? LLVMSIToFP : LLVMUIToFP, value, type_of(to), "");
    if (!is_float(from.scalar)) return LLVMBuildIntCast2(b_, value, type_of(to), is_signed(from.scalar), "");
    return LLVMBuildCast(b_, is_signed(to.scalar) ? LLVMFPToSI : LLVMFPToUI, value, type_of(to), "");
  }

  Value compare(Op op, const loop::Type& type, Value a, Value b) {
    const int which = op == Op::Equal ? 0 : op == Op::NotEqual ? 1 : op == Op::Less ? 2 : 3;
    constexpr LLVMRealPredicate kFloat[] = {LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT, LLVMRealOLE};
    constexpr LLVMIntPredicate kSigned[] = {LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntSLE};
    constexpr LLVMIntPredicate kUnsigned[] = {LLVMIntEQ, LLVMIntNE, LLVMIntULT, LLVMIntULE};
    if (is_float(type.scalar) && !type.is_pointer) return LLVMBuildFCmp(b_, kFloat[which], a, b, "");
    return LLVMBuildICmp(b_, (is_signed(type.scalar) ? kSigned : kUnsigned)[which], a, b, "");
  }

  Value call(const loop::Node& node, Values args) {
    Value function = unit_.own_function(node.name);
    if (function == nullptr) {
      std::vector<LLVMTypeRef> types;
      for (Value arg : args) types.push_back(LLVMTypeOf(arg));
      const std::string name = external_name(node.name);
      function = unit_.external_function(name, LLVMFunctionType(type_of(node.type), types.data(), types.size(), false));
      if (name.starts_with("ingot_")) {
        INGOT_ASSERT(!LLVMIsDeclaration(function));
      } else {
        // Nothing reads errno, so libm's functions are pure.
        unit_.add_attribute(function, LLVMAttributeFunctionIndex, "memory", kNoMemory);
        unit_.add_attribute(function, LLVMAttributeFunctionIndex, "willreturn");
      }
    }
    Value result = LLVMBuildCall2(b_, LLVMGlobalGetValueType(function), function, args.data(), args.size(), "");
    LLVMSetInstructionCallConv(result, LLVMGetFunctionCallConv(function));
    return result;
  }

  // One of the module's, or a custom op.
  Value function_address(const std::string& name) const {
    if (Value own = unit_.own_function(name)) return own;
    LLVMTypeRef call = unit_.pointer_type();
    return unit_.external_function(name, LLVMFunctionType(unit_.integer_type(32), &call, 1, false));
  }

  Value emit(const loop::Expr& expr) {
    const loop::Node& node = *expr;
    switch (node.op) {
      case Op::Constant: return constant(node.type, node.bits);
      case Op::Variable: {
        const auto found = variables_.find(node.name);
        if (found == variables_.end()) INGOT_UNREACHABLE("undeclared variable " + node.name + " in " + source_.name);
        const auto [value, is_slot] = found->second;
        return is_slot ? LLVMBuildLoad2(b_, type_of(node.type), value, "") : value;
      }
      case Op::Weights: return unit_.weights(static_cast<int64_t>(node.bits));
      case Op::Text: return unit_.text(node.name);
      case Op::Address: return function_address(node.name);
      case Op::Load: return emit_load(node);
      case Op::LoadWiden: return emit_widening_load(node);
      case Op::Offset: return address(node.args[0], node.args[1]);
      default: break;
    }
    Values args;
    for (const loop::Expr& arg : node.args) args.push_back(emit(arg));
    return apply(node, args);
  }

  Value apply(const loop::Node& node, const Values& args) {
    LLVMTypeRef type = type_of(node.type);
    const Scalar scalar = node.type.scalar;
    const auto builtin = [&](const char* name) { return intrinsic(name, {type}, args); };
    const auto binary = [&](LLVMOpcode for_signed, LLVMOpcode for_unsigned, LLVMOpcode for_float) {
      return LLVMBuildBinOp(b_,
                            is_float(scalar)    ? for_float
                            : is_signed(scalar) ? for_signed
                                                : for_unsigned,
                            args[0], args[1], "");
    };
    switch (node.op) {
      case Op::Prefetch: {
        const auto use = static_cast<loop::PrefetchFor>(node.bits);
        Value locality = unit_.integer(32, use == loop::PrefetchFor::ReadingLater ? 2 : 3);
        Value is_data = unit_.integer(32, 1);
        return intrinsic("llvm.prefetch", {unit_.pointer_type()},
                         {args[0], unit_.integer(32, use == loop::PrefetchFor::Writing), locality, is_data});
      }
      case Op::Splat: return splat(args[0], node.type.lanes);
      case Op::Vector: {
        Value vector = LLVMGetPoison(type);
        for (int lane = 0; lane < args.size(); ++lane)
          vector = LLVMBuildInsertElement(b_, vector, args[lane], unit_.integer(32, lane), "");
        return vector;
      }
      case Op::Lane:
        return LLVMBuildExtractElement(b_, args[0], unit_.integer(32, static_cast<int64_t>(node.bits)), "");
      case Op::Swap: {
        Values order;
        for (int lane = 0; lane < node.type.lanes; ++lane)
          order.push_back(unit_.integer(32, lane ^ static_cast<int>(node.bits)));
        return LLVMBuildShuffleVector(b_, args[0], LLVMGetPoison(type), LLVMConstVector(order.data(), order.size()),
                                      "");
      }
      case Op::Convert: return convert(args[0], node.args[0]->type, node.type);
      case Op::Bitcast:
        if (node.type.is_pointer == node.args[0]->type.is_pointer) return LLVMBuildBitCast(b_, args[0], type, "");
        return LLVMBuildCast(b_, node.type.is_pointer ? LLVMIntToPtr : LLVMPtrToInt, args[0], type, "");
      case Op::Select: return LLVMBuildSelect(b_, args[0], args[1], args[2], "");
      case Op::Neg: return LLVMBuildFNeg(b_, args[0], "");
      case Op::Abs: return builtin("llvm.fabs");
      case Op::Not: return LLVMBuildNot(b_, args[0], "");
      case Op::Floor: return builtin("llvm.floor");
      case Op::Ceil: return builtin("llvm.ceil");
      case Op::Round: return builtin("llvm.rint");
      case Op::Sqrt: return builtin("llvm.sqrt");
      case Op::PopCount: return builtin("llvm.ctpop");
      case Op::Add: return binary(LLVMAdd, LLVMAdd, LLVMFAdd);
      case Op::Sub: return binary(LLVMSub, LLVMSub, LLVMFSub);
      case Op::Mul: return binary(LLVMMul, LLVMMul, LLVMFMul);
      case Op::Div: return binary(LLVMSDiv, LLVMUDiv, LLVMFDiv);
      case Op::Rem: return binary(LLVMSRem, LLVMURem, LLVMFRem);
      case Op::MulAdd:
        if (fuses(unit_.target(), cpu_, scalar)) return builtin("llvm.fma");
        return LLVMBuildFAdd(b_, LLVMBuildFMul(b_, args[0], args[1], ""), args[2], "");
      case Op::MulHigh:
      case Op::WidenBytes:
      case Op::Dot: return build_integer_op(unit_, b_, cpu_, node, args);
      case Op::Min: return LLVMBuildSelect(b_, compare(Op::Less, node.type, args[0], args[1]), args[0], args[1], "");
      case Op::Max: return LLVMBuildSelect(b_, compare(Op::Less, node.type, args[1], args[0]), args[0], args[1], "");
      case Op::And: return LLVMBuildAnd(b_, args[0], args[1], "");
      case Op::Or: return LLVMBuildOr(b_, args[0], args[1], "");
      case Op::Xor: return LLVMBuildXor(b_, args[0], args[1], "");
      case Op::ShiftLeft: return LLVMBuildShl(b_, args[0], args[1], "");
      case Op::ShiftRight: return LLVMBuildBinOp(b_, is_signed(scalar) ? LLVMAShr : LLVMLShr, args[0], args[1], "");
      case Op::Equal:
      case Op::NotEqual:
      case Op::Less:
      case Op::LessEqual: return compare(node.op, node.args[0]->type, args[0], args[1]);
      case Op::Call: return call(node, args);
      default: INGOT_UNREACHABLE("a loop op without operands");
    }
  }

  ModuleBuilder& unit_;
  const loop::Function& source_;
  const Cpu& cpu_;
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_;
  // Stays in the entry block.
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> stack_builder_;
  LLVMBuilderRef b_;
  Value function_ = nullptr;
  LLVMBasicBlockRef loop_exit_ = nullptr;
  std::unordered_map<std::string, Variable> variables_;
};

}  // namespace

void emit_functions(ModuleBuilder& unit) {
  for (const loop::Function& function : unit.blueprint().module.functions) FunctionEmitter(unit, function).emit();
}

}  // namespace ingot
