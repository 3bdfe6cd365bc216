// Quantising and dequantising, and the QLinear ops, which are a float op between the two.

#include "compiler/frontend/onnx/element_types.h"
#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/quantized.h"

namespace ingot::onnx {

using namespace ir;

namespace {

Value* input_or_null(OpContext& ctx, int index) { return ctx.has_input(index) ? ctx.input(index) : nullptr; }

// With 'block_size', inputs 1 and 2 have the tensor's rank, and an element for each block along the axis.
Value* map_blocks(OpContext& ctx, Value* zero_point,
                  FunctionRef<Expr(const Expr& x, const Expr& scale, const Expr& zero_point)> formula) {
  Value* x = ctx.input(0);
  Value* scale = typed_input(ctx, 1, kFloats);
  const int axis = ctx.axis("axis", 1, x->rank());
  const Expr block = require_size(ctx, ctx.get<int64_t>("block_size"), "'block_size'");
  const Shape blocks = with_axis(x->shape(), axis, ceil_div(x->size(axis), block));
  require_same_shape(ctx, scale->shape(), blocks, "the scales and the blocks");
  const auto offset = broadcast_reader(ctx, zero_point, blocks);
  return ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const Exprs place = with_axis(i, axis, i[axis] / block);
    return formula(load(x, i), load(scale, place), offset(place));
  });
}

void import_quantize(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kFloats | type_set(DType::I32));
  ctx.ignore({"saturate", "precision"});
  const auto wanted = ctx.get<int64_t>("output_dtype", 0);
  const bool is_narrow = has_four_bits(wanted) || ctx.item(2).has_four_bits;
  const DType dtype =
      has_four_bits(wanted) ? (wanted == kInt4 ? DType::I8 : DType::U8) : ctx.dtype("output_dtype", DType::U8);
  Value* zero_point = ctx.has_input(2) ? ctx.input(2) : ctx.builder().scalar(zero(dtype));
  if (!is_integer(zero_point->dtype()) || byte_size(zero_point->dtype()) > 2)
    ctx.fail("the result must be an integer of at most 16 bits");
  const auto formula = [&](const Expr& e, const Expr& scale, const Expr& offset) {
    return quantize_element(e, scale, offset, is_narrow);
  };
  Item result =
      Item::of(ctx.get<int64_t>("block_size", 0) != 0
                   ? map_blocks(ctx, zero_point, formula)
                   : quantize(ctx, ctx.item(0),
                              make_levels(ctx, x, ctx.input(1), zero_point, ctx.get<int64_t>("axis", 1)), is_narrow));
  result.has_four_bits = is_narrow;
  ctx.set_item(0, result);
}

void import_dequantize(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kIntegers);
  const DType dtype = ctx.dtype("output_dtype", typed_input(ctx, 1, kFloats)->dtype());
  if (!is_float(dtype)) ctx.fail("the result must be a float");
  Value* zero_point = ctx.has_input(2) ? typed_input(ctx, 2, type_set(x->dtype())) : b.scalar(zero(x->dtype()));
  const Item reals = ctx.get<int64_t>("block_size", 0) != 0
                         ? Item::of(map_blocks(ctx, zero_point, dequantize_element))
                         : dequantize(ctx, make_levels(ctx, x, ctx.input(1), zero_point, ctx.get<int64_t>("axis", 1)));
  ctx.set_item(0, reals.value->dtype() == dtype ? reals : Item::of(cast_tensor(b, dtype, reals.value)));
}

void import_dynamic_quantize(OpContext& ctx) {
  const Levels levels = quantize_dynamically(ctx, typed_input(ctx, 0, type_set(DType::F32)));
  ctx.set_outputs({levels.integers, levels.scale, levels.zero_point});
}

// The integers at `index`, followed by their scale and zero point. Scales are taken as f32.
Item real_input(OpContext& ctx, int index, int64_t axis = 0) {
  Value* scale = cast_tensor(ctx.builder(), DType::F32, typed_input(ctx, index + 1, kFloats));
  return dequantize(ctx,
                    make_levels(ctx, typed_input(ctx, index, kEightBits), scale, input_or_null(ctx, index + 2), axis));
}

// With the scale at `index` and the zero point after it, which is a zero like `like` if it is left out.
void set_quantized(OpContext& ctx, Value* reals, int index, int like = 0) {
  Value* zero_point = ctx.has_input(index + 1) ? typed_input(ctx, index + 1, kEightBits)
                                               : ctx.builder().scalar(zero(ctx.input(like)->dtype()));
  ctx.set_output(0, quantize(ctx, Item::of(reals), make_levels(ctx, reals, ctx.input(index), zero_point, 0)));
}

