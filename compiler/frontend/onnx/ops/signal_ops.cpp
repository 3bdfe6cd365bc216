// Fourier transforms, windows and mel bands. A complex number is a last axis of 2.
#include <numbers>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/fourier.h"
#include "compiler/tensor/rounding.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// Input 0 without its last axis, which is 1 for real numbers.
Value* complex_input(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kFloats);
  if (x->dtype() == DType::F64) ctx.refuse("float64 transforms are not supported", "cast the signal to float32");
  require_min_rank(ctx, x, 2);
  const int last = x->rank() - 1;
  const Expr parts = ctx.input_shape(0)[last];
  ctx.require(equal(parts, 1) | equal(parts, 2), "the last size must be 1 or 2, not {}", {parts});
  return ctx.builder().compute(remove_axis(x->shape(), last), [&](const Exprs& i) {
    const auto part = [&](const Expr& n) { return widen(load(x, insert_axis(i, last, n))); };
    if (parts.is_one()) return part(0);
    return apply(ExprKind::Complex, {part(0), select(equal(parts, 2), part(parts - 1), zero(DType::F32))});
  });
}

Value* split_parts(OpContext& ctx, Value* z) {
  const int rank = z->rank();
  return ctx.builder().compute(insert_axis(z->shape(), rank, 2), [&](const Exprs& i) {
    const Expr element = load(z, remove_axis(i, rank));
    return cast(ctx.input(0)->dtype(),
                select(equal(i[rank], 0), unary(ExprKind::Real, element), unary(ExprKind::Imag, element)));
  });
}

// Along the last axis. `x` is f32 or c64.
Value* transform(OpContext& ctx, Value* x, bool is_one_sided, bool inverse) {
  Builder& b = ctx.builder();
  const int last = x->rank() - 1;
  const Expr length = x->size(last);
  ctx.require(greater(length, 0), "a transform's length must be positive");
  if (inverse || x->dtype() == DType::C64) {
    Value* spectrum = transform_complex(b, cast_tensor(b, DType::C64, x), last, last + 1, inverse);
    return is_one_sided ? slice_axis(b, spectrum, last, 0, length / 2 + 1) : spectrum;
  }
  Value* half = transform_real(b, x);
  if (is_one_sided) return half;
  // The second half of a real signal's spectrum mirrors the first, conjugated.
  Value* mirrored = b.compute(with_axis(x->shape(), last, length - half->size(last)), [&](const Exprs& i) {
    const Expr bin = load(half, with_axis(i, last, length - half->size(last) - i[last]));
    return apply(ExprKind::Complex, {unary(ExprKind::Real, bin), -unary(ExprKind::Imag, bin)});
  });
  return b.concat({half, mirrored}, last);
}

// Gives the real signal of `length` from the first half of its spectrum.
Value* invert_half_spectrum(OpContext& ctx, Value* bins, const Expr& length) {
  Builder& b = ctx.builder();
  ctx.require(greater(length, 0), "a transform's length must be positive");
  const Padding fitted{Exprs(bins->rank(), Expr(0)), {}, with_axis(bins->shape(), bins->rank() - 1, length / 2 + 1)};
  return transform_real_inverse(b, pad(b, cast_tensor(b, DType::C64, bins), fitted, zero(DType::C64)), length);
}

void import_dft(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = complex_input(ctx);
  const bool is_one_sided = ctx.flag("onesided"), inverse = ctx.flag("inverse");
  const Expr listed = ctx.has_input(2) ? ctx.input_int(2) : Expr(ctx.get<int64_t>("axis", ctx.opset() < 20 ? 1 : -2));
  const int last = x->rank() - 1;
  ctx.set_outputs(
      ctx.for_each_value(normalize_axis(ctx, listed, x->rank() + 1), 0, x->rank(), "the axis", [&](int64_t known) {
        const int axis = static_cast<int>(known);
        Value* rows = move_axis(b, x, axis, last);
        const Expr whole = is_one_sided && inverse ? (rows->size(last) - 1) * 2 : rows->size(last);
        const Expr length = require_size(ctx, ctx.has_input(1) ? ctx.input_int(1) : whole, "the transform's length");
        if (is_one_sided && inverse) {
          Value* signal =
              cast_tensor(b, ctx.input(0)->dtype(), move_axis(b, invert_half_spectrum(ctx, rows, length), last, axis));
          return Values{b.reshape(signal, insert_axis(signal->shape(), last + 1, 1))};
        }
        rows = pad(b, rows, {Exprs(rows->rank(), Expr(0)), {}, with_axis(rows->shape(), last, length)},
                   zero(rows->dtype()));
        return Values{split_parts(ctx, move_axis(b, transform(ctx, rows, is_one_sided, inverse), last, axis))};
      }));
}

