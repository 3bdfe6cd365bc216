// Fourier transforms and audio features. Plans and filter banks are kernels' results, which fold to constants unless
// the length or the sample rate comes at run time.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "compiler/tensor/fourier.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Windows and cosine tables are computed while compiling, so their size needs a limit.
constexpr int64_t kMaxTableSize = 1 << 24;

int transformed_axes(const OpContext& ctx) {
  return ctx.node().op.ends_with("3D") ? 3 : ctx.node().op.ends_with("2D") ? 2 : 1;
}

void import_complex(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kComplex);
  require_min_rank(ctx, x, transformed_axes(ctx));
  const bool inverse = ctx.node().op.starts_with('I');
  ctx.set_output(0, transform_complex(ctx.builder(), x, x->rank() - transformed_axes(ctx), x->rank(), inverse));
}

Shape fft_lengths(OpContext& ctx) {
  const Shape lengths = ctx.input_sizes(1);
  if (std::ssize(lengths) != transformed_axes(ctx)) ctx.fail("there must be one length for each transformed axis");
  for (const Expr& length : lengths) ctx.require(greater(length, 0), "a transform's length must be positive");
  return lengths;
}

// Keeps the start of the last axes.
Value* crop(OpContext& ctx, Value* x, const Shape& sizes) {
  require_min_rank(ctx, x, static_cast<int>(sizes.size()));
  const int first = x->rank() - static_cast<int>(sizes.size());
  for (int axis = first; axis < x->rank(); ++axis) {
    ctx.require(greater_equal(x->size(axis), sizes[axis - first]),
                "axis {} has {} elements, but the transform needs {}", {axis, x->size(axis), sizes[axis - first]});
  }
  return slice(ctx.builder(), x, Exprs(x->rank(), 0), join_axes({axes_between(x->shape(), 0, first), sizes}));
}

void import_real(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.dtype_attr("Tcomplex", DType::C64);
  const Shape lengths = fft_lengths(ctx);
  Value* x = transform_real(b, crop(ctx, typed_input(ctx, 0, type_set(DType::F32)), lengths));
  ctx.set_output(0, transform_complex(b, x, x->rank() - transformed_axes(ctx), x->rank() - 1, false));
}

void import_real_inverse(OpContext& ctx) {
  Builder& b = ctx.builder();
  Shape bins = fft_lengths(ctx);
  const Expr length = std::exchange(bins.back(), bins.back() / 2 + 1);
  Value* x = crop(ctx, typed_input(ctx, 0, kComplex), bins);
  x = transform_complex(b, x, x->rank() - transformed_axes(ctx), x->rank() - 1, true);
  ctx.set_output(0, transform_real_inverse(b, x, length));
}

Value* float_input(OpContext& ctx, int index, int rank) {
  ctx.input_of_rank(index, rank);
  return typed_input(ctx, index, type_set(DType::F32));
}

Value* sample_rate_input(OpContext& ctx, int index) {
  const Expr rate = scalar_input(ctx, index, type_set(DType::I32));
  ctx.require(greater(rate, 0), "the sample rate is {}, but must be positive", {to_size(rate)});
  return ctx.builder().scalar(rate);
}

Value* square_roots(Builder& b, Value* x) {
  return map_elements(b, x, [](const Expr& power) { return unary(ExprKind::Sqrt, power); });
}

void import_spectrogram(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* audio = float_input(ctx, 0, 2);
  const auto size = ctx.node().get<int64_t>("window_size"), stride = ctx.node().get<int64_t>("stride");
  if (size < 2 || size > kMaxTableSize || stride < 1 || stride > kMaxSize) {
    ctx.fail(fmt::format("a window of {} samples with a stride of {} is not valid", size, stride));
  }
  Array hann(DType::F64, {size});
  for (int64_t i = 0; i < size; ++i) hann.elements<double>()[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / size);
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(size));
  const Expr frames = maximum((audio->size(0) - size) / stride + 1, 0);
  Value* power = b.call("audio_spectrogram",
                        with_plan(b, {audio, b.constant(hann), ints_constant(b, {stride})}, length, true, DType::F64),
                        {{DType::F32, {audio->size(1), frames, length / 2 + 1}}}, Effect::None)[0];
  ctx.set_output(0, ctx.node().get<bool>("magnitude_squared", false) ? power : square_roots(b, power));
}

