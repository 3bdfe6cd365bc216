// What nearly every ONNX importer needs: the op table, the commonest formulas, and ONNX's own conventions.
#pragma once

#include <fmt/core.h>

#include "compiler/frontend/onnx/op_table.h"
#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/gather.h"
#include "compiler/tensor/rearrange.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/shapes.h"
#include "compiler/tensor/slices.h"

namespace ingot::onnx {

constexpr TypeSet kStrings = type_set(DType::String);
constexpr TypeSet kEightBits = type_set(DType::I8) | type_set(DType::U8);

// Fails unless the input has this rank too.
ir::Value* typed_input(OpContext& ctx, int index, TypeSet allowed, int rank);
// A scalar input that may be left out.
ir::Expr scalar_or(OpContext& ctx, int index, const ir::Expr& fallback);
// Fails for a list of sizes or axes that is longer than a rank can be.
ir::Exprs require_short(OpContext& ctx, ir::Exprs items);
// Integer positions along an axis of this size, where negative ones count from the end, as i64 from the start.
ir::Value* wrap_indices(OpContext& ctx, ir::Value* indices, const ir::Expr& size);
// One item for each axis: that of `items` where `axes` lists the axis, and that of `others` elsewhere.
ir::Exprs spread_over_axes(OpContext& ctx, const ir::Exprs& axes, const ir::Exprs& items, ir::Exprs others);
// first, first + 1, ..., last - 1
ir::Exprs axis_range(int first, int last);
// Fails unless `operand` broadcasts to this shape, and gives a function from a position there to its element.
std::function<ir::Expr(const ir::Exprs&)> broadcast_reader(OpContext& ctx, ir::Value* operand, const ir::Shape& shape);

// ONNX's images are [batch, channels, spatial axes...], and the formulas want the channels last. A pass removes the
// transposes between one op and the next.
ir::Value* channels_last(OpContext& ctx, ir::Value* image);
ir::Value* channels_first(OpContext& ctx, ir::Value* image);

// Softmax, or another function of rows, along an axis. Before opset 13 a row is all the axes from there on.
ir::Value* map_along_axis(OpContext& ctx, ir::Value* x, int64_t opset,
                          ir::Value* (*map_rows)(ir::Builder&, ir::Value*));

}  // namespace ingot::onnx
