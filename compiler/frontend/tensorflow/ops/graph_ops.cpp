// Constants, assertions and Optionals, and the entries of the ops that structure recovery handles itself.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/load/variants.h"
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

using namespace ir;

namespace {

Item to_item(NodeContext& ctx, const StoredOptional& stored) {
  Item optional{Item::Kind::Optional, ctx.builder().scalar(boolean(stored.has_value))};
  for (const Array& part : stored.parts) optional.parts.push_back(Item::tensor(ctx.builder().constant(part)));
  return optional;
}

Item to_item(NodeContext& ctx, const StoredList& stored) {
  const auto dtype = to_dtype(stored.element_type);
  if (!dtype)
    ctx.refuse(fmt::format("it is a list of {}", to_string(stored.element_type)),
               "export the graph without folding its constants");
  Item list = new_list(ctx, *dtype, std::ssize(stored.elements), declared_by_sizes(ctx, stored.element_shape));
  if (stored.max_length >= 0) list.limit = stored.max_length;
  for (int64_t n = 0; n < std::ssize(stored.elements); ++n) {
    if (const auto& element = stored.elements[n]) list = set_element(ctx, list, n, ctx.builder().constant(*element));
  }
  return list;
}

void import_const(NodeContext& ctx) {
  try {
    if (const auto value = ctx.node().get<TensorAttr>("value"); value.type == DataType::Variant) {
      return ctx.set_item(0,
                          std::visit([&](const auto& stored) { return to_item(ctx, stored); }, decode_variant(value)));
    }
    ctx.set_output(0, ctx.translator().constant(ctx.node()));
  } catch (UserError& error) {
    error.detail("in", describe(ctx.flat_node()));
    throw;
  }
}

void import_unfed_placeholder(OpContext& ctx) {
  ctx.refuse("nothing feeds it here",
             "a placeholder can be an input of the model, but not of a function or an initialiser");
}

// Flattening has left only the constants among the data to print.
void import_assert(OpContext& ctx) {
  constexpr size_t kLongestMessage = 200;
  std::string message = "assertion failed";
  for (int n = 1; n < ctx.input_count(); ++n) {
    const std::optional<Array>& data = ctx.input(n)->constant;
    if (!data || data->dtype() != DType::String || data->size() != 1 || data->string_at(0).empty()) continue;
    message += message.ends_with("failed") ? ": " : " ";
    message += data->string_at(0);
  }
  ctx.require(scalar_input(ctx, 0, kBools), literal_message(message.substr(0, kLongestMessage)));
}

// What a branch gives for a result that only the other branch's gradient reads.
void import_fake_parameter(OpContext& ctx) {
  Shape shape;
  for (const int64_t size : ctx.node().get<PartialShape>("shape").value_or(Ints())) {
    shape.push_back(require_size(ctx, std::max<int64_t>(size, 0), "a size"));
  }
  ctx.set_output(0, ctx.builder().fill(shape, zero(ctx.dtype_attr("dtype"))));
}

void import_optional(NodeContext& ctx) {
  Item optional{Item::Kind::Optional, ctx.builder().scalar(boolean(ctx.node().op == "OptionalFromValue"))};
  for (int n = 0; n < ctx.input_count(); ++n) {
    optional.parts.push_back(ctx.item(n).is(Item::Kind::Reference) ? Item::tensor(ctx.input(n)) : ctx.item(n));
  }
  ctx.set_item(0, std::move(optional));
}

const Item& optional_input(NodeContext& ctx) { return ctx.item(0, Item::Kind::Optional, "an Optional"); }

struct Component {
  DataType type;
  PartialShape shape;
};

bool may_be(const Item& item, const Component& wanted) {
  if (item.is(Item::Kind::Either)) return may_be(item.parts[0], wanted) || may_be(item.parts[1], wanted);
  if (!item.is(Item::Kind::Tensor) || item.ragged) return wanted.type == DataType::Variant;
  const auto fits = [](int64_t size, const Expr& found) { return size < 0 || !equal(found, size).is_false(); };
  return to_dtype(wanted.type) == item.value->dtype() &&
         (!wanted.shape || std::ranges::equal(*wanted.shape, item.value->shape(), fits));
}

// The sides of a branch keep unrelated values for their gradients in one Optional. Its reader takes only one type and
// shape. `is_reached` says whether the Optional holds this item.
Item matching_sides(NodeContext& ctx, Item item, const Component& wanted, const Expr& is_reached) {
  if (!item.is(Item::Kind::Either) || !may_be(item, wanted)) return item;
  const Expr is_taken[] = {is_reached & ~load(item.value), is_reached & load(item.value)};
  for (const int side : {0, 1}) {
    if (may_be(item.parts[side], wanted)) continue;
    ctx.require(~is_taken[side], "the Optional holds another type or shape");
    return matching_sides(ctx, item.parts[1 - side], wanted, is_reached);
  }
  for (const int side : {0, 1}) item.parts[side] = matching_sides(ctx, item.parts[side], wanted, is_taken[side]);
  return item;
}

void import_optional_value(NodeContext& ctx) {
  const Item& optional = optional_input(ctx);
  if (optional.parts.empty()) ctx.fail("the Optional has no value");
  ctx.require(load(optional.value), "the Optional has no value");
  const auto types = ctx.node().get("output_types", std::vector<DataType>{});
  auto shapes = ctx.node().get("output_shapes", std::vector<PartialShape>{});
  shapes.resize(types.size());
  for (int k = 0; k < std::ssize(optional.parts); ++k) {
    const Item& part = optional.parts[k];
    ctx.set_item(k, k < std::ssize(types) ? matching_sides(ctx, part, {types[k], shapes[k]}, boolean(true)) : part);
  }
}

}  // namespace

