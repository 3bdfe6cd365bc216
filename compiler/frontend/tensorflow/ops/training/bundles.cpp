#include "compiler/frontend/tensorflow/ops/training/bundles.h"

#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/lists.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

// Appends the item's values to `tensors`, a list as its stack, and returns what is left of it.
Item take_apart(NodeContext& ctx, Item item, Values& tensors) {
  if (item.is(Kind::Either) || (item.is(Kind::List) && is_ragged(item))) {
    ctx.refuse("it keeps, for a loop's gradient, values of an inner loop or branch whose shapes vary",
               "give those values fixed shapes, or export the model with tf.compat.v1.disable_control_flow_v2()");
  }
  if (item.is(Kind::List) && is_blank(item)) {
    // Only its length matters. An empty row would pass for an element shape, so it is kept as a scalar.
    tensors.push_back(ctx.builder().scalar(length_of(item)));
    item.resource = static_cast<int>(item.value->dtype());
  } else if (item.value) {
    tensors.push_back(item.is(Kind::List) ? ctx.builder().list_stack(item.value, {}) : item.value);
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
    item.value = b.list_from(*tensor++);
  } else if (item.is(Kind::Tensor) || item.is(Kind::Optional)) {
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
