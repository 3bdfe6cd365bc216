// The textbook identities, arranged so that they do not overflow early.
#include "compiler/tensor/complex_math.h"

#include <cmath>

#include "compiler/support/error.h"

namespace ingot::tensor {

using namespace ir;
using enum ExprKind;

namespace {

bool is_complex(const Expr& z) { return z.dtype() == DType::C64; }

// In f64, where the squares of f32 values cannot overflow.
Expr squared_magnitude(const Expr& x, const Expr& y) {
  const Expr a = cast(DType::F64, x), b = cast(DType::F64, y);
  return a * a + b * b;
}

Expr complex_sqrt(const Expr& z, const Expr& x, const Expr& y) {
  const Expr is_tall = equal(unary(Abs, y), HUGE_VAL);
  const Expr larger = select(is_tall, unary(Abs, y), unary(Sqrt, magnitude(z) * 0.5 + unary(Abs, x) * 0.5));
  const Expr smaller = select(equal(larger, 0) | is_tall, larger, unary(Abs, y) / (larger * 2));
  const Expr is_left = less(x, 0);
  const Expr height = select(is_left, larger, smaller);
  return make_complex(select(is_left, smaller, larger), select(less(bitcast(DType::I32, y), 0), -height, height));
}

// Kahan's form, which stays finite for a large real part.
Expr complex_tanh(const Expr& x, const Expr& y) {
  const Expr t = unary(Tan, y), beta = t * t + 1;
  const Expr s = unary(Sinh, clamp(x, -20, 20));
  const Expr divisor = beta * s * s + 1;
  const Expr is_wide = equal(unary(Abs, x), HUGE_VAL);
  return make_complex(select(is_wide, clamp(x, -1, 1), beta * unary(Sqrt, s * s + 1) * s / divisor),
                      select(is_wide, zero(DType::F32), t / divisor));
}

// A sine of exactly zero stays zero, even where `factor` has overflowed.
Expr times_sine(const Expr& factor, const Expr& angle) {
  return select(equal(angle, 0), angle, factor * unary(Sin, angle));
}

}  // namespace

Expr real_part(const Expr& z) { return is_complex(z) ? unary(Real, z) : z; }

Expr imaginary_part(const Expr& z) { return is_complex(z) ? unary(Imag, z) : zero(z.dtype()); }

Expr conjugate(const Expr& z) { return is_complex(z) ? make_complex(real_part(z), -imaginary_part(z)) : z; }

Expr magnitude(const Expr& z) {
  if (!is_complex(z)) return unary(Abs, z);
  const Expr x = real_part(z), y = imaginary_part(z);
  const Expr is_infinite = equal(unary(Abs, x), HUGE_VAL) | equal(unary(Abs, y), HUGE_VAL);
  return select(is_infinite, real(DType::F32, HUGE_VAL), cast(DType::F32, unary(Sqrt, squared_magnitude(x, y))));
}

Expr make_complex(const Expr& real, const Expr& imaginary) { return apply(Complex, {real, imaginary}); }

Expr argument(const Expr& z) { return apply(Atan2, {imaginary_part(z), real_part(z)}); }

Expr evaluate(ExprKind function, const Expr& z) {
  if (!is_complex(z)) return unary(function, z);
  const Expr x = real_part(z), y = imaginary_part(z);
  switch (function) {
    case Sqrt: return complex_sqrt(z, x, y);
    case Exp: return make_complex(unary(Exp, x) * unary(Cos, y), times_sine(unary(Exp, x), y));
    case Expm1: {
      const Expr half_sine = unary(Sin, y * 0.5);
      return make_complex(unary(Expm1, x) * unary(Cos, y) - half_sine * half_sine * 2,
                          imaginary_part(evaluate(Exp, z)));
    }
    case Log: return make_complex(cast(DType::F32, unary(Log, squared_magnitude(x, y)) * 0.5), argument(z));
    case Log1p:
      return make_complex(cast(DType::F32, unary(Log1p, squared_magnitude(x, y) + cast(DType::F64, x) * 2) * 0.5),
                          apply(Atan2, {y, x + 1}));
    case Sigmoid: {
      const Expr centred = complex_tanh(x * 0.5, y * 0.5);
      return make_complex(real_part(centred) * 0.5 + 0.5, imaginary_part(centred) * 0.5);
    }
    case Sin: return make_complex(times_sine(unary(Cosh, y), x), unary(Cos, x) * unary(Sinh, y));
    case Cos: return make_complex(unary(Cos, x) * unary(Cosh, y), -times_sine(unary(Sinh, y), x));
    case Tan: {
      const Expr turned = complex_tanh(-y, x);
      return make_complex(imaginary_part(turned), -real_part(turned));
    }
    case Sinh: return make_complex(unary(Sinh, x) * unary(Cos, y), times_sine(unary(Cosh, x), y));
    case Cosh: return make_complex(unary(Cosh, x) * unary(Cos, y), times_sine(unary(Sinh, x), y));
    case Tanh: return complex_tanh(x, y);
    default: INGOT_UNREACHABLE("no complex form of this function");
  }
}

}  // namespace ingot::tensor
