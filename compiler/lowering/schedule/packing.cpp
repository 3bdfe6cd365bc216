#include "compiler/lowering/schedule/packing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/reductions.h"

namespace ingot::lowering {
namespace {

struct Axis {
  Expr position;
  int64_t extent;
  int64_t stride;
};

// offset = start + the sum of position * stride. The column is last, and the reduction's axes come before it.
struct Access {
  std::vector<Axis> axes;
  size_t outer_axes = 0;
  int64_t start = 0;
};

std::optional<Access> analyze(const Kernel& kernel, const Expr& reduction, const Expr& read) {
  const Array* weights = kernel.constant_behind(read);
  if (!weights) return std::nullopt;
  Exprs positions = indices(kernel.domain);
  const Exprs inner = reduced_axes(reduction);
  positions.insert(positions.end() - 1, inner.begin(), inner.end());
  Access access;
  Expr rest = read.arg(0);
  Ints extents;
  for (const Expr& position : positions) {
    if (position.is_constant()) continue;
    const std::optional<Linear> linear = split_linear(rest, position);
    if (!linear || !linear->slope.is_constant()) return std::nullopt;
    if (linear->slope.is_zero() && position != positions.back()) continue;
    if (!position.arg(0).is_constant()) return std::nullopt;
    access.axes.push_back({position, *position.arg(0).as_int(), *linear->slope.as_int()});
    access.outer_axes += position.is(ExprKind::Index) && position != positions.back();
    extents.push_back(access.axes.back().extent);
    rest = linear->rest;
  }
  const int64_t size = weights->size();
  // Overlapping windows would be stored many times over, and a guard may keep a load from going out of range.
  const Range reach = read.arg(0).range();
  if (!rest.is_constant() || element_count(extents) > size || reach.low < 0 || reach.high >= size) return std::nullopt;
  access.start = *rest.as_int();
  return access;
}

// The width of the panels, if the tensor is in panels already, as share_tied_weights and pack_operands leave one.
// Otherwise 0.
int64_t own_panel_width(const Kernel& kernel, const Expr& read) {
  const auto operand = read.is(ExprKind::Load) ? kernel.operands.find(read.value()) : kernel.operands.end();
  const Value* tensor = operand == kernel.operands.end() ? nullptr : operand->second.value;
  const int64_t width = tensor && tensor->rank() == 3 ? tensor->size(2).as_int().value_or(0) : 0;
  if (width < 2) return 0;
  const Expr column = kernel.column();
  const Expr rest = read.arg(0) - column % width - column / width * (tensor->size(1) * width);
  return uses_axis(rest, column) || column.range().high < width ? 0 : width;
}

Array repack(const Array& source, const Access& access, const Ints& shape, int64_t panel_width) {
  Array packed(source.dtype(), shape);
  const int64_t width = byte_size(source.dtype());
  const Axis& column = access.axes.back();
  for (int64_t row = 0; row < packed.size() / panel_width; ++row) {
    int64_t from = access.start;
    int64_t first_column = 0;
    int64_t rest = row;
    for (size_t axis = shape.size() - 1; axis-- > 0; rest /= shape[axis]) {
      const int64_t at = rest % shape[axis];
      if (axis == access.outer_axes) {
        first_column = at * panel_width;
      } else {
        from += at * access.axes[axis - (axis > access.outer_axes)].stride;
      }
    }
    const int64_t count = std::min(panel_width, column.extent - first_column);
    const int64_t run = column.stride == 1 ? count : 1;
    for (int64_t j = 0; j < count; j += run) {
      std::memcpy(packed.data() + (row * panel_width + j) * width,
                  source.data() + (from + (first_column + j) * column.stride) * width, run * width);
    }
  }
  return packed;
}

}  // namespace

bool can_pack(const Kernel& kernel, const Expr& reduction, const Expr& read) {
  return own_panel_width(kernel, read) > 0 || analyze(kernel, reduction, read).has_value();
}

int64_t settled_panel_width(const Kernel& kernel, WeightPool& weights) {
  int64_t earlier = 0;
  for (const Expr& read : collect(kernel.reductions(), ExprKind::Load)) {
    if (!uses_axis(read, kernel.column())) continue;
    if (const int64_t width = own_panel_width(kernel, read); width > 0) return width;
    if (const Array* source = kernel.constant_behind(read))
      earlier = std::max(earlier, weights.panel_width(*source, constant_term(read.arg(0))));
  }
  return earlier;
}

Expr pack(Kernel& kernel, WeightPool& weights, const Expr& reduction, const Expr& read, int64_t panel_width) {
  if (own_panel_width(kernel, read) > 0) return read;
  const Access access = *analyze(kernel, reduction, read);
  const Axis& column = access.axes.back();
  Ints shape;
  Exprs position;
  std::string recipe = fmt::format("{} {} {}", panel_width, access.start, access.outer_axes);
  for (const Axis& axis : access.axes) {
    shape.push_back(axis.extent);
    position.push_back(axis.position);
    recipe += fmt::format(" {}x{}", axis.extent, axis.stride);
  }
  shape.back() = panel_width;
  position.back() = column.position % panel_width;
  const auto panel_axis = static_cast<ptrdiff_t>(access.outer_axes);
  shape.insert(shape.begin() + panel_axis, (column.extent + panel_width - 1) / panel_width);
  position.insert(position.begin() + panel_axis, column.position / panel_width);

  const Array& source = *kernel.constant_behind(read);
  weights.panel_width(source, access.start) = panel_width;
  const int64_t offset =
      weights.add_derived(source, recipe, [&] { return repack(source, access, shape, panel_width); });
  return load(kernel.add_operand(source.dtype(), {nullptr, offset}), {flatten_index(position, to_shape(shape))});
}

}  // namespace ingot::lowering