// An i32 bias is in units of the product of the two operands' scales.
Item real_bias(OpContext& ctx, int index, const Item& x, const Item& weights, double factor = 1) {
  if (!ctx.has_input(index)) return {};
  return Item::of(map_broadcast(ctx,
                                {typed_input(ctx, index, type_set(DType::I32)), x.levels->scale, weights.levels->scale},
                                [&](const Exprs& e) { return cast(DType::F32, e[0]) * (e[1] * e[2] * factor); }));
}

void import_conv(OpContext& ctx) {
  const Item x = real_input(ctx, 0, 1), filter = real_input(ctx, 3, 0);
  set_quantized(ctx, ctx.import_as("Conv", {x, filter, real_bias(ctx, 8, x, filter)}), 6);
}

void import_mat_mul(OpContext& ctx) {
  const Item x = real_input(ctx, 0, -2);
  set_quantized(ctx, ctx.import_as("MatMul", {x, real_input(ctx, 3, -1)}), 6);
}

// Without a scale for it, the result stays float.
void import_gemm(OpContext& ctx) {
  const Item x = real_input(ctx, 0), weights = real_input(ctx, 3, ctx.flag("transB") ? 0 : 1);
  Value* y = ctx.import_as("Gemm", {x, weights, real_bias(ctx, 6, x, weights, ctx.get<double>("alpha", 1))});
  return ctx.has_input(7) ? set_quantized(ctx, y, 7) : ctx.set_output(0, y);
}

ImportOp unary_op(std::string_view op) {
  return [op](OpContext& ctx) { set_quantized(ctx, ctx.import_as(op, {real_input(ctx, 0)}), 3); };
}

ImportOp binary_op(std::string_view op) {
  return [op](OpContext& ctx) { set_quantized(ctx, ctx.import_as(op, {real_input(ctx, 0), real_input(ctx, 3)}), 6); };
}

ImportOp pool_op(std::string_view op) {
  return [op](OpContext& ctx) {
    Value* x = real_input(ctx, 0).value;
    require_min_rank(ctx, x, 3);
    const bool is_last = ctx.flag("channels_last");
    Value* pooled = ctx.import_as(op, {Item::of(is_last ? channels_first(ctx, x) : x)});
    set_quantized(ctx, is_last ? channels_last(ctx, pooled) : pooled, 3);
  };
}

void import_softmax(OpContext& ctx) {
  set_quantized(ctx, map_along_axis(ctx, real_input(ctx, 0).value, ctx.get<int64_t>("opset"), softmax), 3);
}

void import_concat(OpContext& ctx) {
  Items pieces;
  for (int index = 2; index < ctx.input_count(); index += 3) pieces.push_back(real_input(ctx, index));
  set_quantized(ctx, ctx.import_as("Concat", pieces), 0, 2);
}

void import_where(OpContext& ctx) {
  set_quantized(ctx, ctx.import_as("Where", {ctx.item(0), real_input(ctx, 1), real_input(ctx, 4)}), 7, 1);
}

// x @ input 1, whose scale and zero point are at these indices, plus a float bias.
void set_float_product(OpContext& ctx, const Levels& x, int scale, int zero_point, int bias) {
  const Levels weights =
      make_levels(ctx, typed_input(ctx, 1, kEightBits), ctx.input(scale), input_or_null(ctx, zero_point), -1);
  Value* y = ctx.import_as("MatMul", {dequantize(ctx, x), dequantize(ctx, weights)});
  ctx.set_output(0, ctx.has_input(bias) ? ctx.import_as("Add", {Item::of(y), ctx.item(bias)}) : y);
}

// Number n of a string of small unsigned fields, the low bits first.
int64_t field_at(const Array& bytes, int64_t n, int64_t bits) {
  return bytes.int_at(n * bits / 8) >> (n * bits % 8) & ((1 << bits) - 1);
}

