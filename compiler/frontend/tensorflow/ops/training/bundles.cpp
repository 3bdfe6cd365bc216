#include "compiler/frontend/tensorflow/ops/training/bundles.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

// A list as all its numbers, and a row of sizes for each element. That of an unwritten one has -1s.
Values flatten_elements(NodeContext& ctx, const Item& item) {
  Builder& b = ctx.builder();
  Value* list = item.value;
  const int rank = list->rank() - 1;
  if (!is_ragged(item)) {
    const auto size = [&](const Exprs& i) { return pick(axes_from(list->shape(), rank > 0 ? 1 : 0), i[1]); };
    return {tensor::flatten(b, b.list_stack(list, {})), b.compute({list->size(0), rank}, size)};
  }
  const Values empty = {b.fill({0}, zero(list->dtype())), b.fill({list->size(0), rank}, -1)};
  return repeat(b, list->size(0), empty, [&](const Expr& n, const Values& so_far) {
    Value* element = b.list_get(list, n, Shape(rank, 0));
    const Shape& shape = element->shape();
    const auto append = [&]() -> Values {
      Value* numbers = tensor::flatten(b, element);
      const Expr start = so_far[0]->size(0);
      Value* grown = b.resize(so_far[0], require_size(ctx, start + numbers->size(0), "the size of a loop's values"));
      return {b.update(grown, numbers->shape(),
                       [&](const Exprs& i, Value*) { return Write{{start + i[0]}, load(numbers, i)}; }),
              b.update(so_far[1], {rank}, [&](const Exprs& i, Value*) { return Write{{n, i[0]}, pick(shape, i[0])}; })};
    };
    const Shape otherwise = b.list_get(list, n, Shape(rank, 1))->shape();
    Expr is_written = boolean(true);
    for (int axis = 0; axis < rank; ++axis) is_written = is_written & equal(shape[axis], otherwise[axis]);
    return b.branch(is_written, append, [&] { return so_far; });
  });
}

// `sizes` has those that all elements share, and nulls.
Value* unflatten_elements(Builder& b, Value* numbers, Value* shapes, const Shape& sizes) {
  if (std::ranges::count(sizes, Expr()) == 0)
    return b.list_from(b.reshape(numbers, insert_axis(sizes, 0, shapes->size(0))));
  const Values empty = {b.list_new(numbers->dtype(), shapes->size(0), sizes), b.scalar(0)};
  return repeat(b, shapes->size(0), empty, [&](const Expr& n, const Values& so_far) {
    const auto take = [&]() -> Values {
      Shape shape = sizes;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (!shape[axis]) shape[axis] = clamp(b.uniform(load(shapes, {n, axis})), 0, kMaxSize);
      }
      const Expr start = load(so_far[1]);
      Value* element = b.reshape(slice_axis(b, numbers, 0, start, product(shape)), shape);
      return {b.list_set(so_far[0], n, element), b.scalar(start + product(shape))};
    };
    return b.branch(greater_equal(load(shapes, {n, 0}), 0), take, [&] { return so_far; });
  })[0];
}

// Appends the item's values to `tensors`, and returns what is left of it.
Item take_apart(NodeContext& ctx, Item item, Values& tensors) {
  if (item.is(Kind::List) && is_blank(item)) {
    // Only its length matters. An empty row would pass for an element shape, so it is kept as a scalar.
    tensors.push_back(ctx.builder().scalar(length_of(item)));
    item.resource = static_cast<int>(item.value->dtype());
  } else if (item.is(Kind::List)) {
    // Every list has one form, since a loop may find that its elements differ in shape only when it is imported again.
    for (Value* part : flatten_elements(ctx, item)) tensors.push_back(part);
    item.parts = {{.declared = axes_from(item.value->shape(), 1)}};
  } else if (item.value) {
    tensors.push_back(item.value);
  }
  item.value = nullptr;
  for (size_t k = item.is(Kind::Bundle) ? 1 : 0; k < item.parts.size(); ++k) {
    item.parts[k] = take_apart(ctx, item.parts[k], tensors);
  }
  return item;
}

Item put_together(Builder& b, Item item, Values::const_iterator& tensor) {
  if (item.is(Kind::List) && item.resource >= 0) {
    item.value = b.list_new(static_cast<DType>(std::exchange(item.resource, -1)), load(*tensor++), std::nullopt);
  } else if (item.is(Kind::List)) {
    item.value = unflatten_elements(b, tensor[0], tensor[1], *std::exchange(item.parts, {})[0].declared);
    tensor += 2;
  } else if (item.is(Kind::Tensor) || item.is(Kind::Optional) || item.is(Kind::Either)) {
    item.value = *tensor++;
  }
  for (size_t k = item.is(Kind::Bundle) ? 1 : 0; k < item.parts.size(); ++k) {
    item.parts[k] = put_together(b, item.parts[k], tensor);
  }
  return item;
}

}  // namespace

Item push_onto_bundle(NodeContext& ctx, const Item& bundle, const Item& element) {
  Values tensors;
  Item pushed{.kind = Kind::Bundle, .parts = {take_apart(ctx, element, tensors)}};
  if (!bundle.parts.empty()) {
    if (!have_one_structure(bundle.parts[0], pushed.parts[0])) {
      ctx.refuse(fmt::format("it puts {} among elements of another structure", describe(element)),
                 "give all elements of a list one structure");
    }
    keep_shared_declarations(pushed.parts[0], bundle.parts[0]);
  }
  for (size_t k = 0; k < tensors.size(); ++k) {
    const Item list = bundle.parts.empty() ? new_stack(ctx, tensors[k]->dtype(), {}) : bundle.parts[k + 1];
    pushed.parts.push_back(push_element(ctx, list, tensors[k]));
  }
  return pushed;
}

Item pop_from_bundle(NodeContext& ctx, Item& bundle) {
  if (bundle.parts.empty()) ctx.fail("it pops from an empty list");
  Values tensors;
  for (size_t k = 1; k < bundle.parts.size(); ++k) tensors.push_back(pop_element(ctx, bundle.parts[k], std::nullopt));
  auto next = tensors.cbegin();
  return put_together(ctx.builder(), bundle.parts[0], next);
}

}  // namespace ingot::tf
