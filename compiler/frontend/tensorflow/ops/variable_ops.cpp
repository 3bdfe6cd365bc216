// Reference and resource variables. Both forms of an op share an importer, which passes a reference on as it came.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/ops/variables.h"
#include "compiler/tensor/merges.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

Value* read(NodeContext& ctx) { return ctx.translator().read_variable(variable_input(ctx)); }

void write(NodeContext& ctx, Value* tensor) {
  ctx.translator().write_variable(variable_input(ctx), tensor);
  if (ctx.item(0).is(Kind::Reference)) ctx.set_item(0, ctx.item(0));
}

// An input with the variable's element type.
Value* update_input(NodeContext& ctx, int index, TypeSet allowed) {
  Value* update = typed_input(ctx, index, allowed);
  require_variable_type(ctx, 0, update->dtype());
  return update;
}

void import_variable(NodeContext& ctx) {
  const DType dtype = ctx.dtype_attr("dtype");
  const int number = ctx.translator().resources().find_variable(ctx.flat_node());
  ctx.set_item(0, Item::handle(ctx.node().op == "VarHandleOp" ? Kind::Variable : Kind::Reference, number));
  if (ctx.node().op != "TemporaryVariable") return;
  const PartialShape& shape = ctx.translator().resources().variable(number).shape;
  if (!shape || std::find(shape->begin(), shape->end(), -1) != shape->end()) ctx.fail("its shape is not fully known");
  ctx.translator().write_variable(number, ctx.builder().fill(to_shape(*shape), zero(dtype)));
}

void import_assign(NodeContext& ctx) {
  Value* value = update_input(ctx, 1, kAllTypes);
  const bool validates = ctx.node().get<bool>("validate_shape", ctx.node().op == "Assign");
  if (validates && ctx.translator().is_initialised(variable_input(ctx))) {
    const Shape shape = require_same_shape(ctx, read(ctx)->shape(), value->shape(), "the variable and its new value");
    value = ctx.builder().reshape(value, shape);
  }
  write(ctx, value);
}

void import_update(NodeContext& ctx, Merge merge) {
  Value* update = update_input(ctx, 1, kNumbers);
  Value* old = read(ctx);
  require_same_shape(ctx, old->shape(), update->shape(), "the variable and its update");
  write(ctx, ctx.builder().compute(old->shape(), [&](const Exprs& i) { return merge(load(old, i), load(update, i)); }));
}

void import_count_up_to(NodeContext& ctx) {
  Value* old = read(ctx);
  if (old->rank() != 0 || !is_integer(old->dtype())) ctx.fail("the variable must be an integer scalar");
  const auto limit = ctx.node().get<int64_t>("limit");
  ctx.require(less(to_size(load(old)), limit), fmt::format("reached the limit of {}", limit));
  write(ctx, ctx.builder().scalar(load(old) + 1));
  ctx.set_output(0, old);
}

void import_scatter(NodeContext& ctx, Merge merge, TypeSet allowed) {
  Value* indices = typed_input(ctx, 1, kIntegers);
  Value* updates = update_input(ctx, 2, allowed);
  Value* old = read(ctx);
  require_min_rank(ctx, old, 1);
  const Shape domain = join_axes({indices->shape(), axes_from(old->shape(), 1)});
  if (updates->rank() > 0) require_same_shape(ctx, domain, updates->shape(), "the indexed rows and the updates");
  require_indices(ctx, indices, old->size(0));
  if (merge == merges::divide && is_integer(updates->dtype())) {
    ctx.require_all(
        updates->shape(), [&](const Exprs& i) { return not_equal(load(updates, i), 0); }, "integer division by zero");
  }
  write(ctx, ctx.builder().update(old, domain, [&](const Exprs& i, Value* so_far) {
    const Exprs row = {to_size(load(indices, axes_between(i, 0, indices->rank())))};
    const Exprs position = join_axes({row, axes_from(i, indices->rank())});
    return Write{position, merge(load(so_far, position), updates->rank() > 0 ? load(updates, i) : load(updates))};
  }));
}

// The variable's contents take the place of its handle in an op on tensors.
Value* apply_to_contents(NodeContext& ctx, const std::string& op) {
  Values operands = {read(ctx)};
  for (int n = 1; n < ctx.input_count(); ++n) operands.push_back(ctx.input(n));
  return ctx.import_as(op, operands);
}