// The weights are [N, blocks, bytes of a block], with a scale, and perhaps a zero point, for each block.
void import_mat_mul_n_bits(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.ignore({"accuracy_level"});
  const auto depth = ctx.get<int64_t>("K"), columns = ctx.get<int64_t>("N"), bits = ctx.get<int64_t>("bits", 4),
             block = ctx.get<int64_t>("block_size");
  if (std::min({depth, columns, block}) < 1 || std::max({depth, columns, block}) > kMaxSize || block % 8 != 0 ||
      (bits != 2 && bits != 4 && bits != 8)) {
    ctx.fail("'K', 'N', 'bits' or 'block_size' is not valid");
  }
  if (ctx.has_input(4) || (ctx.has_input(3) && ctx.input(3)->dtype() != DType::U8)) {
    ctx.refuse("'g_idx' and float zero points are not supported", "quantise the model with the default algorithm");
  }
  const int64_t blocks = (depth + block - 1) / block, row_of_zeros = (blocks * bits + 7) / 8 * 8 / bits;
  typed_input(ctx, 1, type_set(DType::U8));
  const Array packed = ctx.constant(1, "the weights");
  const std::optional<Array> zeros =
      ctx.has_input(3) ? std::optional(ctx.constant(3, "the zero points")) : std::nullopt;
  if (packed.size() != element_count({columns, blocks, block * bits / 8}) ||
      (zeros && zeros->size() != columns * row_of_zeros * bits / 8)) {
    ctx.fail("the weights or their zero points do not have the size that the attributes give");
  }
  Array centred(bits == 8 && zeros ? DType::I16 : DType::I8, {blocks, block, columns});
  for (int64_t n = 0; n < centred.size(); ++n) {
    const int64_t column = n % columns, k = n / columns;
    const int64_t zero_point = zeros ? field_at(*zeros, column * row_of_zeros + k / block, bits) : 1 << (bits - 1);
    centred.set_bits(n, field_at(packed, column * blocks * block + k, bits) - zero_point);
  }
  Value* weights = b.constant(centred);
  Value* x = typed_input(ctx, 0, kFloats);
  require_min_rank(ctx, x, 1);
  ctx.require_equal(x->size(-1), depth, "the input's last size and 'K'");
  Value* scales = transpose(b, reshape(ctx, typed_input(ctx, 2, type_set(x->dtype())), {columns, blocks}), {1, 0});
  const int last = x->rank() - 1;
  Value* padded =
      pad(b, x, {Exprs(x->rank(), Expr(0)), {}, with_axis(x->shape(), last, blocks * block)}, zero(x->dtype()));
  Value* y = b.compute(with_axis(x->shape(), last, columns), [&](const Exprs& i) {
    const Exprs k = inner_indices({blocks, block});
    const Expr scale = widen(load(scales, {k[0], i[last]}));
    const Expr weight = cast(scale.dtype(), load(weights, {k[0], k[1], i[last]})) * scale;
    return reduce(Reducer::Sum, k, widen(load(padded, with_axis(i, last, k[0] * block + k[1]))) * weight);
  });
  y = cast_tensor(b, x->dtype(), y);
  ctx.set_output(0, ctx.has_input(5) ? ctx.import_as("Add", {Item::of(y), ctx.item(5)}) : y);
}

}  // namespace

void add_quantization_ops(OpTable& table) {
  table.begin_family("Quantisation");
  const OpNotes integers{"Integers of 4, 8 or 16 bits, and no 8-bit or 4-bit floats."};
  table.add({"QuantizeLinear", "com.microsoft.QuantizeLinear"}, import_quantize, integers);
  table.add({"DequantizeLinear", "com.microsoft.DequantizeLinear"}, import_dequantize, integers);
  table.add({"DynamicQuantizeLinear"}, import_dynamic_quantize);
  table.add({"QLinearConv"}, import_conv);
  table.add({"QLinearMatMul"}, import_mat_mul);
  table.add({"com.microsoft.QGemm"}, import_gemm);
  table.add({"com.microsoft.QLinearAdd"}, binary_op("Add"));
  table.add({"com.microsoft.QLinearMul"}, binary_op("Mul"));
  table.add({"com.microsoft.QLinearSigmoid"}, unary_op("Sigmoid"));
  table.add({"com.microsoft.QLinearLeakyRelu"}, unary_op("LeakyRelu"));
  table.add({"com.microsoft.QLinearAveragePool"}, pool_op("AveragePool"));
  table.add({"com.microsoft.QLinearGlobalAveragePool"}, pool_op("GlobalAveragePool"));
  table.add({"com.microsoft.QLinearSoftmax"}, import_softmax);
  table.add({"com.microsoft.QLinearConcat"}, import_concat);
  table.add({"com.microsoft.QLinearWhere"}, import_where);
  table.add({"com.microsoft.DynamicQuantizeMatMul"}, [](OpContext& ctx) {
    set_float_product(ctx, quantize_dynamically(ctx, typed_input(ctx, 0, type_set(DType::F32))), 2, 3, 4);
  });
  table.add({"com.microsoft.MatMulIntegerToFloat"}, [](OpContext& ctx) {
    set_float_product(ctx, make_levels(ctx, typed_input(ctx, 0, kEightBits), ctx.input(2), input_or_null(ctx, 4), -2),
                      3, 5, 6);
  });
  table.add({"com.microsoft.MatMulNBits"}, import_mat_mul_n_bits,
            {"No `g_idx` or float zero points. A weight takes a byte in the library."});
}

}  // namespace ingot::onnx
