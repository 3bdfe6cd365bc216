// Conversions between element types, complex numbers among them.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/formula_ops.h"

namespace ingot::tf {

using namespace ir;

namespace {

DType unsigned_like(DType dtype) {
  const int bytes = byte_size(dtype);
  return bytes == 1 ? DType::U8 : bytes == 2 ? DType::U16 : bytes == 4 ? DType::U32 : DType::U64;
}

int fraction_bits(DType dtype) {
  return dtype == DType::F16 ? 10 : dtype == DType::BF16 ? 7 : dtype == DType::F64 ? 52 : 23;
}

Expr to_bits(const Expr& x) {
  if (x.dtype() != DType::C64) return bitcast(unsigned_like(x.dtype()), x);
  return cast(DType::U64, to_bits(real_part(x))) | (cast(DType::U64, to_bits(imaginary_part(x))) << 32);
}

// Takes the low bits.
Expr with_bits(DType dtype, const Expr& bits) {
  if (dtype != DType::C64) return bitcast(dtype, cast(unsigned_like(dtype), bits));
  return make_complex(with_bits(DType::F32, bits), with_bits(DType::F32, bits >> 32));
}

// Clears the bits of the fraction that `narrow` has no room for.
Expr truncate_fraction(const Expr& x, DType narrow) {
  const int dropped = fraction_bits(x.dtype()) - fraction_bits(narrow);
  if (dropped <= 0 || is_half(x.dtype())) return x;
  return select(equal(x, x), with_bits(x.dtype(), (to_bits(x) >> dropped) << dropped), x);
}

void import_cast(OpContext& ctx) {
  const DType dtype = ctx.dtype_attr("DstT");
  const bool truncates = ctx.node().get("Truncate", false) && (type_set(dtype) & (kFloats | kComplex));
  if (ctx.input(0)->dtype() == dtype) return ctx.set_output(0, ctx.input(0));
  if (dtype == DType::String) ctx.fail("a number cannot be cast to a string");

  unary_op(kNumbers | kBools, [&](const Expr& element) {
    const Expr x = real_part(element);
    return cast(dtype, truncates && is_float(x.dtype()) ? truncate_fraction(x, dtype) : x);
  })(ctx);
}

// A narrower type adds a last axis, and a wider one takes it away. The low bytes come first.
void import_bitcast(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kNumbers);
  const DType dtype = ctx.dtype_attr("type");
  if (!(type_set(dtype) & kNumbers)) ctx.fail("the result must be of a numeric type");
  const int from = byte_size(x->dtype()), to = byte_size(dtype);
  if (from == to) {
    return ctx.set_output(0,
                          map_elements(b, x, [&](const Expr& element) { return with_bits(dtype, to_bits(element)); }));
  }
  if (from > to) {
    return ctx.set_output(0, b.compute(insert_axis(x->shape(), x->rank(), from / to), [&](const Exprs& i) {
      const Expr bits = to_bits(load(x, remove_axis(i, x->rank())));
      return with_bits(dtype, bits >> cast(bits.dtype(), i.back() * (to * 8)));
    }));
  }
  require_min_rank(ctx, x, 1);
  ctx.require(equal(x->size(-1), to / from), "the last size must be {}, not {}", {to / from, x->size(-1)});
  ctx.set_output(0, b.compute(remove_axis(x->shape(), x->rank() - 1), [&](const Exprs& i) {
    Expr bits = zero(unsigned_like(dtype));
    for (int n = 0; n < to / from; ++n) {
      bits = bits | (cast(bits.dtype(), to_bits(load(x, insert_axis(i, x->rank() - 1, n)))) << (n * from * 8));
    }
    return with_bits(dtype, bits);
  }));
}

void import_complex(OpContext& ctx) {
  if (ctx.input(0)->dtype() == DType::F64)
    ctx.refuse("Ingot lacks the type complex128", "export the model with complex64");
  binary_op(type_set(DType::F32), make_complex)(ctx);
}

}  // namespace

void add_cast_ops(OpTable& table) {
  table.begin_family("Casts and complex numbers");
  table.add(
      {"Cast"}, import_cast,
      {.limits =
           "A float outside an integer type's range saturates, and NaN gives 0; TensorFlow leaves both undefined."});
  table.add({"Bitcast"}, import_bitcast);
  table.add({"Complex"}, import_complex,
            {.limits = "No complex128. Which part of a product or a transform of infinities is NaN depends on the "
                       "order of the arithmetic, in TensorFlow too."});
  table.add({"Real"}, unary_op(kComplex, real_part));
  table.add({"Imag"}, unary_op(kComplex, imaginary_part));
  table.add({"Conj"}, unary_op(kComplex, conjugate));
  table.add({"Angle"}, unary_op(kComplex, argument));
  table.add({"ComplexAbs"}, unary_op(kComplex, magnitude));
}

}  // namespace ingot::tf