void import_stft(OpContext& ctx) {
  Builder& b = ctx.builder();
  // Some exporters leave out the last axis of a real signal.
  Value* signal =
      ctx.input(0)->rank() == 2 ? cast_tensor(b, DType::F32, typed_input(ctx, 0, kFloats)) : complex_input(ctx);
  if (signal->rank() != 2) ctx.fail("the signal must be [batch, samples, 1 or 2]");
  Value* window = ctx.has_input(2) ? typed_input(ctx, 2, kFloats, 1) : nullptr;
  const Expr step = require_size(ctx, ctx.input_int(1), "the frame step");
  Expr length = ctx.has_input(3) || !window ? require_size(ctx, ctx.input_int(3), "the frame length") : window->size(0);
  if (window) length = ctx.require_equal(length, window->size(0), "the lengths of frame and window");
  ctx.require(greater(step, 0) & less_equal(length, signal->size(1)),
              "frames of {} at steps of {} do not fit a signal of {}", {length, step, signal->size(1)});
  Value* frames = b.compute({signal->size(0), (signal->size(1) - length) / step + 1, length}, [&](const Exprs& i) {
    const Expr sample = load(signal, {i[0], i[1] * step + i[2]});
    return window ? sample * cast(sample.dtype(), widen(load(window, {i[2]}))) : sample;
  });
  ctx.set_output(0, split_parts(ctx, transform(ctx, frames, ctx.flag("onesided", true), false)));
}

DType output_type(OpContext& ctx) {
  const DType dtype = ctx.dtype("output_datatype", DType::F32);
  if (!(type_set(dtype) & kReals)) ctx.fail("the result must be of a numeric type");
  return dtype;
}

// a0 - a1 cos(angle) + a2 cos(2 angle), over one turn.
ImportOp window_op(double a0, double a1, double a2) {
  return [=](OpContext& ctx) {
    const Expr size = require_size(ctx, ctx.input_int(0), "the size"),
               period = ctx.flag("periodic", true) ? size : size - 1;
    const DType dtype = output_type(ctx);
    ctx.set_output(0, ctx.builder().compute({size}, [&](const Exprs& i) {
      const Expr angle = cast(DType::F64, i[0]) * (2 * std::numbers::pi) / cast(DType::F64, period);
      return cast(dtype, a0 - unary(ExprKind::Cos, angle) * a1 + unary(ExprKind::Cos, angle * 2) * a2);
    }));
  };
}

void import_hamming_window(OpContext& ctx) {
  if (ctx.opset() < 29) return window_op(25.0 / 46, 21.0 / 46, 0)(ctx);
  window_op(ctx.get<double>("alpha", 0.54), ctx.get<double>("beta", 0.46), 0)(ctx);
}

// Triangles between edges that are evenly spaced in mels, and rounded down to bins.
void import_mel_weights(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Expr bands = require_size(ctx, ctx.input_int(0), "the number of bands"),
             length = require_size(ctx, ctx.input_int(1), "the transform's length");
  const Expr rate = cast(DType::F64, ctx.input_int(2));
  const auto mels = [&](int index) {
    return unary(ExprKind::Log1p, cast(DType::F64, scalar_input(ctx, index, kFloats)) / 700);
  };
  const Expr low = mels(3), step = (mels(4) - low) / cast(DType::F64, bands + 2);
  Value* edges = b.compute({bands + 2}, [&](const Exprs& i) {
    const Expr hertz = unary(ExprKind::Expm1, low + cast(DType::F64, i[0]) * step) * 700;
    return round_down(cast(DType::F64, length + 1) * hertz / rate);
  });
  const DType dtype = output_type(ctx);
  ctx.set_output(0, b.compute({length / 2 + 1, bands}, [&](const Exprs& i) {
    const Expr bin = cast(DType::F64, i[0]), left = load(edges, {i[1]}), centre = load(edges, {i[1] + 1}),
               right = load(edges, {i[1] + 2});
    const Expr slope = select(less(bin, centre), (bin - left) / (centre - left), (right - bin) / (right - centre));
    return cast(dtype, select(equal(bin, centre), one(DType::F64), maximum(slope, 0)));
  }));
}

}  // namespace

void add_signal_ops(OpTable& table) {
  table.begin_family("Fourier transforms and audio");
  table.add({"DFT"}, import_dft, {"No float64."});
  table.add({"STFT"}, import_stft, {"No float64."});
  table.add({"HannWindow"}, window_op(0.5, 0.5, 0));
  table.add({"HammingWindow"}, import_hamming_window);
  table.add({"BlackmanWindow"}, window_op(0.42, 0.5, 0.08));
  table.add({"MelWeightMatrix"}, import_mel_weights);
}

}  // namespace ingot::onnx
