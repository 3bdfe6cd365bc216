// Matrix products, Einsum and determinants.
#include <algorithm>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/quantized.h"
#include "compiler/tensor/einsum.h"
#include "compiler/tensor/linear_algebra.h"
#include "compiler/tensor/product.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// As NumPy's matmul: a vector is a row on the left and a column on the right, and that axis is dropped again.
Value* multiply(OpContext& ctx, Factor x, Factor y, bool transpose_x = false, bool transpose_y = false) {
  Builder& b = ctx.builder();
  const bool is_row = x.tensor->rank() == 1, is_column = y.tensor->rank() == 1;
  if (is_row) x = x.with(b.reshape(x.tensor, {1, x.tensor->size(0)}));
  if (is_column) y = y.with(b.reshape(y.tensor, {y.tensor->size(0), 1}));
  Value* sums = sum_products(ctx, x, y, transpose_x && !is_row, transpose_y);
  Shape shape = sums->shape();
  if (is_row) shape.erase(shape.end() - 2);
  if (is_column) shape.pop_back();
  return b.reshape(sums, shape);
}

void import_mat_mul(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values operands = typed_inputs(ctx, 0, 2, kReals);
  const Factors factors = choose_factors(ctx, operands[1]->rank() > 1 ? operands[1]->rank() - 1 : -1);
  ctx.set_output(
      0, cast_tensor(b, operands[0]->dtype(), factors.rescale(b, multiply(ctx, factors.first, factors.second))));
}

void import_mat_mul_integer(OpContext& ctx) {
  const Factor x = integer_factor(ctx, 0, 2, -2);
  ctx.set_output(0, multiply(ctx, x, integer_factor(ctx, 1, 3, -1)));
}

void import_gemm(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_inputs(ctx, 0, 2, kReals)[0]->dtype();
  if (ctx.opset() < 29) ctx.input_of_rank(0, 2);
  ctx.input_of_rank(1, 2);
  const Factors factors = choose_factors(ctx, ctx.flag("transB") ? 0 : 1);
  Value* sums =
      factors.rescale(b, multiply(ctx, factors.first, factors.second, ctx.flag("transA"), ctx.flag("transB")));
  const double alpha = ctx.get<double>("alpha", 1), beta = ctx.get<double>("beta", 1);
  const auto addend = ctx.has_input(2) && beta != 0
                          ? broadcast_reader(ctx, typed_input(ctx, 2, type_set(dtype)), sums->shape())
                          : nullptr;
  const auto times = [](const Expr& x, double factor) {
    return factor == 1 ? x : is_float(x.dtype()) ? x * factor : cast(x.dtype(), cast(DType::F64, x) * factor);
  };
  ctx.set_output(0, b.compute(sums->shape(), [&](const Exprs& i) {
    const Expr scaled = times(load(sums, i), alpha);
    return cast(dtype, addend ? scaled + times(widen(addend(i)), beta) : scaled);
  }));
}

// An ellipsis if `subscripts` has one, then each of its letters that `wanted` takes, in the order of their codes.
std::string labels_where(const std::string& subscripts, FunctionRef<bool(char)> wanted) {
  std::string labels = subscripts.find("...") == std::string::npos ? "" : "...";
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (subscripts.find(letter) != std::string::npos && wanted(letter)) labels += letter;
  }
  return labels;
}

// The operands are joined from the left, two at a time.
void import_einsum(OpContext& ctx) {
  const Values operands = typed_inputs(ctx, 0, ctx.input_count(), kReals);
  std::string equation = ctx.get<std::string>("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string left = equation.substr(0, arrow);
  const std::string result =
      arrow != std::string::npos
          ? equation.substr(arrow + 2)
          : labels_where(left, [&](char letter) { return std::ranges::count(left, letter) == 1; });
  if (std::ranges::count(left, ',') + 1 != std::ssize(operands)) {
    ctx.fail(fmt::format("'{}' is not an equation for {} operands", equation, operands.size()));
  }
  Value* so_far = operands[0];
  for (size_t n = 1; n + 1 < operands.size(); ++n) {
    const size_t end = left.find(',', left.find(',') + 1);
    const std::string pair = left.substr(0, end), rest = left.substr(end);
    const std::string kept =
        labels_where(pair, [&](char letter) { return (rest + result).find(letter) != std::string::npos; });
    so_far = einsum(ctx, fmt::format("{}->{}", pair, kept), {so_far, operands[n]});
    left = kept + rest;
  }
  ctx.set_output(0,
                 einsum(ctx, left + "->" + result, operands.size() == 1 ? operands : Values{so_far, operands.back()}));
}

void import_det(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kFloats);
  Value* square = square_matrices(ctx, cast_tensor(b, widened(x->dtype()), x));
  ctx.set_output(0, cast_tensor(b, x->dtype(), determinant(b, square)));
}

}  // namespace

void add_product_ops(OpTable& table) {
  table.begin_family("Matrix products");
  table.add({"MatMul"}, import_mat_mul);
  table.add({"MatMulInteger"}, import_mat_mul_integer);
  table.add({"Gemm"}, import_gemm);
  table.add({"Einsum"}, import_einsum, {"Only the axes of an ellipsis broadcast."});
  table.add({"Det"}, import_det);
}

}  // namespace ingot::onnx
