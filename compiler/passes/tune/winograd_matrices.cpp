// The Toom-Cook construction: evaluate both polynomials at some points and at infinity, multiply, and interpolate.
#include "compiler/passes/tune/winograd_matrices.h"

#include <algorithm>
#include <cmath>

namespace ingot::passes {
namespace {

// The points decide the rounding error. Nearly reciprocal ones keep it low, and these are exact in binary.
std::vector<double> finite_points(int64_t count) {
  if (count == 5) return {0, 0.625, -0.625, 1.5, -1.5};
  std::vector<double> points = {0, 1, -1, -0.5, 2, 0.5, -2};
  points.resize(count);
  return points;
}

// The coefficients, lowest first, of the polynomial that is zero at every point but number `skipped`.
std::vector<double> vanishing_at(const std::vector<double>& points, size_t skipped) {
  std::vector<double> coefficients(points.size() + 1);
  coefficients[0] = 1;
  for (size_t n = 0; n < points.size(); ++n) {
    if (n == skipped) continue;
    for (size_t k = coefficients.size(); k-- > 0;)
      coefficients[k] = (k > 0 ? coefficients[k - 1] : 0) - points[n] * coefficients[k];
  }
  return coefficients;
}

}  // namespace

WinogradMatrices winograd_matrices(int64_t m, int64_t r) {
  const int64_t side = m + r - 1;
  const std::vector<double> points = finite_points(side - 1);
  std::vector<double> input, filter, output(m * side);
  for (size_t n = 0; n < points.size(); ++n) {
    const std::vector<double> row = vanishing_at(points, n);
    input.insert(input.end(), row.begin(), row.end());
    double at_point = 0;
    for (size_t k = 0; k < row.size(); ++k) at_point += row[k] * std::pow(points[n], k);
    for (int64_t k = 0; k < r; ++k) filter.push_back(std::pow(points[n], k) / at_point);
    for (int64_t k = 0; k < m; ++k) output[k * side + n] = std::pow(points[n], k);
  }
  // At infinity a polynomial is its leading coefficient.
  const std::vector<double> last = vanishing_at(points, points.size());
  input.insert(input.end(), last.begin(), last.end());
  filter.resize(side * r);
  filter.back() = output.back() = 1;
  return {Array::from_doubles(DType::F32, {side, side}, input), Array::from_doubles(DType::F32, {m, side}, output),
          Array::from_doubles(DType::F64, {side, r}, filter)};
}

Array transform_square_filter(const WinogradMatrices& matrices, const Array& filter) {
  const int64_t side = matrices.filter.shape()[0], r = matrices.filter.shape()[1];
  const int64_t plane = filter.size() / (r * r);
  const std::span<const double> g = matrices.filter.elements<double>();
  const std::span<const float> taps = filter.elements<float>();
  Array transformed(DType::F32, {side, side, filter.shape()[2], filter.shape()[3]});
  const std::span<float> results = transformed.elements<float>();
  for (int64_t point = 0; point < side * side; ++point) {
    std::vector<double> totals(plane);
    for (int64_t tap = 0; tap < r * r; ++tap) {
      const double share = g[point / side * r + tap / r] * g[point % side * r + tap % r];
      for (int64_t n = 0; n < plane; ++n) totals[n] += share * taps[tap * plane + n];
    }
    std::copy(totals.begin(), totals.end(), results.begin() + point * plane);
  }
  return transformed;
}

Array transform_long_filter(const WinogradMatrices& matrices, const Array& filter) {
  const int64_t side = matrices.filter.shape()[0], r = matrices.filter.shape()[1];
  const int64_t length = filter.shape()[0], groups = (length + r - 1) / r, plane = filter.size() / length;
  const std::span<const float> taps = filter.elements<float>();
  Ints shape = filter.shape();
  shape[0] = groups;
  shape.insert(shape.begin(), side);
  Array transformed(DType::F32, shape);
  for (int64_t row = 0; row < side * groups; ++row) {
    const int64_t point = row / groups, first = row % groups * r;
    std::vector<double> totals(plane);
    for (int64_t tap = first; tap < std::min(first + r, length); ++tap) {
      const double share = matrices.filter.double_at(point * r + tap - first);
      for (int64_t n = 0; n < plane; ++n) totals[n] += share * taps[tap * plane + n];
    }
    std::ranges::copy(totals, transformed.elements<float>().begin() + row * plane);
  }
  return transformed;
}

}  // namespace ingot::passes
