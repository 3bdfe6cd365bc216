#include "compiler/frontend/tflite/int16_functions.h"

#include <algorithm>
#include <cmath>

namespace ingot::tflite {

using namespace ir;

namespace {

// 65536 * sigmoid(i / 24). TFLite raises some entries by 1, which lessens the error of interpolating between them.
Value* sigmoid_table(Builder& b) {
  constexpr int kRaised[] = {4,  8,  12, 14, 15, 16, 17, 19, 20,  21,  22,  25,  27,  28, 29,
                             30, 31, 33, 34, 35, 37, 39, 40, 41,  43,  44,  45,  46,  49, 50,
                             54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255};
  Ints entries(256);
  for (int i = 0; i < 256; ++i) entries[i] = std::llround(65536 / (1 + std::exp(-i / 24.0)));
  for (const int i : kRaised) ++entries[i];
  return b.constant(Array::from_ints(DType::U16, {256}, entries));
}

// The table at |x| / 2^bits, with that many more bits of precision, or `beyond` past its end.
Expr read_sigmoid(Builder& b, const Expr& x, int bits, int32_t beyond) {
  Value* table = sigmoid_table(b);
  const Expr magnitude = unary(ExprKind::Abs, x), place = magnitude >> bits;
  const Expr at = cast(DType::I64, clamp(place, 0, 254));
  const Expr low = cast(DType::I32, load(table, {at})), high = cast(DType::I32, load(table, {at + 1}));
  return select(less(place, 255), (low << bits) + (magnitude & ((1 << bits) - 1)) * (high - low),
                integer(DType::I32, beyond));
}

}  // namespace

Expr logistic16(Builder& b, const Expr& x) {
  const Expr upper = read_sigmoid(b, x, 9, 32767 << 10);
  return select(less(x, 0), ((1 << 25) + 511) - upper, upper + 512) >> 10;
}

// tanh(x) = 2 * sigmoid(2 * x) - 1
Expr tanh16(Builder& b, const Expr& x) {
  const Expr upper = read_sigmoid(b, x, 8, 65535 << 8);
  return select(less(x, 0), ((1 << 23) + 127) - upper, upper - ((1 << 23) - 128)) >> 8;
}

// Each sample is moved by half the error that interpolation makes midway to the next. All of it is in float32, with
// each product rounded on its own, as in TFLite.
Value* sample_function(Builder& b, Quantization input, Quantization output, FunctionRef<float(float)> function) {
  constexpr int kSteps = 512;
  const auto real = [](Quantization q, int number) { return q.scale * static_cast<float>(number - q.zero_point); };
  const float first = real(input, INT16_MIN), last = real(input, INT16_MAX), step = (last - first) / kSteps;
  const float per_unit = 65536 / (real(output, INT16_MAX) - real(output, INT16_MIN));
  const auto at = [&](int i) {
    const float distance = static_cast<float>(i) * step;
    return first + distance;
  };
  const auto scaled = [&](float x) { return function(x) * per_unit; };
  std::vector<double> samples;
  for (int i = 0; i < kSteps; ++i) {
    const float sample = std::round(scaled(at(i)));
    const float error = std::round((scaled(at(i + 1)) + sample) / 2) - std::round(scaled(at(i) + step / 2));
    samples.push_back(std::isfinite(error) ? sample - std::round(error / 2) : sample);
  }
  samples.push_back(std::round(scaled(last)));
  return b.constant(Array::from_doubles(DType::I16, {kSteps + 1}, samples));
}

Expr interpolate(Value* samples, const Expr& x) {
  const Expr at = cast(DType::I64, (x + 32768) >> 7);
  const Expr low = cast(DType::I32, load(samples, {at})), high = cast(DType::I32, load(samples, {at + 1}));
  return low + ((cast(DType::I32, cast(DType::I16, high - low)) * (x & 127) + 64) >> 7);
}

}  // namespace ingot::tflite
