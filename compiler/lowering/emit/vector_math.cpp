// scripts/fit_math.py fits the polynomials. Min and Max return their second operand for NaN, so the argument goes
// there.
#include "compiler/lowering/emit/vector_math.h"

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>

#include "compiler/ir/scalar.h"
#include "compiler/loop_ir/code.h"

namespace ingot::lowering {
namespace {

using namespace loop;
using ir::ExprKind;

// ln 2 in two parts, of which the first times a small integer is exact.
constexpr double kLn2High = 0.693359375;
constexpr double kLn2Low = M_LN2 - kLn2High;

constexpr double kLargeAngle = 8192;
constexpr uint32_t kSqrtHalf = 0x3f3504f3;
constexpr uint32_t kSignBit = 0x80000000;

class MathWriter {
 public:
  MathWriter(CpuCode& unit, Code& code, Expr x) : unit_(unit), code_(code), x_(std::move(x)) {}

  Expr write(ExprKind kind) {
    switch (kind) {
      case ExprKind::Exp: {
        const Power power = exp(x_);
        return power.fraction * power.scale;
      }
      case ExprKind::Log: return log();
      case ExprKind::Erfc: return erfc();
      case ExprKind::Tanh:
        return saturating(9, {0.999999979, 0.133810261, 0.00349558869, 2.06090904e-05, 1.33546704e-08},
                          {1, 0.467143417, 0.0258769844, 0.000328563569, 7.77656245e-07});
      case ExprKind::Erf:
        return saturating(3.91, {1.12837915, 0.190091156, 0.0527142328, 0.00375397189, 0.000284954725, 2.05700674e-06},
                          {1, 0.501796659, 0.113985318, 0.0149457456, 0.00116032486, 3.81668432e-05});
      case ExprKind::Sigmoid: return sigmoid();
      case ExprKind::Expm1:
        return select(less(unary(Op::Abs, x_), real(0.3466)), x_ * exp_slope(x_), use(ExprKind::Exp, x_) - real(1));
      case ExprKind::Log1p: return log1p();
      case ExprKind::Atan: return angle(x_, real(1));
      case ExprKind::Atan2: return angle(variable("y", x_->type), x_);
      case ExprKind::Asin: return angle(x_, other_leg());
      case ExprKind::Acos: return angle(other_leg(), x_);
      case ExprKind::Sinh:
      case ExprKind::Cosh: return hyperbolic(kind);
      case ExprKind::Asinh:
      case ExprKind::Acosh:
      case ExprKind::Atanh: return inverse_hyperbolic(kind);
      case ExprKind::Pow: return power(variable("y", x_->type), x_);
      case ExprKind::Rem: return remainder(variable("y", x_->type), x_);
      default: return or_libm(kind, {x_}, less(real(kLargeAngle), unary(Op::Abs, x_)), circular(kind));
    }
  }

 private:
  using Coefficients = std::initializer_list<double>;
  struct Power {
    Expr fraction;
    Expr scale;
  };
  // A number with more bits than a float has.
  struct Sum {
    Expr high;
    Expr low;
  };

  Expr real(double value) const { return number(x_, value); }
  Expr word(uint32_t bits) const { return constant(with_scalar(x_->type, Scalar::U32), bits); }
  Expr bits(const Expr& x) const { return bitcast(word(0)->type, x); }
  Expr from_bits(const Expr& x) const { return bitcast(x_->type, x); }
  Expr use(ExprKind kind, const Expr& x) {
    return code_.temporary(call_vector_math(unit_, kind, {x}), ir::to_string(kind));
  }
  Expr clamp(const Expr& x, double low, double high) const {
    return binary(Op::Min, real(high), binary(Op::Max, real(low), x));
  }

  Expr polynomial(const Expr& x, Coefficients coefficients) {
    Expr sum;
    for (auto c = std::rbegin(coefficients); c != std::rend(coefficients); ++c) {
      sum = sum ? code_.temporary(mul_add(sum, x, real(*c)), "p") : real(*c);
    }
    return sum;
  }

