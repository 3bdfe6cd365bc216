// Ragged tensors as variants, which is how map_fn takes them apart and puts them together.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/frontend/tensorflow/ops/ragged_variants.h"
#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"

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
  Value* packed = pack_ragged(b, operands);
  Item variant = Item::tensor(is_batched ? packed : b.reshape(packed, {}));
  variant.ragged = {static_cast<int>(splits.size()) - 1, values->dtype(), {}};
  for (const Expr& size : b.resolve(axes_from(values->shape(), 1)))
    variant.ragged->value_shape.push_back(size.as_int().value_or(-1));
  ctx.set_item(0, std::move(variant));
}

void import_from_variant(NodeContext& ctx) {
  Builder& b = ctx.builder();
  Value* variants = string_input(ctx, 0);
  const RaggedForm form = ragged_form(ctx);
  const auto inner = ctx.node().get<int64_t>("input_ragged_rank"),
             outer = ctx.node().get<int64_t>("output_ragged_rank");
  const DType splits_type = ctx.dtype_attr("Tsplits", DType::I64);
  const bool stacks_densely = outer == 0 && form.ragged_rank == 0;
  if ((inner != -1 && inner != form.ragged_rank) || (outer != form.ragged_rank + variants->rank() && !stacks_densely) ||
      ctx.dtype_attr("Tvalues") != form.dtype) {
    ctx.fail(fmt::format("its variants hold {} tensors with {} ragged axes, which is not what it expects",
                         to_string(form.dtype), form.ragged_rank));
  }
  const Values parts = unpack_ragged(ctx, variants, form);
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

// The inputs are the gradients of the variants, the row splits that kept them apart, and the shape of their values.
void import_to_variant_gradient(NodeContext& ctx) {
  Builder& b = ctx.builder();
  Value* variants = string_input(ctx, 0);
  const RaggedForm form = ragged_form(ctx);
  const Shape shape = ctx.input_sizes(2);
  if (ctx.dtype_attr("Tvalues") != form.dtype || shape.empty()) ctx.fail("its variants hold other values");
  const Values parts = unpack_ragged(ctx, variants, form);
  Value *values = tensor::flatten(b, parts[0]), *given = parts[1], *splits = typed_input(ctx, 1, kIndexTypes);
  const Expr count = product(variants->shape()), total = require_size(ctx, product(shape), "the number of values");
  const auto with_zeros = [&]() -> Values {
    Value* zeros = b.fill({total}, zero(form.dtype));
    if (variants->rank() == 0 || form.ragged_rank > 0) {
      ctx.require(equal(values->size(0), 0), "the gradients have {} values, not {}", {values->size(0), total});
      return {zeros};
    }
    // Without row splits, the rows of a dense tensor were taken apart.
    const bool is_dense = splits->rank() == 0;
    if (!is_dense) ctx.require_equal(ctx.input_of_rank(1, 1)->size(0), count + 1, "the numbers of splits");
    const Expr width = product(axes_from(parts[0]->shape(), 1));
    return repeat(b, count, {zeros}, [&](const Expr& n, const Values& so_far) -> Values {
      const Expr from = b.uniform(load(given, {n}) * width), size = b.uniform(load(given, {n + 1}) * width - from);
      const Expr row = is_dense ? n : clamp(to_size(load(splits, {n})), -1, kMaxSize);
      const Expr to = b.uniform(row * product(axes_from(shape, 1)));
      ctx.require(greater_equal(to, 0) & less_equal(to + size, total), "gradient {} does not fit its row", {n});
      return {b.update(so_far[0], {clamp(size, 0, total)},
                       [&](const Exprs& i, Value*) { return Write{{to + i[0]}, load(values, {from + i[0]})}; })};
    });
  };
  const auto as_they_are = [&] { return Values{b.reshape(values, {total})}; };
  ctx.set_output(0, b.reshape(b.branch(equal(values->size(0), total), as_they_are, with_zeros)[0], shape));
}

}  // namespace

void add_ragged_variant_ops(OpTable& table) {
  const std::string limits = "A variant cannot be an input or an output, or go through a TensorArray of TensorFlow 1.";
  table.begin_family("Ragged tensors");
  table.add({"RaggedTensorToVariant"}, with_items(import_to_variant), {limits});
  table.add({"RaggedTensorFromVariant"}, with_items(import_from_variant),
            {limits, {"output_nested_splits*output_ragged_rank", "output_dense_values"}});
  table.begin_family(kGradientFamily);
  table.add({"RaggedTensorToVariantGradient"}, with_items(import_to_variant_gradient));
}

}  // namespace ingot::tf
