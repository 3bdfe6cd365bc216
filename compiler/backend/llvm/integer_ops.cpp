#include "compiler/backend/llvm/integer_ops.h"

#include <fmt/core.h>

#include "compiler/support/error.h"

namespace ingot {
namespace {

using loop::DotFormat;
using Value = LLVMValueRef;
using Values = std::vector<Value>;

// All operands are 32-bit words: one, or a vector of them.
class IntegerOps {
 public:
  IntegerOps(const ModuleBuilder& module, LLVMBuilderRef builder, const Cpu& cpu, int words)
      : module_(module), b_(builder), cpu_(cpu), words_(words) {}

  Value mul_high(Value a, Value b) const {
    const char* name = cpu_.has(kHelium)                            ? "llvm.arm.mve.vqrdmulh"
                       : cpu_.architecture == Architecture::Arm     ? "llvm.arm.neon.vqrdmulh"
                       : cpu_.architecture == Architecture::Aarch64 ? "llvm.aarch64.neon.sqrdmulh"
                                                                    : nullptr;
    if (name != nullptr) return call(name, {type(32)}, {a, b});
    // The even and the odd lanes in turn, as 64-bit products.
    const auto rounded_product = [&](bool is_odd) {
      return LLVMBuildAdd(b_, LLVMBuildMul(b_, half_of(a, 64, is_odd), half_of(b, 64, is_odd), ""), number(64, 1 << 30),
                          "");
    };
    Value even = LLVMBuildLShr(b_, rounded_product(false), number(64, 31), "");
    Value odd = LLVMBuildShl(b_, rounded_product(true), number(64, 1), "");
    Values order;
    for (int lane = 0; lane < words_; ++lane) order.push_back(module_.integer(32, lane + lane % 2 * words_));
    return LLVMBuildShuffleVector(b_, as(32, even), as(32, odd), LLVMConstVector(order.data(), words_), "");
  }

  Value widen_bytes(Value words, Value addends, bool is_odd) const {
    if (words_ > 1) return as(32, LLVMBuildAdd(b_, half_of(words, 16, is_odd), as(16, addends), ""));
    Value rotated = is_odd ? call("llvm.fshr", {type(32)}, {words, words, number(32, 8)}) : words;
    return LLVMIsNull(addends) ? call("llvm.arm.sxtb16", {}, {rotated})
                               : call("llvm.arm.sxtab16", {}, {addends, rotated});
  }

  Value dot(DotFormat format, Value total, Value a, Value b) const {
    if (cpu_.has(kHelium)) {
      const int bits = format == DotFormat::Halves ? 16 : 8;
      // Signed, adding, and with no exchange of neighbours.
      Value no = module_.integer(32, 0);
      return call("llvm.arm.mve.vmldava", {type(bits)}, {no, no, no, total, as(bits, a), as(bits, b)});
    }
    if (words_ == 1) return call("llvm.arm.smlad", {}, {a, b, total});
    if (format == DotFormat::Bytes)
      return call("llvm.aarch64.neon.sdot", {type(32), type(8)}, {total, as(8, a), as(8, b)});
    if (format == DotFormat::UnsignedBytes)
      return call(fmt::format("llvm.x86.avx512.vpdpbusd.{}", 32 * words_), {}, {total, a, b});
    if (const char* name = pair_sum_intrinsic())
      return LLVMBuildAdd(b_, total, call(name, {}, {as(16, a), as(16, b)}), "");
    for (const bool is_odd : {false, true})
      total = LLVMBuildAdd(b_, total, LLVMBuildMul(b_, widened_half(a, is_odd), widened_half(b, is_odd), ""), "");
    return total;
  }

 private:
  // The same bits as elements of another width.
  LLVMTypeRef type(int bits) const {
    const int lanes = 32 * words_ / bits;
    return lanes == 1 ? module_.integer_type(bits) : LLVMVectorType(module_.integer_type(bits), lanes);
  }
  Value as(int bits, Value value) const { return LLVMBuildBitCast(b_, value, type(bits), ""); }

  Value number(int bits, int64_t value) const {
    Values lanes(32 * words_ / bits, module_.integer(bits, value));
    return lanes.size() == 1 ? lanes[0] : LLVMConstVector(lanes.data(), lanes.size());
  }

  Value call(std::string_view name, std::vector<LLVMTypeRef> overloads, Values args) const {
    return module_.call_intrinsic(b_, name, std::move(overloads), std::move(args));
  }

  // The low or the high half of each element of `bits`, sign-extended.
  Value half_of(Value value, int bits, bool is_high) const {
    Value whole = as(bits, value);
    Value distance = number(bits, bits / 2);
    return LLVMBuildAShr(b_, is_high ? whole : LLVMBuildShl(b_, whole, distance, ""), distance, "");
  }

  // The same for words, in the form that NEON's widening multiply-add is chosen for.
  Value widened_half(Value words, bool is_high) const {
    Values order;
    for (int word = 0; word < words_; ++word) order.push_back(module_.integer(32, 2 * word + is_high));
    Value halves =
        LLVMBuildShuffleVector(b_, as(16, words), LLVMGetPoison(type(16)), LLVMConstVector(order.data(), words_), "");
    return LLVMBuildSExt(b_, halves, type(32), "");
  }

  // Multiplies halves, and adds the two products in each word. Null if the CPU cannot.
  const char* pair_sum_intrinsic() const {
    if (cpu_.architecture == Architecture::Wasm32) return "llvm.wasm.dot";
    if (cpu_.architecture != Architecture::X86_64) return nullptr;
    return words_ == 4   ? "llvm.x86.sse2.pmadd.wd"
           : words_ == 8 ? "llvm.x86.avx2.pmadd.wd"
                         : "llvm.x86.avx512.pmaddw.d.512";
  }

  const ModuleBuilder& module_;
  LLVMBuilderRef b_;
  const Cpu& cpu_;
  int words_;
};

}  // namespace

LLVMValueRef build_integer_op(const ModuleBuilder& module, LLVMBuilderRef builder, const Cpu& cpu,
                              const loop::Node& node, const std::vector<LLVMValueRef>& args) {
  const IntegerOps ops(module, builder, cpu, node.args.back()->type.lanes);
  switch (node.op) {
    case loop::Op::MulHigh: return ops.mul_high(args[0], args[1]);
    case loop::Op::WidenBytes: return ops.widen_bytes(args[0], args[1], node.bits == 1);
    case loop::Op::Dot: return ops.dot(static_cast<DotFormat>(node.bits), args[0], args[1], args[2]);
    default: INGOT_UNREACHABLE("not an integer op");
  }
}

}  // namespace ingot