// The discrete cosine transform of each row. Its terms cancel, so it is summed in double precision.
Value* cosine_transform(Builder& b, Value* rows, int64_t inputs, int64_t outputs) {
  Array cosines(DType::F64, {inputs, outputs});
  for (int64_t i = 0; i < cosines.size(); ++i) {
    const int64_t input = i / outputs, output = i % outputs;
    cosines.elements<double>()[i] =
        std::sqrt(2.0 / inputs) * std::cos(std::numbers::pi / inputs * output * (input + 0.5));
  }
  Value *wide = cast_tensor(b, DType::F64, rows), *basis = b.constant(cosines);
  Value* sums = b.compute({rows->size(0), outputs}, [&](const Exprs& i) {
    const Exprs k = inner_indices({inputs});
    return reduce(Reducer::Sum, k, load(wide, {i[0], k[0]}) * load(basis, {k[0], i[1]}));
  });
  return cast_tensor(b, DType::F32, sums);
}

void import_mfcc(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* power = float_input(ctx, 0, 3);
  const double lowest = ctx.node().get<double>("lower_frequency_limit", 20);
  const double highest = ctx.node().get<double>("upper_frequency_limit", 4000);
  const int64_t filters = ctx.node().get<int64_t>("filterbank_channel_count", 40);
  const int64_t coefficients = ctx.node().get<int64_t>("dct_coefficient_count", 13);
  if (!(lowest >= 0 && highest > lowest)) ctx.fail("the frequency limits are not valid");
  if (coefficients < 1 || coefficients > filters || filters > kMaxTableSize / coefficients) {
    ctx.fail(fmt::format("{} filters cannot give {} coefficients", filters, coefficients));
  }
  ctx.require(greater(power->size(2), 1), "the spectrogram needs at least two bins");
  const Values bank = b.call(
      "mel_filters", {sample_rate_input(ctx, 1), b.constant(Array::from_doubles(DType::F64, {2}, {lowest, highest}))},
      {{DType::I32, {filters + 2}}, {DType::F32, {power->size(2), 2}}}, Effect::None);
  ctx.set_output(0, map_as_matrix(b, square_roots(b, power), [&](Value* magnitudes) {
                   Value* energies = b.call("mel_energies", {magnitudes, bank[0], bank[1]},
                                            {{DType::F32, {magnitudes->size(0), filters}}}, Effect::None)[0];
                   Value* logarithms = map_elements(
                       b, energies, [](const Expr& energy) { return unary(ExprKind::Log, maximum(energy, 1e-12)); });
                   return cosine_transform(b, logarithms, filters, coefficients);
                 }));
}

void import_decode_wav(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Ints wanted = {ctx.node().get<int64_t>("desired_samples", -1), ctx.node().get<int64_t>("desired_channels", -1)};
  Shape shape;
  for (const int64_t size : wanted) shape.push_back(size == -1 ? Expr() : require_size(ctx, size, "a desired size"));
  ctx.set_outputs(b.call("wav_decode", {scalar_string_input(ctx, 0), ints_constant(b, wanted)},
                         {{DType::F32, shape}, {DType::I32, {}}}));
}

void import_encode_wav(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* audio = float_input(ctx, 0, 2);
  ctx.require(in_range(audio->size(1) - 1, INT16_MAX), "a WAV file cannot have {} channels", {audio->size(1)});
  // Halves round away from zero, and the cast saturates.
  Value* samples = map_elements(b, audio, [](const Expr& sample) {
    const Expr scaled = cast(DType::F64, sample) * 32768.0;
    return cast(DType::I16, select(less(scaled, 0.0), scaled - 0.5, scaled + 0.5));
  });
  ctx.set_outputs(b.call("wav_encode", {samples, sample_rate_input(ctx, 1)}, {{DType::String, {}}}, Effect::None));
}

}  // namespace

void add_signal_ops(OpTable& table) {
  table.begin_family("Fourier transforms and audio");
  table.add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"}, import_complex, {"Single precision."});
  table.add({"RFFT", "RFFT2D", "RFFT3D"}, import_real, {"Single precision. No transformed axis may be empty."});
  table.add({"IRFFT", "IRFFT2D", "IRFFT3D"}, import_real_inverse,
            {"Single precision. No transformed axis may be empty."});
  table.add({"AudioSpectrogram"}, import_spectrogram);
  table.add({"Mfcc"}, import_mfcc);
  table.add({"DecodeWav"}, import_decode_wav, {.outputs = {"audio", "sample_rate"}});
  table.add({"EncodeWav"}, import_encode_wav);
}

}  // namespace ingot::tf