void add_graph_ops(OpTable& table) {
  table.begin_family("Graph structure");
  table.add({"Const", "HostConst"}, with_items(import_const));
  table.add({"Placeholder", "PlaceholderV2"}, import_unfed_placeholder, {.traits = kIsPlaceholder});
  table.add({"PlaceholderWithDefault"}, {}, {.traits = kIsPlaceholder});
  table.add({"Identity", "IdentityN", "RefIdentity", "StopGradient", "PreventGradient", "GuaranteeConst",
             "DebugGradientIdentity", "Snapshot", "DeepCopy", "NoOp", "ControlTrigger"},
            {});
  table.add({"Print", "PrintV2"}, {}, {.limits = "Nothing is printed."});
  table.add({"Assert"}, import_assert,
            {.limits = "The message has only the data that are constant strings.", .traits = kHasEffect});
  table.add({"PartitionedCall"}, {}, {.limits = "No recursion."});
  table.add({"StatefulPartitionedCall"}, {}, {.limits = "No recursion.", .traits = kHasEffect});

  table.begin_family("Control flow");
  table.add({"Switch", "RefSwitch"}, {}, {.outputs = {"output_false", "output_true"}});
  table.add({"Merge", "RefMerge"}, {}, {.outputs = {"output", "value_index"}});
  table.add({"_SwitchN", "Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration", "LoopCond",
             "StatelessIf", "_If", "StatelessCase"},
            {});
  table.add({"If", "Case"}, {}, {.traits = kHasEffect});
  const std::string keeps_rank = "A loop variable keeps its rank.";
  table.add({"StatelessWhile", "_While"}, {}, {.limits = keeps_rank});
  table.add({"While"}, {}, {.limits = keeps_rank, .traits = kHasEffect});
  table.add({"OptionalFromValue", "OptionalNone"}, with_items(import_optional), {.limits = "Not as a loop variable."});
  table.add({"FakeParam"}, import_fake_parameter);
  table.add({"OptionalHasValue"}, with_items([](NodeContext& ctx) { ctx.set_output(0, optional_input(ctx).value); }));
  table.add({"OptionalGetValue"}, with_items(import_optional_value));
}

}  // namespace ingot::tf
