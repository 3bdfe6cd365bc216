// Fourier transforms, and the steps of TFLite Micro's audio front end from a window of samples to log-mel features.
#include <bit>
#include <cmath>

#include "compiler/frontend/tflite/custom_options.h"
#include "compiler/frontend/tflite/fixed_fft.h"
#include "compiler/frontend/tflite/fixed_point.h"
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/frontend/tflite/translator.h"
#include "compiler/tensor/fourier.h"
#include "compiler/tensor/reduction.h"

namespace ingot::tflite {

using namespace ir;
using enum DType;

namespace {

constexpr TypeSet kSamples = type_set(I16) | type_set(I32) | kF32;

Value* vector_input(OpContext& ctx, int index, DType dtype) {
  ctx.input_of_rank(index, 1);
  return typed_input(ctx, index, type_set(dtype));
}

// The position of the highest bit that is set in a u32, and -1 for 0.
Expr top_bit(const Expr& x) { return select(equal(x, 0), integer(I32, -1), 31 - headroom(cast(I32, x >> 1))); }

// The `bits` bits that follow the highest one of a u32, as an i32.
Expr leading_fraction(const Expr& x, int bits) {
  return cast(I32, ((x << cast(U32, 31 - top_bit(x))) << 1) >> (32 - bits));
}

// The rows along the last axis, as a matrix that is cut or padded with zeros to `length` columns.
Value* rows_of(OpContext& ctx, Value* x, const Expr& length) {
  require_min_rank(ctx, x, 1);
  Builder& b = ctx.builder();
  Value* rows = b.reshape(x, {product(remove_axis(x->shape(), x->rank() - 1)), x->size(-1)});
  return b.compute({rows->size(0), length},
                   [&](const Exprs& i) { return when(less(i[1], rows->size(1)), load(rows, i), zero(x->dtype())); });
}

int64_t fft_length(OpContext& ctx, int64_t length) {
  constexpr int64_t kLongest = 1 << 20;
  if (length < 4 || length > kLongest || !std::has_single_bit(static_cast<uint64_t>(length)))
    ctx.refuse_form("a length that is not a power of two from 4 to 2^20");
  return length;
}

void import_signal_fft(OpContext& ctx, bool is_inverse) {
  Builder& b = ctx.builder();
  const int64_t length = fft_length(ctx, CustomOptions(ctx).integer("fft_length", 0, kMaxSize));
  Value* x = typed_input(ctx, 0, kSamples);
  Value* rows = rows_of(ctx, x, is_inverse ? length + 2 : length);
  Value* y = is_inverse ? inverse_real_fft(b, b.reshape(rows, {rows->size(0), length / 2 + 1, 2}), length)
                        : real_fft(b, rows, length);
  ctx.set_output(0, b.reshape(y, with_axis(x->shape(), x->rank() - 1, is_inverse ? length : length + 2)));
}

// Over the last two axes, each cut or padded with zeros to its length.
void import_rfft_2d(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kF32);
  require_min_rank(ctx, x, 2);
  const int first = x->rank() - 2;
  const Shape lengths = ctx.input_sizes(1);
  if (lengths.size() != 2) ctx.fail("there must be two lengths");
  ctx.require(greater(minimum(lengths[0], lengths[1]), 0), "a length is 0");
  Value* fitted = b.compute(join_axes({axes_between(x->shape(), 0, first), lengths}), [&](const Exprs& i) {
    return when(less(i[first], x->size(first)) & less(i.back(), x->size(-1)), load(x, i), zero(F32));
  });
  Value* bins = transform_real(b, fitted);
  ctx.set_output(0, lengths[0].is_one() ? bins : transform_complex(b, bins, first, first + 1, false));
}

void import_window(OpContext& ctx) {
  const int64_t shift = CustomOptions(ctx).integer("shift", 0, 31);
  Value* x = typed_input(ctx, 0, type_set(I16));
  Value* weights = vector_input(ctx, 1, I16);
  Value* rows = reshape(ctx, x, {-1, weights->size(0)});
  Value* y = ctx.builder().compute(rows->shape(), [&](const Exprs& i) {
    return cast(I16, saturate(I16, (centred(load(rows, i), 0) * centred(load(weights, {i[1]}), 0)) >> shift));
  });
  ctx.set_output(0, ctx.builder().reshape(y, x->shape()));
}

// Shifts the samples left until the largest fills an int16, and gives the shift too.
void import_auto_scale(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = vector_input(ctx, 0, I16);
  Value* largest = Reduction(ctx, x, {0}, false).apply(Reducer::Max, [](const Expr& sample) {
    return unary(ExprKind::Abs, centred(sample, 0));
  });
  Value* shift = b.scalar(maximum(headroom(maximum(load(largest), 0)) - 16, 0));
  ctx.set_outputs(
      {map_elements(b, x, [&](const Expr& sample) { return cast(I16, centred(sample, 0) << load(shift)); }), shift});
}

void import_energy(OpContext& ctx) {
  const CustomOptions options(ctx);
  const int64_t start = options.integer("start_index", 0, kMaxSize), end = options.integer("end_index", -1, kMaxSize);
  Value* bins = reshape(ctx, vector_input(ctx, 0, I16), {-1, 2});
  ctx.set_output(0, ctx.builder().compute({bins->size(0)}, [&](const Exprs& i) {
    const Expr x = centred(load(bins, {i[0], 0}), 0), y = centred(load(bins, {i[0], 1}), 0);
    return select(less_equal(start, i[0]) & less(i[0], end), cast(U32, x * x + y * y), zero(U32));
  }));
}

// Band n covers some frequencies. It adds to channel n - 1 with its weights, and to channel n with its "unweights".
void import_filter_bank(OpContext& ctx) {
  Builder& b = ctx.builder();
  const int64_t channels = CustomOptions(ctx).integer("num_channels", 1, INT16_MAX);
  Value* energies = vector_input(ctx, 0, U32);
  const Values weights = {vector_input(ctx, 2, I16), vector_input(ctx, 1, I16)};
  const Values tables = {vector_input(ctx, 3, I16), vector_input(ctx, 4, I16), vector_input(ctx, 5, I16)};
  for (const Value* table : tables)
    ctx.require(greater(table->size(0), channels), "{} bands are too few for {} channels", {table->size(0), channels});
  const auto frequency = [&](const Expr& band) { return to_size(load(tables[0], {band})); };
  const auto first_weight = [&](const Expr& band) { return to_size(load(tables[1], {band})); };
  const auto width = [&](const Expr& band) { return to_size(load(tables[2], {band})); };
  ctx.require_all(
      {channels + 1},
      [&](const Exprs& i) {
        const Expr weight_count = minimum(weights[0]->size(0), weights[1]->size(0));
        return in_range(frequency(i[0]), energies->size(0) - width(i[0]) + 1) &
               in_range(first_weight(i[0]), weight_count - width(i[0]) + 1);
      },
      "a band lies outside the frequencies or the weights");
  const Expr widest = b.uniform(maximum(to_size(load(reduce_axis(b, Reducer::Max, tables[2], 0))), 0));
  ctx.set_output(0, b.compute({channels}, [&](const Exprs& i) {
    const Exprs k = inner_indices({widest});
    const auto term = [&](int side) {
      const Expr band = i[0] + side;
      const Expr weight = cast(U64, load(weights[side], {first_weight(band) + k[0]}));
      return when(less(k[0], width(band)), weight * cast(U64, load(energies, {frequency(band) + k[0]})), zero(U64));
    };
    return reduce(Reducer::Sum, k, term(0) + term(1));
  }));
}

// Finds each root bit by bit, and rounds it unless that would need another bit.
void import_square_root(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = vector_input(ctx, 0, U64);
  const auto square = [](const Expr& root) { return cast(U64, root) * cast(U64, root); };
  Value* roots = b.update(b.fill(x->shape(), zero(U32)), {x->size(0), 32}, [&](const Exprs& i, Value* so_far) {
    const Expr root = load(so_far, {i[0]}), larger = root | (one(U32) << cast(U32, 31 - i[1]));
    return Write{{i[0]}, select(less_equal(square(larger), load(x, {i[0]})), larger, root)};
  });
  const Expr shift = cast(U32, scalar_input(ctx, 1, kIntegers));
  ctx.set_output(0, b.compute(x->shape(), [&](const Exprs& i) {
    const Expr root = load(roots, i), is_full = equal(root, UINT16_MAX) | equal(root, UINT32_MAX);
    return (root + cast(U32, greater(load(x, i) - square(root), cast(U64, root)) & ~is_full)) >> shift;
  }));
}

// Keeps a running estimate of each channel's noise, and takes it off the signal.
void import_spectral_subtraction(OpContext& ctx) {
  Builder& b = ctx.builder();
  const CustomOptions options(ctx);
  const auto factor = [&](const std::string& name) { return integer(U64, options.integer(name, 0, INT32_MAX)); };
  const int64_t channels = options.integer("num_channels", 1, INT16_MAX),
                fine_bits = options.integer("smoothing_bits", 0, 31);
  const int64_t factor_bits = options.integer("spectral_subtraction_bits", 0, 31);
  Value* x = vector_input(ctx, 0, U32);
  ctx.require_equal(x->size(0), channels, "the numbers of channels");
  const int state = ctx.translator().states().of_operator(ctx.op(), "noise", Array(U32, {channels}));
  Value* old_noise = b.read_state(state);
  Value* noise = b.compute({channels}, [&](const Exprs& i) {
    const auto own = [&](const std::string& name) {
      return select(equal(i[0] % 2, 0), factor(name), factor("alternate_" + name));
    };
    const Expr fine = load(x, i) << fine_bits;
    const Expr blend = cast(U64, fine) * own("smoothing") + cast(U64, load(old_noise, i)) * own("one_minus_smoothing");
    const Expr estimate = cast(U32, blend >> factor_bits);
    return options.integer("clamping", 0, 1) ? minimum(estimate, fine) : estimate;
  });
  b.write_state(state, noise);
  Value* cleaned = b.compute({channels}, [&](const Exprs& i) {
    const Expr fine = load(x, i) << fine_bits;
    const Expr floor = cast(U32, (cast(U64, load(x, i)) * factor("min_signal_remaining")) >> factor_bits);
    return maximum((fine - minimum(load(noise, i), fine)) >> fine_bits, floor);
  });
  ctx.set_outputs({cleaned, noise});
}

// Per-channel gain control. The table has the gains for a noise of 0, 1 and 2, then a parabola for each octave.
void import_pcan(OpContext& ctx) {
  constexpr int kRatioBits = 12, kResultBits = 6, kTableSize = 125;
  const int64_t shift = CustomOptions(ctx).integer("snr_shift", 0, 63);
  Value* x = vector_input(ctx, 0, U32);
  Value* noise = vector_input(ctx, 1, U32);
  Value* table = vector_input(ctx, 2, I16);
  ctx.require_equal(x->size(0), noise->size(0), "the numbers of channels");
  ctx.require(greater_equal(table->size(0), kTableSize), "the table of gains has only {} entries", {table->size(0)});
  ctx.set_output(0, ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const Expr level = load(noise, i), part = leading_fraction(level, 10);
    const auto coefficient = [&](int n) { return centred(load(table, {4 * maximum(top_bit(level), 1) + (n - 2)}), 0); };
    const Expr curve =
        coefficient(0) + (((((coefficient(2) * part) >> 5) + (coefficient(1) << 5)) * part + (1 << 14)) >> 15);
    const Expr gain = select(less_equal(level, 2), load(table, {minimum(level, 2)}), cast(I16, curve));
    const Expr ratio = cast(U32, (cast(U64, load(x, i)) * cast(U64, cast(U32, gain))) >> shift);
    // ratio^2 / 4 below 2, and ratio - 1 from there on.
    return select(less(ratio, 2 << kRatioBits), (ratio * ratio) >> (2 + 2 * kRatioBits - kResultBits),
                  (ratio >> (kRatioBits - kResultBits)) - (1 << kResultBits));
  }));
}

