#include "compiler/frontend/tensorflow/ops/ragged_variants.h"

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"

namespace ingot::tf {

using namespace ir;

RaggedForm ragged_form(NodeContext& ctx) {
  for (int n = 0; n < ctx.input_count(); ++n) {
    if (const std::optional<RaggedForm>& form = ctx.item(n).ragged) return *form;
  }
  ctx.refuse("Ingot cannot tell which RaggedTensorToVariant its input comes from",
             "feed a ragged tensor as its values and row splits, and export with TensorFlow 2's control flow");
}

Value* pack_ragged(Builder& b, const Values& parts) {
  return b.call("ragged_pack", parts, {{DType::String, {parts[1]->size(0) - 1}}}, Effect::None)[0];
}

Values unpack_ragged(NodeContext& ctx, Value* variants, const RaggedForm& form) {
  Builder& b = ctx.builder();
  std::vector<Type> types = {{form.dtype, Shape(1 + form.value_shape.size())},
                             {DType::I64, {product(variants->shape()) + 1}}};
  types.insert(types.end(), form.ragged_rank, {DType::I64, {Expr()}});
  Values parts = b.call("ragged_unpack", {tensor::flatten(b, variants)}, types);
  Shape shape = parts[0]->shape();
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (form.value_shape[axis - 1] < 0) continue;
    ctx.require(equal(shape[0], 0) | equal(shape[axis], form.value_shape[axis - 1]),
                "a ragged tensor's values have the wrong shape");
    shape[axis] = form.value_shape[axis - 1];
  }
  parts[0] = b.reshape(parts[0], shape);
  return parts;
}

Value* add_ragged(NodeContext& ctx, Value* first, Value* second) {
  Builder& b = ctx.builder();
  const RaggedForm form = ragged_form(ctx);
  if (!(type_set(form.dtype) & kNumbers)) ctx.fail("it cannot add these types");
  Value* terms = tensor::flatten(b, second);
  const auto add_one = [&](const Expr& n, const Values& so_far) -> Values {
    Value *x = slice_axis(b, so_far[0], 0, n, 1), *y = slice_axis(b, terms, 0, n, 1);
    Values parts = unpack_ragged(ctx, x, form);
    Value *own = parts[0], *amounts = unpack_ragged(ctx, y, form)[0];
    const auto both = [&]() -> Values {
      parts[0] = b.compute(require_same_shape(ctx, own->shape(), amounts->shape(), "the values of the terms"),
                           [&](const Exprs& i) { return load(own, i) + load(amounts, i); });
      return {pack_ragged(b, parts)};
    };
    const auto either = [&]() -> Values {
      return {b.compute({1}, [&](const Exprs& i) { return select(greater(own->size(0), 0), load(x, i), load(y, i)); })};
    };
    Value* sum = b.branch(greater(own->size(0), 0) & greater(amounts->size(0), 0), both, either)[0];
    return {b.update(so_far[0], {}, [&](const Exprs&, Value*) { return Write{{n}, load(sum, {0})}; })};
  };
  return b.reshape(repeat(b, terms->size(0), {tensor::flatten(b, first)}, add_one)[0], first->shape());
}

}  // namespace ingot::tf
