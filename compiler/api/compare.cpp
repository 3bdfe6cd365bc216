#include "compiler/api/compare.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "compiler/frontend/inspect.h"

namespace ingot {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Number {
  double real = 0, imaginary = 0;
};

bool is_inexact(DType type) { return is_float(type) || type == DType::C64; }

Number number_at(const Array& array, int64_t index) {
  return {array.double_at(index), array.dtype() == DType::C64 ? array.elements<float>()[2 * index + 1] : 0.0};
}

double distance(double got, double want) {
  if (got == want || (std::isnan(got) && std::isnan(want))) return 0;
  return std::isfinite(got) && std::isfinite(want) ? std::abs(got - want) : kInfinity;
}

// NumPy drops the zero bytes at a string's end when it saves the expected value.
bool is_equal(const Array& got, const Array& want, int64_t index) {
  if (got.dtype() != DType::String) return got.bits_at(index) == want.bits_at(index);
  const std::string_view text = got.string_at(index);
  return text == want.string_at(index) || text.substr(0, text.find_last_not_of('\0') + 1) == want.string_at(index);
}

std::string format_position(const Ints& shape, int64_t index) {
  Ints position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) position[axis] = index % shape[axis];
  return to_string(position);
}

}  // namespace

std::string format_element(const Array& array, int64_t index) {
  const DType type = array.dtype();
  if (type == DType::String) return fmt::format("\"{}\"", array.string_at(index));
  if (type == DType::Bool) return array.bits_at(index) != 0 ? "true" : "false";
  if (is_integer(type))
    return is_signed(type) ? std::to_string(array.int_at(index)) : std::to_string(array.bits_at(index));
  const Number number = number_at(array, index);
  return fmt::format("{:.7g}", number.real) + (type == DType::C64 ? fmt::format("{:+.7g}j", number.imaginary) : "");
}

Comparison compare(const Array& got, const Array& want, double rtol, double atol) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return {false, fmt::format("is {}{}, expected {}{}", long_type_name(got.dtype()), to_string(got.shape()),
                               long_type_name(want.dtype()), to_string(want.shape()))};
  }
  // An element past its tolerance is worse than any within it.
  std::pair<bool, double> worst = {false, 0};
  int64_t worst_index = 0, wrong = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    std::pair<bool, double> error = {!is_equal(got, want, i), 0};
    if (error.first && is_inexact(want.dtype())) {
      const Number a = number_at(got, i), b = number_at(want, i);
      const double size = std::hypot(distance(a.real, b.real), distance(a.imaginary, b.imaginary));
      error = {size == kInfinity || size > atol + rtol * std::hypot(b.real, b.imaginary), size};
    }
    wrong += error.first;
    if (error > worst) worst = error, worst_index = i;
  }
  if (wrong == 0 && worst.second == 0) return {true, "equal"};
  return {
      wrong == 0,
      fmt::format("{}{} at {}: {}, expected {}", wrong == 0 ? "" : fmt::format("{} of {} differ; ", wrong, want.size()),
                  is_inexact(want.dtype()) ? fmt::format("worst error {:.2g}", worst.second) : "the first",
                  format_position(want.shape(), worst_index), format_element(got, worst_index),
                  format_element(want, worst_index))};
}

}  // namespace ingot
