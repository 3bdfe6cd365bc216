// TensorLists, which are values, and Stacks, which are resources that hold one.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/frontend/tensorflow/ops/tensor_array.h"
#include "compiler/frontend/tensorflow/ops/training/bundles.h"
#include "compiler/frontend/tensorflow/ops/training/list_arithmetic.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

// A variant that is an element holds a ragged tensor, which is packed into a string.
DType element_type(NodeContext& ctx, std::optional<DType> fallback = std::nullopt) {
  return ctx.node().get("element_dtype", DataType::Invalid) == DataType::Variant
             ? DType::String
             : ctx.dtype_attr("element_dtype", fallback);
}

const Item& list_input(NodeContext& ctx, int index = 0) {
  const Item& list = ctx.item(index, Kind::List, "a TensorList");
  require_element_type(ctx, list, element_type(ctx, list.value->dtype()));
  return list;
}

Item reserve(NodeContext& ctx, int shape_input, const Expr& length) {
  return new_list(ctx, element_type(ctx), length, declared_by_input(ctx, shape_input));
}

void import_empty(NodeContext& ctx) {
  if (ctx.node().get<DataType>("element_dtype") == DataType::Variant) return ctx.set_item(0, {Kind::Bundle});
  Item list = new_stack(ctx, ctx.dtype_attr("element_dtype"), declared_by_input(ctx, 0));
  const Expr limit = ctx.builder().uniform(ctx.input_int(1));
  if (limit.as_int() != -1) list.limit = limit;
  ctx.set_item(0, std::move(list));
}

void import_from_tensor(NodeContext& ctx) {
  Value* rows = ctx.input(0);
  require_min_rank(ctx, rows, 1);
  ctx.set_item(0, scatter_rows(ctx, reserve(ctx, 1, rows->size(0)), {rows->size(0)}, rows));
}

void import_set_item(NodeContext& ctx) {
  Item list = list_input(ctx);
  const Expr position = ctx.builder().uniform(ctx.input_int(1));
  if (ctx.node().get<bool>("resize_if_index_out_of_bounds", false)) {
    list = resized(ctx, list, maximum(length_of(list), position + 1));
  }
  ctx.set_item(0, set_element(ctx, list, position, ctx.input(2)));
}

// The oldest versions of these ops have no element shape input.
DeclaredShape shape_if_given(NodeContext& ctx, int index) {
  return index < ctx.input_count() ? declared_by_input(ctx, index) : std::nullopt;
}

void import_stack(NodeContext& ctx) {
  const Item& list = list_input(ctx);
  const auto stated = ctx.node().get<int64_t>("num_elements", -1);
  const Expr count =
      stated < 0 ? length_of(list) : ctx.require_equal(length_of(list), stated, "the numbers of elements");
  ctx.set_output(0, gather_elements(ctx, list, {count}, shape_if_given(ctx, 1)));
}

void import_push_back(NodeContext& ctx) {
  ctx.set_item(0, ctx.item(0).is(Kind::Bundle) ? push_onto_bundle(ctx, ctx.item(0), ctx.item(1))
                                               : push_element(ctx, list_input(ctx), ctx.input(1)));
}

void import_pop_back(NodeContext& ctx) {
  if (Item bundle = ctx.item(0); bundle.is(Kind::Bundle)) {
    ctx.set_item(1, pop_from_bundle(ctx, bundle));
    return ctx.set_item(0, std::move(bundle));
  }
  Item list = list_input(ctx);
  ctx.set_output(1, pop_element(ctx, list, shape_if_given(ctx, 1)));
  ctx.set_item(0, std::move(list));
}

void import_element_shape(NodeContext& ctx) {
  const DType dtype = ctx.dtype_attr("shape_type");
  DeclaredShape shape = ctx.item(0, Kind::List, "a TensorList").declared;
  if (!shape) return ctx.set_output(0, ctx.builder().scalar(integer(dtype, -1)));
  for (Expr& size : *shape) size = size ? size : Expr(-1);
  ctx.set_output(0, ctx.builder().pack(dtype, *shape));
}