  // (exp(r) - 1) / r, for |r| up to ln(2) / 2.
  // The small terms go in pairs, since a cell's chain of gates waits for the latency.
  Expr exp_slope(const Expr& r) {
    const Expr square = code_.let("square", r * r);
    const Expr high = mul_add(real(0.00138888729), square, polynomial(r, {0.0416671364, 0.00836907409}));
    return mul_add(mul_add(high, square, polynomial(r, {0.499999981, 0.166665062})), r, real(1.00000001));
  }

  // 2^(n-1) * 2 exp(r), where x = n ln(2) + r. The halved power reaches both zero and the largest floats.
  Power exp(const Expr& exponent) {
    constexpr double kRounder = 0x1.8p23 + 126;
    const Expr x = code_.let("x", clamp(exponent, -87.3, 89));
    const Expr shifted = code_.let("shifted", mul_add(x, real(M_LOG2E), real(kRounder)));
    const Expr n = code_.let("n", shifted - real(kRounder));
    const Expr r = code_.let("r", mul_add(n, real(-kLn2Low), mul_add(n, real(-kLn2High), x)));
    return {mul_add(exp_slope(r), r + r, real(2)), from_bits(binary(Op::ShiftLeft, bits(shifted), word(23)))};
  }

  Expr sigmoid() {
    // Where exp is a function of its own, calling it saves code.
    if (unit_.options.optimize_size || unit_.cpu.lanes() == 1)
      return real(1) / (real(1) + use(ExprKind::Exp, unary(Op::Neg, x_)));
    const Power power = exp(unary(Op::Neg, x_));
    return real(1) / mul_add(power.fraction, power.scale, real(1));
  }

  // x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  Expr log() {
    const Expr is_tiny = code_.let("is_tiny", less(x_, real(0x1p-126)));
    const Expr shifted =
        code_.let("shifted", bits(select(is_tiny, x_ * real(0x1p23), x_)) + word(0x3f800000 - kSqrtHalf));
    const Expr biased = convert(Scalar::F32, convert(Scalar::I32, binary(Op::ShiftRight, shifted, word(23))));
    const Expr e = code_.let("e", biased - select(is_tiny, real(150), real(127)));
    const Expr f = code_.let("f", from_bits((shifted & word(0x7fffff)) + word(kSqrtHalf)) - real(1));
    const Expr p = polynomial(f, {-0.499999976, 0.333333253, -0.250007802, 0.200016439, -0.166270425, 0.141959142,
                                  -0.131143372, 0.127792768, -0.0777971407});
    const Expr finite =
        code_.let("finite", mul_add(e, real(kLn2High), mul_add(e, real(kLn2Low), mul_add(f * f, p, f))));
    return select(less(real(0), x_), select(less(x_, real(INFINITY)), finite, x_),
                  select(equal(x_, real(0)), real(-INFINITY), real(NAN)));
  }

  // The quotient undoes the rounding of 1 + x.
  Expr log1p() {
    const Expr u = code_.let("u", x_ + real(1));
    return select(equal(u, real(1)) | equal(x_, real(INFINITY)), x_, use(ExprKind::Log, u) * (x_ / (u - real(1))));
  }

  // An odd rational function that is 1 from `limit` on.
  Expr saturating(double limit, Coefficients above, Coefficients below) {
    const Expr square = code_.let("square", x_ * x_);
    const Expr numerator = code_.let("numerator", x_ * polynomial(square, above));
    return clamp(select(less(square, real(limit * limit)), numerator / polynomial(square, below), x_), -1, 1);
  }

  Expr erfc() {
    const Expr t = code_.let("t", real(2) / (real(2) + unary(Op::Abs, x_)));
    const Expr p = polynomial(t, {0.282086418, 0.282375307, 0.243103773, 0.202686821, -0.0266255309, 0.278066935,
                                  -0.487199677, 0.284574844, -0.0590689333});
    const Expr tail = code_.let("tail", t * p * use(ExprKind::Exp, unary(Op::Neg, x_ * x_)));
    return select(less(x_, real(0)), real(2) - tail, tail);
  }

  Expr flip_sign(const Expr& x, const Expr& sign_bit) const { return from_bits(binary(Op::Xor, bits(x), sign_bit)); }

  Expr with_sign_of(const Expr& size, const Expr& x) const { return flip_sign(size, bits(x) & word(kSignBit)); }

