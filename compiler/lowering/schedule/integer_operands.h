// The operands of a product of 8- or 16-bit integers, as a dot-product instruction wants them.
#pragma once

#include <optional>
#include <vector>

#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// A factor that equals `element + offset`, where the element has 8 or 16 bits. The offset is minus its zero point.
struct NarrowFactor {
  Expr element;
  int64_t offset = 0;

  // The same factor, with an element of another type. Empty if that cannot hold it.
  std::optional<NarrowFactor> as(DType dtype) const;
};

// Empty if the factor's values need more bits.
std::optional<NarrowFactor> narrow_factor(const Expr& factor);

// The constant factor of a product, which equals `at(column, k) + offset`.
struct ByteMatrix {
  int64_t columns = 0;
  int64_t depth = 0;
  std::vector<int8_t> bytes;
  int64_t offset = 0;

  int8_t at(int64_t column, int64_t k) const { return bytes[column * depth + k]; }
  // Of the factor's values in one column, and of their magnitudes.
  int64_t sum(int64_t column) const;
  int64_t magnitude(int64_t column) const;
};

// Empty unless the factor is a constant of bytes that depends only on the reduction's axes and the column.
std::optional<ByteMatrix> byte_matrix(const Kernel& kernel, const Expr& reduction, const NarrowFactor& factor);

// An i32 array of [panels, steps, panel_columns, step_depth / 4], padded with zeros: for each step, each column has
// `step_depth` bytes side by side. With `interleaves_halves`, the even bytes are the first half of the step, and the
// odd bytes the second.
Array pack_bytes(const ByteMatrix& matrix, int64_t panel_columns, int step_depth, bool interleaves_halves);

}  // namespace ingot::lowering