void import_scatter(NodeContext& ctx) {
  const Positions positions = positions_input(ctx, 1);
  const Expr stated = ctx.node().op == "TensorListScatterV2" ? ctx.input_int(3) : Expr(-1);
  ctx.require(greater_equal(stated, -1), "the number of elements is {}", {stated});
  const Expr length = select(less(stated, 0), end_of(ctx, positions), stated);
  ctx.set_item(0, scatter_rows(ctx, reserve(ctx, 2, length), positions, ctx.input(0)));
}

void import_scatter_into(NodeContext& ctx) {
  const Item& list = list_input(ctx);
  const Positions positions = positions_input(ctx, 2);
  const Item grown = resized(ctx, list, maximum(length_of(list), end_of(ctx, positions)));
  ctx.set_item(0, scatter_rows(ctx, grown, positions, ctx.input(1)));
}

void import_split(NodeContext& ctx) {
  typed_input(ctx, 2, kIntegers);
  Value* lengths = ctx.input_of_rank(2, 1);
  ctx.set_item(0, split_rows(ctx, reserve(ctx, 1, lengths->size(0)), ctx.input(0), lengths));
}

void import_concat(NodeContext& ctx) {
  const bool is_v2 = ctx.node().op == "TensorListConcatV2";
  const DeclaredShape shape = is_v2 ? declared_by_input(ctx, 1) : declared_by_attr(ctx, "element_shape");
  if (shape && shape->empty()) ctx.fail("scalars cannot be concatenated");
  const bool has_lengths = is_v2 && !product(ctx.input_shape(2)).is_zero();
  const Item list =
      has_lengths ? with_row_counts(ctx, list_input(ctx), ctx.input_of_rank(2, 1), shape) : list_input(ctx);
  ctx.set_outputs(concat_elements(ctx, list, shape ? DeclaredShape(axes_from(*shape, 1)) : shape));
}

void import_concat_lists(NodeContext& ctx) {
  const Item& first = list_input(ctx, 0);
  const Item& second = list_input(ctx, 1);
  require_element_type(ctx, first, second.value->dtype());
  Item joined = resized(ctx, first, length_of(first) + length_of(second));
  if (second.value->type.kind != TypeKind::BlankList) {
    joined.value = repeat(ctx.builder(), length_of(second), {joined.value}, [&](const Expr& n, const Values& so_far) {
      Item next = joined;
      next.value = so_far[0];
      return Values{set_element(ctx, next, length_of(first) + n, get_element(ctx, second, n, {})).value};
    })[0];
  }
  ctx.set_item(0, std::move(joined));
}

void import_new_stack(NodeContext& ctx) {
  const auto type = ctx.node().get<DataType>("elem_type");
  Item list = type == DataType::Variant
                  ? Item{Kind::Bundle}
                  : new_stack(ctx, type == DataType::Resource ? DType::I64 : ctx.dtype_attr("elem_type"), std::nullopt);
  if (ctx.node().op == "StackV2" && list.is(Kind::List)) list.limit = ctx.builder().uniform(ctx.input_int(0));
  ctx.translator().cells().set({ctx.id(), kContentsPort}, std::move(list));
  ctx.set_item(0, Item::handle(Kind::Stack, ctx.id()));
}

void change_stack(NodeContext& ctx, FunctionRef<void(Item& list)> change) {
  const Edge cell{ctx.item(0, Kind::Stack, "a Stack").resource, kContentsPort};
  Item list = ctx.translator().cells().get(cell);
  if (!list.is(Kind::List) && !list.is(Kind::Bundle))
    ctx.refuse("the Stack's elements differ in rank", "give all elements one rank");
  change(list);
  ctx.translator().cells().set(cell, std::move(list));
}

// As the Optionals of a functional branch inside a dataflow loop are.
bool holds_variants(NodeContext& ctx) {
  return ctx.translator().cells().get({ctx.item(0, Kind::Stack, "a Stack").resource, kContentsPort}).is(Kind::Bundle);
}