void import_gather(NodeContext& ctx) {
  Value* indices = typed_input(ctx, 1, kIntegers);
  const auto batch_rank = ctx.node().get<int64_t>("batch_dims", 0);
  Value* axis = ctx.builder().scalar(batch_rank < 0 ? batch_rank + indices->rank() : batch_rank);
  ctx.set_output(0, ctx.import_as("GatherV2", {read(ctx), indices, axis}));
}

}  // namespace

int variable_input(NodeContext& ctx, int index) {
  if (ctx.item(index).is(Kind::Reference)) return ctx.item(index).resource;
  return ctx.item(index, Kind::Variable, "a variable").resource;
}

void require_variable_type(NodeContext& ctx, int index, DType dtype) {
  const Variable& variable = ctx.translator().resources().variable(variable_input(ctx, index));
  if (to_dtype(variable.type) == dtype) return;
  ctx.fail(fmt::format("variable '{}' holds {}, not {}", variable.name, to_string(variable.type), to_string(dtype)));
}

void add_variable_ops(OpTable& table) {
  table.begin_family("Variables");
  const std::string needs_value = "It needs a first value, from a checkpoint or an initialiser, and keeps that rank.";
  const OpNotes writes{.traits = kWritesVariable | kReturnsVariable};
  table.add({"Variable", "VariableV2", "VarHandleOp"}, with_items(import_variable),
            {.limits = needs_value, .traits = kMakesVariable});
  table.add({"TemporaryVariable"}, with_items(import_variable), {.limits = needs_value});
  table.add({"ReadVariableOp", "DestroyTemporaryVariable"},
            with_items([](NodeContext& ctx) { ctx.set_output(0, read(ctx)); }));
  table.add({"DisableCopyOnRead"}, with_items([](NodeContext& ctx) { variable_input(ctx); }));
  table.add({"VarIsInitializedOp", "IsVariableInitialized"}, with_items([](NodeContext& ctx) {
              ctx.set_output(0, ctx.builder().scalar(boolean(ctx.translator().is_initialised(variable_input(ctx)))));
            }));
  table.add({"VariableShape"},
            with_items([](NodeContext& ctx) { ctx.set_output(0, apply_to_contents(ctx, "Shape")); }));
  table.add({"ResourceGather"}, with_items(import_gather));
  table.add({"ResourceGatherNd"},
            with_items([](NodeContext& ctx) { ctx.set_output(0, apply_to_contents(ctx, "GatherNd")); }));
  table.add({"Assign", "AssignVariableOp"}, with_items(import_assign), writes);
  table.add({"CountUpTo", "ResourceCountUpTo"}, with_items(import_count_up_to), {.traits = kWritesVariable});

  table.add({"AssignAdd", "AssignAddVariableOp"}, with_items([](NodeContext& ctx) { import_update(ctx, merges::add); }),
            writes);
  table.add({"AssignSub", "AssignSubVariableOp"},
            with_items([](NodeContext& ctx) { import_update(ctx, merges::subtract); }), writes);

  table.add_unsupported({"Save", "SaveV2", "SaveSlices", "MergeV2Checkpoints"}, kUsesCheckpoint | kHasEffect);
  table.add_unsupported({"Restore", "RestoreV2", "RestoreSlice"}, kUsesCheckpoint);

  const auto add_scatter = [&](const std::string& verb, Merge merge, TypeSet allowed) {
    table.add({"Scatter" + verb, "ResourceScatter" + verb},
              with_items([=](NodeContext& ctx) { import_scatter(ctx, merge, allowed); }), writes);
  };
  add_scatter("Update", merges::replace, kAllTypes);
  add_scatter("Add", merges::add, kNumbers);
  add_scatter("Sub", merges::subtract, kNumbers);
  add_scatter("Mul", merges::multiply, kNumbers);
  add_scatter("Div", merges::divide, kNumbers);
  add_scatter("Min", merges::keep_least, kReals);
  add_scatter("Max", merges::keep_greatest, kReals);

  const auto add_in_place = [&](const std::string& name, const std::string& on_tensors) {
    table.add({name, "Resource" + name},
              with_items([=](NodeContext& ctx) { write(ctx, apply_to_contents(ctx, on_tensors)); }), writes);
  };
  for (const std::string verb : {"Update", "Add", "Sub", "Min", "Max"}) {
    add_in_place("ScatterNd" + verb, "TensorScatter" + verb);
  }
  add_in_place("StridedSliceAssign", "TensorStridedSliceUpdate");
}

}  // namespace ingot::tf
