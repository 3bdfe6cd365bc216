// All three generations of TensorArray ops. The flow value only orders them.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/tensor_array.h"
#include "compiler/frontend/tensorflow/ops/training/list_arithmetic.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

void import_create(NodeContext& ctx) {
  TensorArray(ctx, ctx.id())
      .create(new_list(ctx, ctx.dtype_attr("dtype"), ctx.input_int(0), declared_by_attr(ctx, "element_shape")));
  ctx.set_item(0, Item::handle(Kind::Array, ctx.id()));
  ctx.set_output(1, ctx.builder().scalar(zero(DType::F32)));
}

void import_read(NodeContext& ctx) {
  TensorArray array(ctx);
  const Expr position = ctx.builder().uniform(ctx.input_int(1));
  ctx.set_output(0, get_element(ctx, array.list(), position, array.unwritten_shape(position)));
  array.mark(position, kCleared);
}

void import_write(NodeContext& ctx) {
  TensorArray array(ctx);
  const Expr position = ctx.builder().uniform(ctx.input_int(1));
  const Item list = array.with_room([&] { return position + 1; });
  array.finish_write(array.holds_gradients() ? add_to_element(ctx, list, position, ctx.input(2))
                                             : set_element(ctx, list, position, ctx.input(2)));
  array.mark(position, kWritten);
}

void import_gather(NodeContext& ctx) {
  TensorArray array(ctx);
  const Positions positions = ctx.node().op == "TensorArrayPack" ? array.all() : positions_input(ctx, 1);
  ctx.set_output(0, gather_elements(ctx, array.whole_list(), positions, declared_by_attr(ctx, "element_shape")));
  array.mark(positions, kCleared);
}

void import_scatter(NodeContext& ctx) {
  TensorArray array(ctx);
  const bool takes_all = ctx.node().op == "TensorArrayUnpack";
  Value* rows = ctx.input(takes_all ? 1 : 2);
  require_min_rank(ctx, rows, 1);
  const Positions positions = takes_all ? Positions{rows->size(0)} : positions_input(ctx, 1);
  const Item list = array.with_room([&] { return end_of(ctx, positions); });
  if (takes_all) ctx.require_equal(length_of(list), positions.count, "the numbers of elements and rows");
  array.finish_write(array.holds_gradients() ? add_rows(ctx, list, positions, rows)
                                             : scatter_rows(ctx, list, positions, rows));
  array.mark(positions, kWritten);
}

void import_split(NodeContext& ctx) {
  TensorArray array(ctx);
  typed_input(ctx, 2, kIntegers);
  Value* lengths = ctx.input_of_rank(2, 1);
  const Item list = array.with_room([&] { return lengths->size(0); });
  array.finish_write(array.holds_gradients()
                         ? add_lists(ctx, list, split_rows(ctx, blank_like(ctx, list), ctx.input(1), lengths))
                         : split_rows(ctx, list, ctx.input(1), lengths));
  array.mark(array.all(), kWritten);
}

void import_concat(NodeContext& ctx) {
  TensorArray array(ctx);
  ctx.set_outputs(concat_elements(ctx, array.whole_list(), declared_by_attr(ctx, "element_shape_except0")));
  array.mark(array.all(), kCleared);
}

void import_gradient(NodeContext& ctx) {
  ctx.item(0, Kind::Array, "a TensorArray");
  const int maker = ctx.translator().plan().uses.makers.at(ctx.id());
  if (ctx.translator().cells().get({maker, kContentsPort}).is(Kind::None)) {
    ctx.refuse("which TensorArray it takes is known only at run time", "make the array before the branch or the loop");
  }
  ctx.set_item(0, Item::handle(Kind::Array, maker));
  ctx.set_output(1, ctx.input(1));
}

}  // namespace

void add_tensor_array_ops(OpTable& table) {
  const auto add = [&](const std::string& verb, void (*import)(NodeContext&), const OpNotes& notes = {}) {
    const std::string name = "TensorArray" + verb;
    table.add({name, name + "V2", name + "V3"}, with_items(import), notes);
  };
  table.begin_family("TensorArrays");
  add("", import_create, {.limits = "The elements have one rank.", .outputs = {"handle", "flow"}});
  add("Read", import_read,
      {.limits = "An unwritten element reads as zeros whenever the others fix its shape.",
       .traits = kReadsArray | kOneElement});
  add("Write", import_write, {.traits = kWritesArray | kOneElement});
  add("Gather", import_gather, {.traits = kReadsArray | kListedElements});
  add("Scatter", import_scatter, {.traits = kWritesArray | kListedElements});
  add("Split", import_split, {.traits = kWritesArray});
  add("Concat", import_concat, {.outputs = {"value", "lengths"}, .traits = kReadsArray});
  add("Size", [](NodeContext& ctx) {
    ctx.set_output(0, ctx.builder().scalar(cast(DType::I32, length_of(TensorArray(ctx).list()))));
  });
  add("Grad", import_gradient, {.outputs = {"grad_handle", "flow_out"}, .traits = kGivesGradientArray});
  add("Close", [](NodeContext& ctx) { ctx.item(0, Kind::Array, "a TensorArray"); });
  table.add({"TensorArrayPack"}, with_items(import_gather), {.traits = kReadsArray});
  table.add({"TensorArrayUnpack"}, with_items(import_scatter), {.traits = kWritesArray});
}

}  // namespace ingot::tf