  // Of a right triangle whose hypotenuse is 1.
  Expr other_leg() { return code_.let("leg", unary(Op::Sqrt, (real(1) - x_) * (real(1) + x_))); }

  Expr hyperbolic(ExprKind kind) {
    // exp(|x|) itself would overflow before the result does.
    const Expr root = use(ExprKind::Exp, unary(Op::Abs, x_) * real(0.5));
    const Expr rising = code_.let("rising", root * real(0.5) * root);
    const Expr falling = real(0.25) / rising;
    if (kind == ExprKind::Cosh) return rising + falling;
    const Expr series = x_ * polynomial(code_.let("square", x_ * x_), {1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880});
    return select(less(unary(Op::Abs, x_), real(1)), series, with_sign_of(rising - falling, x_));
  }

  Expr inverse_hyperbolic(ExprKind kind) {
    const Expr a = code_.let("a", unary(Op::Abs, x_));
    if (kind == ExprKind::Atanh) return with_sign_of(use(ExprKind::Log1p, (a + a) / (real(1) - a)) * real(0.5), x_);
    const Expr excess = kind == ExprKind::Asinh ? a + a * a / (real(1) + unary(Op::Sqrt, mul_add(a, a, real(1))))
                                                : a - real(1) + unary(Op::Sqrt, (a - real(1)) * (a + real(1)));
    // From here on both are log(2 a), and the square might overflow.
    const Expr is_large = code_.let("is_large", less(real(0x1p26), a));
    const Expr size = use(ExprKind::Log1p, select(is_large, a, excess)) + select(is_large, real(M_LN2), real(0));
    return kind == ExprKind::Asinh ? with_sign_of(size, x_) : select(less(x_, real(1)), real(NAN), size);
  }

  // The first 12 bits of a number. The product of two such is exact.
  Expr head(const Expr& x) { return code_.let("head", from_bits(bits(x) & word(0xfffff000))); }

  // Of a normal number 2^e m, by log(m) = 2 atanh(s) with s = (m - 1) / (m + 1). The high part is a head.
  Sum long_log(const Expr& a) {
    const Expr shifted = code_.let("shifted", bits(a) + word(0x3f800000 - kSqrtHalf));
    const Expr e = code_.let(
        "e", convert(Scalar::F32, convert(Scalar::I32, binary(Op::ShiftRight, shifted, word(23)))) - real(127));
    const Expr m = code_.let("m", from_bits((shifted & word(0x7fffff)) + word(kSqrtHalf)));
    const Expr above = code_.let("above", (m - real(1)) * real(2));
    const Expr below = head(m + real(1));
    const Expr inverse = code_.let("inverse", real(1) / (m + real(1)));
    // Twice s, as a head and what that misses.
    const Expr t = code_.let("t", above * inverse);
    const Expr t_high = head(t);
    const Expr t_low = (above - t_high * below - t_high * (m - (below - real(1)))) * inverse;
    const Expr square = code_.let("square", t * t);
    const Expr series = polynomial(square, {1. / 12, 1. / 80, 1. / 448, 1. / 2304, 1. / 11264});
    const Expr tail = code_.let("tail", mul_add(e, real(kLn2Low), mul_add(t * square, series, t_low)));
    const Expr whole = code_.let("whole", e * real(kLn2High));
    const Expr high = head(whole + t_high + tail);
    return {high, code_.let("low", whole - high + t_high + tail)};
  }

  // For a result that is a normal number. Before the last rounding the error is under half a unit.
  Expr long_exp(const Sum& z) {
    constexpr double kRounder = 0x1.8p23;
    const Expr shifted = code_.let("shifted", mul_add(z.high + z.low, real(M_LOG2E), real(kRounder)));
    const Expr n = code_.let("n", shifted - real(kRounder));
    const Expr r_high = code_.let("r_high", mul_add(n, real(-kLn2High), z.high));
    const Expr r_low = code_.let("r_low", mul_add(n, real(-kLn2Low), z.low));
    const Expr r = code_.let("r", r_high + r_low);
    const Expr linear = code_.let("linear", real(1) + r);
    const Expr lost = mul_add(r_high - r + r_low, linear, real(1) - linear + r);
    const Expr series = polynomial(r, {0.5, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320});
    return from_bits(bits(linear + mul_add(r * r, series, lost)) + binary(Op::ShiftLeft, bits(shifted), word(23)));
  }

