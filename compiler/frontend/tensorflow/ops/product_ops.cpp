// Matrix products and Einsum.
#include "compiler/frontend/tensorflow/ops/fused_steps.h"
#include "compiler/tensor/complex_math.h"
#include "compiler/tensor/einsum.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Of the first two inputs, converted to `dtype`.
Value* matrix_product(OpContext& ctx, DType dtype) {
  const auto factor = [&](int index) {
    typed_input(ctx, index, kNumbers);
    return cast_tensor(ctx.builder(), dtype, ctx.input_of_rank(index, 2));
  };
  Value* x = factor(0);
  return matmul(ctx, x, factor(1), ctx.node().get("transpose_a", false), ctx.node().get("transpose_b", false));
}

void import_mat_mul(OpContext& ctx) {
  ctx.set_output(0, matrix_product(ctx, typed_inputs(ctx, 0, 2, kNumbers)[0]->dtype()));
}

void import_batch_mat_mul(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = ctx.dtype_attr("Tout", ctx.input(0)->dtype());
  if (!(type_set(dtype) & kNumbers)) ctx.fail("the result must be of a numeric type");
  const bool adjoint_x = ctx.node().get("adj_x", false), adjoint_y = ctx.node().get("adj_y", false);
  const auto factor = [&](int index, bool adjoint) {
    Value* tensor = cast_tensor(b, dtype, typed_input(ctx, index, kNumbers));
    require_min_rank(ctx, tensor, 2);
    return adjoint && dtype == DType::C64 ? map_elements(b, tensor, [](const Expr& z) { return conjugate(z); })
                                          : tensor;
  };
  Value* x = factor(0, adjoint_x);
  Value* y = factor(1, adjoint_y);
  if (ctx.node().op == "BatchMatMul") {
    require_same_shape(ctx, axes_between(x->shape(), 0, x->rank() - 2), axes_between(y->shape(), 0, y->rank() - 2),
                       "the batches");
  }
  ctx.set_output(0, matmul(ctx, x, y, adjoint_x, adjoint_y));
}

void import_fused_mat_mul(OpContext& ctx) {
  const DType dtype = typed_inputs(ctx, 0, ctx.input_count(), kFloats)[0]->dtype();
  ctx.set_output(0, apply_fused_ops(ctx, matrix_product(ctx, dtype), [&](int index) { return ctx.input(index); }));
}

void import_einsum(OpContext& ctx) {
  const Values operands = typed_inputs(ctx, 0, ctx.input_count(), kNumbers);
  ctx.set_output(0, einsum(ctx, ctx.node().get<std::string>("equation"), operands));
}

}  // namespace

void add_product_ops(OpTable& table) {
  table.begin_family("Matrix products");
  table.add({"MatMul"}, import_mat_mul);
  table.add({"SparseMatMul"}, [](OpContext& ctx) { ctx.set_output(0, matrix_product(ctx, DType::F32)); });
  table.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, import_batch_mat_mul);
  table.add({"_FusedMatMul"}, import_fused_mat_mul);
  table.add({"Einsum"}, import_einsum);
}

}  // namespace ingot::tf
