// What the importers of several families share: type checks, axes, broadcasting, and the commonest formulas.
// A function that takes an OpContext checks its operands. One that takes a Builder trusts them.
#pragma once

#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {

// Element types.

// A set of element types, joined with `|`.
using TypeSet = uint32_t;
constexpr TypeSet type_set(DType dtype) { return TypeSet{1} << static_cast<int>(dtype); }
constexpr TypeSet type_set(DType first, DType last) { return 2 * type_set(last) - type_set(first); }
constexpr TypeSet kBools = type_set(DType::Bool);
constexpr TypeSet kIntegers = type_set(DType::I8, DType::U64);
constexpr TypeSet kFloats = type_set(DType::F16, DType::F64);
constexpr TypeSet kComplex = type_set(DType::C64);
constexpr TypeSet kReals = kIntegers | kFloats;
constexpr TypeSet kNumbers = kReals | kComplex;
constexpr TypeSet kAllTypes = kNumbers | kBools | type_set(DType::String);

// These fail unless the inputs have one type, which is in the set.
ir::Value* typed_input(OpContext& ctx, int index, TypeSet allowed);
ir::Values typed_inputs(OpContext& ctx, int first, int count, TypeSet allowed);
// The one element of an input.
ir::Expr scalar_input(OpContext& ctx, int index, TypeSet allowed);
// An attribute that gives the number of outputs, checked to be sane.
int output_count(OpContext& ctx, std::string_view attr, int64_t least);

// The type to accumulate in: f32 for f16 and bf16.
constexpr DType widened(DType dtype) { return is_half(dtype) ? DType::F32 : dtype; }
ir::Expr widen(const ir::Expr& x);
ir::Expr is_finite(const ir::Expr& x);

// Shapes and positions.

// items[position], where the position may be known only at run time.
ir::Expr pick(const ir::Exprs& items, const ir::Expr& position);

// These fail outside [-rank, rank), and count a negative axis from the end.
int normalize_axis(OpContext& ctx, int64_t axis, int rank);
ir::Expr normalize_axis(OpContext& ctx, const ir::Expr& axis, int rank);
ir::Values for_each_axis(OpContext& ctx, const ir::Expr& axis, int rank, FunctionRef<ir::Values(int)> each);
// For each axis of the rank, whether it is among `axes`. Fails if one is out of range or repeated.
ir::Exprs flag_axes(OpContext& ctx, const ir::Exprs& axes, int rank);

void require_min_rank(OpContext& ctx, const ir::Value* tensor, int rank);
// Returns the shape to go on with. `what` names the two: "the operands".
ir::Shape require_same_shape(OpContext& ctx, const ir::Shape& a, const ir::Shape& b, std::string_view what);
// Requires integers in [0, limit), unless `unused` holds at run time.
void require_indices(OpContext& ctx, ir::Value* indices, const ir::Expr& limit, const ir::Expr& unused = {});

// Broadcasting, by NumPy's rule.

ir::Shape broadcast_shapes(OpContext& ctx, const ir::Shape& a, const ir::Shape& b);
// The position in an operand of `shape` that is read for `position` in a result of shape `result`.
ir::Exprs broadcast_position(const ir::Builder& b, const ir::Shape& shape, const ir::Shape& result,
                             const ir::Exprs& position);
ir::Value* broadcast_to(ir::Builder& b, ir::Value* tensor, const ir::Shape& shape);

// Formulas.

ir::Value* map_elements(ir::Builder& b, ir::Value* tensor, FunctionRef<ir::Expr(const ir::Expr&)> formula);
// `formula` gets one element of each operand.
ir::Value* map_broadcast(OpContext& ctx, const ir::Values& operands, FunctionRef<ir::Expr(const ir::Exprs&)> formula);
ir::Value* cast_tensor(ir::Builder& b, DType dtype, ir::Value* tensor);
ir::Value* flatten(ir::Builder& b, ir::Value* tensor);
// Axis k of the result is axis order[k] of the tensor.
ir::Value* transpose(ir::Builder& b, ir::Value* tensor, const Ints& order);
ir::Value* slice(ir::Builder& b, ir::Value* tensor, const ir::Exprs& begin, const ir::Shape& shape);
ir::Value* slice_axis(ir::Builder& b, ir::Value* tensor, int axis, const ir::Expr& begin, const ir::Expr& size);
// Drops the axis.
ir::Value* reduce_axis(ir::Builder& b, ir::Reducer reducer, ir::Value* tensor, int axis);
// Running totals. An exclusive one leaves out the element itself.
struct ScanOptions {
  bool exclusive = false;
  bool reverse = false;
};
ir::Value* scan(ir::Builder& b, ir::Value* tensor, int axis, const ir::Expr& identity,
                FunctionRef<ir::Expr(const ir::Expr&, const ir::Expr&)> combine, ScanOptions options = {});
// The first `batch_rank` axes of the indices are those of `params`.
ir::Value* gather(OpContext& ctx, ir::Value* params, ir::Value* indices, int axis, int batch_rank = 0);
// Multiplies the matrices in the last two axes, and broadcasts the axes before them.
ir::Value* matmul(OpContext& ctx, ir::Value* x, ir::Value* y, bool transpose_x = false, bool transpose_y = false);
// Along the last axis.
ir::Value* softmax(ir::Builder& b, ir::Value* logits);
ir::Value* log_softmax(ir::Builder& b, ir::Value* logits);
// An activation by the name that it has as an op, or in a `fused_ops` attribute. Null for an unknown name.
ir::Expr activate(std::string_view name, const ir::Expr& x, double leaky_slope);

}  // namespace ingot::tf