  // exp(exponent log(base)), with so many bits that 10^3 is exactly 1,000.
  Expr power(const Expr& base, const Expr& exponent) {
    const Expr a = code_.let("a", unary(Op::Abs, base));
    const Sum log = long_log(a);
    const Expr first = head(exponent);
    const Sum z = {code_.let("z_high", first * log.high),
                   code_.let("z_low", mul_add(exponent - first, log.high, exponent * log.low))};
    const Expr is_zero = code_.let("is_zero", less(a, real(0x1p-126)));
    const Expr size = select(is_zero, real(0), long_exp(z));
    const Expr half = code_.let("half", exponent * real(0.5));
    const Expr is_whole = code_.let("is_whole", equal(unary(Op::Floor, exponent), exponent));
    const Expr is_odd = is_whole & not_equal(unary(Op::Floor, half), half);
    const Expr is_in_range = less(unary(Op::Abs, z.high + z.low), real(87)) & less(a, real(INFINITY));
    const Expr is_easy = (is_zero & less(real(0x1p-126), exponent)) |
                         (unary(Op::Not, is_zero) & is_in_range & (is_whole | less(real(0), base)));
    return or_libm(ExprKind::Pow, {base, exponent}, unary(Op::Not, is_easy),
                   with_sign_of(size, select(is_odd, base, real(0))));
  }

  // sin, cos or tan, from x = n pi/2 + r. Up to kLargeAngle, n times each of the first parts of pi/2 is exact.
  Expr circular(ExprKind kind) {
    constexpr double kRounder = 0x1.8p23;
    const Expr shifted = code_.let("shifted", mul_add(x_, real(M_2_PI), real(kRounder)));
    const Expr n = code_.let("n", shifted - real(kRounder));
    Expr r = x_;
    for (const double part : {0x1.92p0, 0x1.fb4p-12, 0x1.444p-24, 2.5633441516e-12})
      r = code_.let("r", mul_add(n, real(-part), r));
    const Expr square = code_.let("square", r * r);
    const Expr sine =
        code_.let("sine", r * polynomial(square, {1, -0.166666667, 0.00833333185, -0.000198400728, 2.72481228e-06}));
    const Expr cosine = polynomial(square, {1, -0.5, 0.0416666502, -0.00138875661, 2.44610269e-05});
    const Expr quadrant = code_.let("quadrant", bits(shifted) + word(kind == ExprKind::Cos));
    const Expr is_even = code_.let("is_even", equal(quadrant & word(1), word(0)));
    if (kind == ExprKind::Tan) return select(is_even, sine, cosine) / select(is_even, cosine, unary(Op::Neg, sine));
    return flip_sign(select(is_even, sine, cosine), binary(Op::ShiftLeft, quadrant & word(2), word(30)));
  }

  // `result`, but for the lanes that are hard, which libm takes one by one.
  Expr or_libm(ExprKind kind, const std::vector<Expr>& args, const Expr& hard_lanes, const Expr& result) {
    const int lanes = x_->type.lanes;
    const Expr is_hard = code_.let("is_hard", hard_lanes);
    Expr total = code_.declare("result", result);
    if (lanes == 1) {
      code_.if_then(is_hard, [&] { code_.assign(total, call_libm(kind, args)); });
      return total;
    }
    Expr any = code_.let("any", select(is_hard, word(1), word(0)));
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      any = code_.let("any", any | node(Op::Swap, any->type, {any}, distance));
    code_.if_then(convert(Scalar::Bool, node(Op::Lane, {Scalar::U32}, {any}, 0)), [&] {
      std::vector<Expr> copies;
      for (const Expr& arg : args)
        code_.store(copies.emplace_back(code_.local("lanes", Scalar::F32, lanes)), i64(0), arg);
      code_.for_loop("lane", i64(0), i64(lanes), 1, [&](const Expr& lane) {
        std::vector<Expr> scalars;
        for (const Expr& copy : copies) scalars.push_back(load(copy, lane));
        code_.store(copies[0], lane, call_libm(kind, scalars));
      });
      code_.assign(total, select(is_hard, load(copies[0], i64(0), lanes), total));
    });
    return total;
  }

