#include "compiler/lowering/schedule/requantization.h"

#include <algorithm>

#include "compiler/ir/range.h"

namespace ingot::lowering {
namespace {

using Recurse = FunctionRef<Expr(const Expr&)>;

class RequantizationRewriter {
 public:
  RequantizationRewriter(Kernel& kernel, const PlanContext& context) : kernel_(kernel), context_(context) {}

  Expr rewrite(const Expr& expr, Recurse recurse) {
    if (expr.is(ExprKind::Max) && expr.arg(1).as_int()) {
      const Expr& low = expr.arg(1);
      const bool has_high = expr.arg(0).is(ExprKind::Min) && expr.arg(0).arg(1).is_constant();
      const Expr shifted = rewrite_shift(has_high ? expr.arg(0).arg(0) : expr.arg(0), *low.as_int(), recurse);
      return !shifted ? Expr() : maximum(has_high ? minimum(shifted, expr.arg(0).arg(1)) : shifted, low);
    }
    if (expr.is(ExprKind::MulHigh)) return add_to(expr, zero(DType::I32), recurse);
    return rewrite_shift(expr, INT64_MIN, recurse);
  }

 private:
  // For `round_shift(x, count) + zero_point`, of which results below `low` will become `low`. Otherwise null.
  Expr rewrite_shift(const Expr& expr, int64_t low, Recurse recurse) {
    const bool has_zero_point = expr.is(ExprKind::Add) && expr.arg(1).is_constant();
    const Expr& shift = has_zero_point ? expr.arg(0) : expr;
    if (!shift.is(ExprKind::RoundShift)) return {};
    const Expr& x = shift.arg(0);
    const Expr& count = shift.arg(1);
    if (count.range().low < 0 || count.range().high > 31) return {};
    const int64_t zero_point = has_zero_point ? *expr.arg(1).as_int() : 0;
    const auto has_room_for = [&](int64_t folded) {
      const int64_t step = int64_t{1} << count.range().high;
      return fits({x.range().low + std::min<int64_t>(folded, 0) * step - 1,
                   x.range().high + std::max<int64_t>(folded, 0) * step + step / 2},
                  DType::I32) &&
             fits({folded * step - 1, folded * step + step / 2}, DType::I32);
    };
    if (!has_room_for(0)) return {};
    const int64_t folded = has_room_for(zero_point) ? zero_point : 0;
    const Expr half = cast(DType::I32, one(DType::U32) << cast(DType::U32, count) >> 1);
    Expr nudge = tabulated(half + (integer(DType::I32, folded) << count));
    if (low < zero_point && x.range().low < 0) {
      // A product has the sign of its factor, or else is 0, which rounds to 0 either way.
      const bool has_factors_sign = x.is(ExprKind::MulHigh) && x.arg(1).range().low >= 0;
      const Expr sign = recurse(has_factors_sign ? x.arg(0) : x) >> 31;
      nudge = nudge + (count.range().low > 0 ? sign : sign & tabulated(-minimum(count, 1)));
    }
    return (add_to(x, nudge, recurse) >> count) + (zero_point - folded);
  }

  // x + addend. Without vectors, a mul_high whose factor can be doubled is the high word of a 64-bit multiply-add,
  // which is one instruction on a Cortex-M with the DSP extension.
  Expr add_to(const Expr& x, Expr addend, Recurse recurse) {
    if (!x.is(ExprKind::MulHigh)) return recurse(x) + addend;
    const Expr a = recurse(x.arg(0));
    Expr b = recurse(x.arg(1));
    if (context_.cpu.lanes() > 1 || !fits({2 * a.range().low, 2 * a.range().high}, DType::I32))
      return binary(ExprKind::MulHigh, a, b) + addend;
    // Compilers miss that instruction if an operand is a literal. And layers that differ only in their scales can
    // share a kernel that loads them.
    if (b.is_constant()) {
      Value* pair = kernel_.add_table(Array::from_ints(DType::I32, {2}, {*b.as_int(), addend.as_int().value_or(0)}));
      b = load(pair, {0});
      if (addend.is_constant()) addend = load(pair, {1});
    }
    const Expr start = (cast(DType::I64, addend) << 32) | (int64_t{1} << 31);
    return cast(DType::I32, (cast(DType::I64, doubled(a)) * cast(DType::I64, b) + start) >> 32);
  }

  // A bias is doubled beforehand, since an addition can shift its other operand for nothing.
  Expr doubled(const Expr& a) {
    for (int side = 0; side < 2 && a.is(ExprKind::Add); ++side) {
      if (kernel_.constant_behind(a.arg(side))) return tabulated(a.arg(side) << 1) + (a.arg(1 - side) << 1);
    }
    return a << 1;
  }

  // An i32 function of one element of a constant, as a load from a table of its values. Any other stays as it is.
  Expr tabulated(const Expr& expr) {
    const Exprs reads = collect(
        {expr}, [](const Expr& part) { return part.args().empty() ? !part.is_constant() : part.is(ExprKind::Load); });
    const Array* source = reads.size() == 1 ? kernel_.constant_behind(reads[0]) : nullptr;
    if (!source || expr.has_reduce() || expr.index_mask() != reads[0].index_mask()) return expr;
    Array table(DType::I32, {source->size()});
    for (int64_t i = 0; i < table.size(); ++i) {
      const Expr value = replace(expr, reads[0], from_bits(source->dtype(), source->bits_at(i)));
      if (!value.is_constant()) return expr;
      table.set_bits(i, value.bits());
    }
    return load(kernel_.add_table(table), reads[0].args());
  }

  Kernel& kernel_;
  const PlanContext& context_;
};

}  // namespace

void simplify_requantization(Kernel& kernel, const PlanContext& context) {
  RequantizationRewriter rewriter(kernel, context);
  kernel.body = kernel.body.transformed([&](const Expr& expr, Recurse recurse) {
    return expr.dtype() == DType::I32 ? rewriter.rewrite(expr, recurse) : Expr();
  });
}

}  // namespace ingot::lowering