// A TensorArray is pushed only for its gradient, which needs no more of it than its length.
void import_stack_push(NodeContext& ctx) {
  if (holds_variants(ctx)) {
    change_stack(ctx, [&](Item& bundle) { bundle = push_onto_bundle(ctx, bundle, ctx.item(1)); });
    return ctx.set_item(0, ctx.item(1));
  }
  const bool is_array = ctx.item(1).is(Kind::Array);
  Value* element = is_array ? ctx.builder().scalar(array_length(ctx, ctx.item(1))) : ctx.input(1);
  change_stack(ctx, [&](Item& list) { list = push_element(ctx, list, element); });
  ctx.set_item(0, is_array ? ctx.item(1) : Item::tensor(element));
}

void import_stack_pop(NodeContext& ctx) {
  if (holds_variants(ctx))
    return change_stack(ctx, [&](Item& bundle) { ctx.set_item(0, pop_from_bundle(ctx, bundle)); });
  change_stack(ctx, [&](Item& list) {
    Value* element = pop_element(ctx, list, std::nullopt);
    const bool is_array = ctx.node().get("elem_type", DataType::Invalid) == DataType::Resource;
    ctx.set_item(0, is_array ? popped_array(ctx, load(element)) : Item::tensor(element));
  });
}

}  // namespace

void add_tensor_list_ops(OpTable& table) {
  const auto add = [&](std::initializer_list<std::string_view> names, void (*import)(NodeContext&),
                       const OpNotes& notes = {}) { table.add(names, with_items(import), notes); };
  const OpNotes made = {.limits = "The elements are tensors of one rank."};
  table.begin_family("TensorLists and Stacks");
  add({"EmptyTensorList"}, import_empty,
      {.limits = "The elements are tensors of one rank, or else lists or Optionals that are only pushed and popped."});
  add({"TensorListReserve"}, [](NodeContext& ctx) { ctx.set_item(0, reserve(ctx, 0, ctx.input_int(1))); }, made);
  add({"TensorListFromTensor"}, import_from_tensor);
  add({"TensorListLength"},
      [](NodeContext& ctx) { ctx.set_output(0, ctx.builder().scalar(cast(DType::I32, length_of(list_input(ctx))))); });
  add({"TensorListElementShape"}, import_element_shape);
  add({"TensorListGetItem"}, [](NodeContext& ctx) {
    ctx.set_output(0,
                   get_element(ctx, list_input(ctx), ctx.builder().uniform(ctx.input_int(1)), shape_if_given(ctx, 2)));
  });
  add({"TensorListSetItem"}, import_set_item);
  add({"TensorListPushBack"}, import_push_back);
  add({"TensorListPopBack"}, import_pop_back, {.outputs = {"output_handle", "tensor"}});
  add({"TensorListResize"}, [](NodeContext& ctx) { ctx.set_item(0, resized(ctx, list_input(ctx), ctx.input_int(1))); });
  add({"TensorListStack"}, import_stack);
  add({"TensorListGather"}, [](NodeContext& ctx) {
    ctx.set_output(0, gather_elements(ctx, list_input(ctx), positions_input(ctx, 1), shape_if_given(ctx, 2)));
  });
  add({"TensorListScatter", "TensorListScatterV2"}, import_scatter);
  add({"TensorListScatterIntoExistingList"}, import_scatter_into);
  add({"TensorListSplit"}, import_split);
  add({"TensorListConcat", "TensorListConcatV2"}, import_concat,
      {.limits = "`leading_dims`, if given, must hold for the written elements too.",
       .outputs = {"tensor", "lengths"}});
  add({"TensorListConcatLists"}, import_concat_lists, {.limits = "One list on each side."});

  add({"Stack", "StackV2"}, import_new_stack, made);
  add({"StackPush", "StackPushV2"}, import_stack_push, {.traits = kPushes});
  add({"StackPop", "StackPopV2"}, import_stack_pop, {.traits = kPops});
  add({"StackClose", "StackCloseV2"}, [](NodeContext& ctx) { ctx.item(0, Kind::Stack, "a Stack"); });
}

}  // namespace ingot::tf