  // Exact: the rounded quotient is at most one too large, and a fused multiply-add leaves a number that a float holds.
  Expr remainder(const Expr& dividend, const Expr& divisor) {
    const Expr a = code_.let("a", unary(Op::Abs, dividend));
    const Expr b = code_.let("b", unary(Op::Abs, divisor));
    const Expr quotient = code_.let("quotient", a / b);
    const Expr rest = code_.let("rest", mul_add(unary(Op::Neg, unary(Op::Floor, quotient)), b, a));
    const Expr size = unary(Op::Abs, select(less(rest, real(0)), rest + b, rest));
    // With a tiny divisor the rest might be flushed to zero.
    const Expr is_easy =
        less(quotient, real(unit_.cpu.has(kFma) ? 0x1p22 : 0)) & less(real(0x1p-100), b) & less(b, real(INFINITY));
    return or_libm(ExprKind::Rem, {dividend, divisor}, unary(Op::Not, is_easy), with_sign_of(size, dividend));
  }

  // Of the point (x, y): found in the first octant, and then mirrored.
  Expr angle(const Expr& y, const Expr& x) {
    const Expr height = code_.let("height", unary(Op::Abs, y));
    const Expr width = code_.let("width", unary(Op::Abs, x));
    const Expr is_steep = code_.let("is_steep", less(width, height));
    // Two zeros and two infinities have no quotient.
    const Expr slope = code_.let("slope", select(equal(width, height), select(equal(width, real(0)), real(0), real(1)),
                                                 select(is_steep, width, height) / select(is_steep, height, width)));
    const Expr octant =
        code_.let("octant", slope * polynomial(code_.let("square", slope * slope),
                                               {1, -0.333333319, 0.199997551, -0.142788939, 0.110363045, -0.0866665359,
                                                0.0627064625, -0.036109819, 0.0136524579, -0.00242275072}));
    const Expr quadrant = code_.let("quadrant", select(is_steep, real(M_PI_2) - octant, octant));
    return with_sign_of(select(equal(bits(x), bits(width)), quadrant, real(M_PI) - quadrant), y);
  }

  CpuCode& unit_;
  Code& code_;
  Expr x_;
};

// A scalar, with a denormal made a zero of the same sign.
Expr flushed(const Expr& x) {
  const bool is_single = x->type.scalar == Scalar::F32;
  const Type word{is_single ? Scalar::U32 : Scalar::U64};
  const Expr sign = bitcast(word, x) & constant(word, uint64_t{1} << (is_single ? 31 : 63));
  return select(less(unary(Op::Abs, x), number(x, is_single ? 0x1p-126 : 0x1p-1022)), bitcast(x->type, sign), x);
}

}  // namespace

Expr call_libm(ExprKind kind, std::vector<Expr> args) {
  // These take their arguments apart as integers, and go wrong on a denormal where the CPU treats it as zero.
  if (kind == ExprKind::Log || kind == ExprKind::Pow || kind == ExprKind::Atan2) {
    for (Expr& arg : args) arg = arg->op == Op::Constant ? arg : flushed(arg);
  }
  const std::string name(kind == ExprKind::Rem ? "fmod" : ir::to_string(kind));
  return call(args[0]->type.scalar == Scalar::F32 ? name + "f" : name, args[0]->type, args);
}

Expr call_vector_math(CpuCode& unit, ExprKind kind, const std::vector<Expr>& args) {
  const Expr& x = args.back();
  const std::string key = fmt::format("{}_x{}", ir::to_string(kind), x->type.lanes);
  if (!unit.helpers.contains(key)) {
    Code code;
    code.return_value(MathWriter(unit, code, variable("x", x->type)).write(kind));
    const bool is_shared = x->type.lanes == 1 && (unit.cpu.lanes() == 1 || unit.options.optimize_size);
    std::vector<Parameter> parameters = {{"x", x->type}};
    if (args.size() == 2) parameters.insert(parameters.begin(), {"y", x->type});
    const std::string name =
        unit.add({key, {}, parameters, x->type, code.finish(), 0, is_shared ? Inlining::Never : Inlining::Always});
    unit.helpers[key] = name;
  }
  return call(unit.helpers[key], x->type, args);
}

}  // namespace ingot::lowering