// The natural logarithm. A table has how far log2 lies above a straight line within an octave, in steps of 2^-16.
void import_log(OpContext& ctx) {
  constexpr int kSegments = 128, kHalf = 1 << 15;
  const CustomOptions options(ctx);
  std::vector<double> bulge;
  for (int n = 0; n <= kSegments; ++n)
    bulge.push_back(std::round(65536 * (std::log2(1 + 1.0 * n / kSegments) - 1.0 * n / kSegments)));
  Value* table = ctx.builder().constant(Array::from_doubles(I16, {kSegments + 1}, bulge));
  ctx.set_output(
      0, map_elements(ctx.builder(), vector_input(ctx, 0, U32), [&](const Expr& energy) {
        const Expr x = energy << options.integer("input_correction_bits", 0, 31), part = leading_fraction(x, 16);
        const Expr low = centred(load(table, {part >> 9}), 0), high = centred(load(table, {(part >> 9) + 1}), 0);
        const Expr log2 = (top_bit(x) << 16) + part + low + (((high - low) * (part & 511)) >> 16);
        const Expr log = cast(U32, (cast(U64, log2) * std::round(65536 * std::log(2)) + kHalf) >> 16);
        const Expr scaled = (log * options.integer("output_scale", 0, INT32_MAX) + kHalf) >> 16;
        return cast(I16, select(greater(x, 1), minimum(scaled, INT16_MAX), zero(U32)));
      }));
}

}  // namespace

void add_spectrum_ops(OpTable& table) {
  constexpr const char* kPowerOfTwo = "The length is a power of two.";
  table.begin_family("Signals");
  table.add("SignalRfft", [](OpContext& ctx) { import_signal_fft(ctx, false); }, kPowerOfTwo);
  table.add("SignalIrfft", [](OpContext& ctx) { import_signal_fft(ctx, true); }, kPowerOfTwo);
  table.add("RFFT2D", import_rfft_2d);
  table.add("SignalWindow", import_window);
  table.add("SignalFftAutoScale", import_auto_scale);
  table.add("SignalEnergy", import_energy);
  table.add("SignalFilterBank", import_filter_bank);
  table.add("SignalFilterBankSquareRoot", import_square_root);
  table.add("SignalFilterBankSpectralSubtraction", import_spectral_subtraction);
  table.add("SignalPCAN", import_pcan);
  table.add("SignalFilterBankLog", import_log);
}

}  // namespace ingot::tflite
