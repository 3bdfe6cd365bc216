// Ragged tensors as variants, which is how map_fn takes them apart and puts them together. A variant is a string here,
// packed by runtime/kernels/ragged_variant.h, and its Item says what the string holds.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

using namespace ir;

namespace {

void import_to_variant(NodeContext& ctx) {
  Builder& b = ctx.builder();
  const int levels = ctx.input_count() - 1;
  const bool is_batched = ctx.node().get<bool>("batched_input");
  ctx.dtype_attr("Tsplits", DType::I64);
  Value* values = ctx.input(levels);
  if (values->rank() < (is_batched && levels == 0 ? 2 : 1))
    ctx.refuse("a variant would hold a scalar", "map over a dense tensor instead");
  Values splits;
  Expr count = values->size(0);
  for (int level = levels - 1; level >= 0; --level) {
    splits.insert(splits.begin(), cast_tensor(b, DType::I64, typed_input(ctx, level, kIndexTypes)));
    require_offsets(ctx, splits[0], count);
    count = splits[0]->size(0) - 1;
  }
  if (!is_batched) {
    splits.insert(splits.begin(), b.pack(DType::I64, {0, count}));
  } else if (levels == 0) {
    splits = {b.compute({count + 1}, [&](const Exprs& i) { return i[0] * values->size(1); })};
    values = b.reshape(values, insert_axis(axes_from(values->shape(), 2), 0,
                                           require_size(ctx, count * values->size(1), "the number of rows")));
  }
  Values operands = splits;
  operands.insert(operands.begin(), values);
  Value* packed = b.call("ragged_pack", operands, {{DType::String, {splits[0]->size(0) - 1}}}, Effect::None)[0];
  Item variant = Item::tensor(is_batched ? packed : b.reshape(packed, {}));
  variant.ragged = {static_cast<int>(splits.size()) - 1, values->dtype(), {}};
  for (const Expr& size : b.resolve(axes_from(values->shape(), 1)))
    variant.ragged->value_shape.push_back(size.as_int().value_or(-1));
  ctx.set_item(0, std::move(variant));
}

// Values, the row splits that keep the variants apart, and those of their ragged axes.
Values unpack(NodeContext& ctx, Value* variants, const RaggedForm& form) {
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

void import_from_variant(NodeContext& ctx) {
  Builder& b = ctx.builder();
  Value* variants = string_input(ctx, 0);
  if (!ctx.item(0).ragged) {
    ctx.refuse("Ingot cannot tell which RaggedTensorToVariant its input comes from",
               "feed a ragged tensor as its values and row splits, and export with TensorFlow 2's control flow");
  }
  const RaggedForm form = *ctx.item(0).ragged;
  const auto inner = ctx.node().get<int64_t>("input_ragged_rank"),
             outer = ctx.node().get<int64_t>("output_ragged_rank");
  const DType splits_type = ctx.dtype_attr("Tsplits", DType::I64);
  const bool stacks_densely = outer == 0 && form.ragged_rank == 0;
  if ((inner != -1 && inner != form.ragged_rank) || (outer != form.ragged_rank + variants->rank() && !stacks_densely) ||
      ctx.dtype_attr("Tvalues") != form.dtype) {
    ctx.fail(fmt::format("its variants hold {} tensors with {} ragged axes, which is not what it expects",
                         to_string(form.dtype), form.ragged_rank));
  }
  const Values parts = unpack(ctx, variants, form);
  const Expr count = product(variants->shape());
  if (stacks_densely && variants->rank() > 0) {
    const Expr length = b.uniform(parts[0]->size(0) / count);
    ctx.require_all(
        {count + 1}, [&](const Exprs& i) { return equal(load(parts[1], i), i[0] * length); },
        "the tensors differ in shape");
    return ctx.set_output(0,
                          b.reshape(parts[0], join_axes({variants->shape(), with_axis(parts[0]->shape(), 0, length)})));
  }
  Values outputs;
  for (int axis = 1; axis < variants->rank(); ++axis) {
    outputs.push_back(b.compute({product(axes_between(variants->shape(), 0, axis)) + 1},
                                [&](const Exprs& i) { return i[0] * variants->size(axis); }));
  }
  outputs.insert(outputs.end(), parts.begin() + (variants->rank() > 0 ? 1 : 2), parts.end());
  for (Value*& splits : outputs) splits = cast_tensor(b, splits_type, splits);
  outputs.push_back(parts[0]);
  ctx.set_outputs(outputs);
}

}  // namespace

void add_ragged_variant_ops(OpTable& table) {
  const std::string limits = "A variant cannot be an input or an output, or go through a TensorArray of TensorFlow 1.";
  table.begin_family("Ragged tensors");
  table.add({"RaggedTensorToVariant"}, with_items(import_to_variant), {limits});
  table.add({"RaggedTensorFromVariant"}, with_items(import_from_variant),
            {limits, {"output_nested_splits*output_ragged_rank", "output_dense_values"}});
}

}  // namespace ingot::tf
