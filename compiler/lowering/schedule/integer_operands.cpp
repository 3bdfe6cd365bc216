#include "compiler/lowering/schedule/integer_operands.h"

#include <algorithm>
#include <cstdlib>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/range.h"
#include "compiler/ir/reductions.h"
#include "compiler/lowering/schedule/packing.h"

namespace ingot::lowering {
namespace {

std::optional<int64_t> only_value(const Expr& expr) {
  const Range range = expr.range();
  return range.low == range.high ? std::optional(range.low) : std::nullopt;
}

// Takes off casts and constant terms. Under padding, the element becomes what gives the padding's value.
std::optional<NarrowFactor> peel(const Expr& factor) {
  if (!is_integer(factor.dtype())) return {};
  if (byte_size(factor.dtype()) <= 2) return NarrowFactor{factor};
  // Arithmetic that may have wrapped has the whole range of its type.
  if (!fits({factor.range().low - (factor.range().low > INT64_MIN), factor.range().high}, DType::I32)) return {};
  if (factor.is(ExprKind::Cast)) return peel(factor.arg(0));
  const bool is_sum = (factor.is(ExprKind::Add) || factor.is(ExprKind::Sub)) && factor.args().size() == 2;
  if (const auto term = is_sum ? only_value(factor.arg(1)) : std::nullopt) {
    std::optional<NarrowFactor> inner = peel(factor.arg(0));
    if (inner) inner->offset += factor.is(ExprKind::Add) ? *term : -*term;
    return inner;
  }
  const auto padding = factor.is(ExprKind::When) ? factor.arg(2).as_int() : std::nullopt;
  std::optional<NarrowFactor> inner = padding ? peel(factor.arg(1)) : std::nullopt;
  if (!inner) return {};
  const DType dtype = inner->element.dtype();
  const int64_t filler = *padding - inner->offset;
  if (!fits({filler, filler}, dtype)) return {};
  return NarrowFactor{when(factor.arg(0), inner->element, integer(dtype, filler)), inner->offset};
}

// Applies `change` inside any padding, so that the guard stays outermost.
Expr under_guard(const Expr& element, FunctionRef<Expr(const Expr&)> change) {
  if (!element.is(ExprKind::When)) return change(element);
  return when(element.arg(0), change(element.arg(1)), change(element.arg(2)));
}

}  // namespace

std::optional<NarrowFactor> NarrowFactor::as(DType dtype) const {
  if (fits(element.range(), dtype))
    return NarrowFactor{under_guard(element, [&](const Expr& x) { return cast(dtype, x); }), offset};
  if (byte_size(element.dtype()) != byte_size(dtype)) return {};
  // Flipping the top bit moves every value by half the range.
  const int64_t half = int64_t{1} << (8 * byte_size(dtype) - 1);
  const Expr top_bit = from_bits(dtype, is_signed(dtype) ? lowest_bits(dtype) : half);
  return NarrowFactor{under_guard(element, [&](const Expr& x) { return cast(dtype, x) ^ top_bit; }),
                      offset + (is_signed(dtype) ? half : -half)};
}

std::optional<NarrowFactor> narrow_factor(const Expr& factor) {
  if (std::optional<NarrowFactor> peeled = peel(factor)) return peeled;
  if (!fits(factor.range(), DType::I16)) return {};
  return NarrowFactor{under_guard(factor, [](const Expr& x) { return cast(DType::I16, x); })};
}

int64_t ByteMatrix::sum(int64_t column) const {
  int64_t total = 0;
  for (int64_t k = 0; k < depth; ++k) total += at(column, k) + offset;
  return total;
}

int64_t ByteMatrix::magnitude(int64_t column) const {
  int64_t total = 0;
  for (int64_t k = 0; k < depth; ++k) total += std::abs(at(column, k) + offset);
  return total;
}

std::optional<ByteMatrix> byte_matrix(const Kernel& kernel, const Expr& reduction, const NarrowFactor& factor) {
  const Expr& read = factor.element;
  const Array* source = kernel.constant_behind(read);
  if (!source || byte_size(read.dtype()) != 1 || read.index_mask() != kernel.column().index_mask() ||
      !can_pack(kernel, reduction, read) || !static_shape(reduced_extents(reduction)) ||
      std::abs(factor.offset) > 255) {
    return {};
  }
  // Where each step of the reduction is in the first column.
  Expr rest = read.arg(0);
  const auto take_stride = [&](const Expr& axis) {
    const Linear linear = *split_linear(rest, axis);
    rest = linear.rest;
    return *linear.slope.as_int();
  };
  const int64_t column_stride = kernel.column().is_constant() ? 0 : take_stride(kernel.column());
  Ints places = {0};
  for (const Expr& axis : reduced_axes(reduction)) {
    const int64_t stride = take_stride(axis);
    Ints finer;
    for (const int64_t place : places) {
      for (int64_t k = 0; k < *axis.arg(0).as_int(); ++k) finer.push_back(place + k * stride);
    }
    places = std::move(finer);
  }

  ByteMatrix matrix{*kernel.domain.back().as_int(), std::ssize(places)};
  const int bias = is_signed(read.dtype()) ? 0 : 128;
  matrix.bytes.resize(matrix.columns * matrix.depth);
  int8_t* next = matrix.bytes.data();
  for (int64_t column = 0; column < matrix.columns; ++column) {
    const uint8_t* first = source->elements<uint8_t>().data() + *rest.as_int() + column * column_stride;
    for (const int64_t place : places) *next++ = static_cast<int8_t>(first[place] - bias);
  }
  matrix.offset = factor.offset + bias;
  if (matrix.bytes.empty()) return {};
  if (matrix.offset == 0) return matrix;
  const auto [least, most] = std::ranges::minmax(matrix.bytes);
  if (fits({least + matrix.offset, most + matrix.offset}, DType::I8)) {
    for (int8_t& byte : matrix.bytes) byte = static_cast<int8_t>(byte + matrix.offset);
    matrix.offset = 0;
  }
  return matrix;
}

Array pack_bytes(const ByteMatrix& matrix, int64_t panel_columns, int step_depth, bool interleaves_halves) {
  const int64_t steps = align_up(matrix.depth, step_depth) / step_depth;
  Array packed(DType::I32,
               {align_up(matrix.columns, panel_columns) / panel_columns, steps, panel_columns, step_depth / 4});
  const std::span<int8_t> bytes = packed.elements<int8_t>();
  const int half = step_depth / 2;
  // In the first column.
  Ints places;
  for (int64_t k = 0; k < matrix.depth; ++k) {
    const int64_t within = k % step_depth;
    places.push_back((k - within) * panel_columns + (interleaves_halves ? within % half * 2 + within / half : within));
  }
  for (int64_t column = 0; column < matrix.columns; ++column) {
    int8_t* first = &bytes[(column / panel_columns * steps * panel_columns + column % panel_columns) * step_depth];
    for (int64_t k = 0; k < matrix.depth; ++k) first[places[k]] = matrix.at(column, k);
  }
  return packed;
}

}  // namespace ingot::lowering
