// Loops, branches and resource variables. A variable's handle is known while compiling, so only tensors are carried.
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/frontend/tflite/translator.h"

namespace ingot::tflite {

using namespace ir;

namespace {

Items input_items(OpContext& ctx, int first) {
  Items items;
  for (int n = first; n < ctx.input_count(); ++n) items.push_back(ctx.input_item(n));
  return items;
}

void set_items(OpContext& ctx, const Items& items) {
  for (int n = 0; n < std::ssize(items); ++n) ctx.set_item(n, items[n]);
}

Items call(OpContext& ctx, size_t which, const Items& inputs) {
  if (which >= ctx.op().subgraphs.size()) ctx.fail("it names no subgraph");
  return ctx.translator().call(ctx, ctx.op().subgraphs[which], inputs);
}

// `items` must have the handles of `model`, in the same places.
Values tensors_of(OpContext& ctx, const Items& items, const Items& model) {
  if (items.size() != model.size()) ctx.fail("its subgraphs differ in their numbers of tensors");
  Values tensors;
  for (size_t n = 0; n < items.size(); ++n) {
    if (items[n].variable != model[n].variable) ctx.refuse_form("a variable that is chosen at run time");
    if (items[n].value) tensors.push_back(items[n].value);
  }
  return tensors;
}

Items with_tensors(Items items, const Values& tensors) {
  auto next = tensors.begin();
  for (Item& item : items) {
    if (item.value) item.value = *next++;
  }
  return items;
}

Expr truth_of(OpContext& ctx, const Items& items) {
  if (items.size() != 1 || !items[0].value || items[0].value->dtype() != DType::Bool)
    ctx.fail("its condition is not a bool");
  return ctx.builder().uniform(load(reshape(ctx, items[0].value, {})));
}

void import_while(OpContext& ctx) {
  const Items initial = input_items(ctx, 0);
  const Values last = ctx.builder().loop(
      tensors_of(ctx, initial, initial),
      [&](const Values& carried) { return truth_of(ctx, call(ctx, 0, with_tensors(initial, carried))); },
      [&](const Values& carried) { return tensors_of(ctx, call(ctx, 1, with_tensors(initial, carried)), initial); });
  set_items(ctx, with_tensors(initial, last));
}

void import_if(OpContext& ctx) {
  const Items inputs = input_items(ctx, 1);
  std::optional<Items> model;
  const auto side = [&](size_t which) {
    const Items outputs = call(ctx, which, inputs);
    if (!model) model = outputs;
    return tensors_of(ctx, outputs, *model);
  };
  const Values results =
      ctx.builder().branch(truth_of(ctx, {ctx.input_item(0)}), [&] { return side(0); }, [&] { return side(1); });
  set_items(ctx, with_tensors(*model, results));
}

void import_var_handle(OpContext& ctx) {
  const auto& options = ctx.options<schema::VarHandle>();
  const std::string container = flatbuffers::GetString(options.container()),
                    name = flatbuffers::GetString(options.shared_name());
  if (name.empty()) ctx.fail("the variable has no name");
  ctx.set_item(0, {.variable = container.empty() ? name : container + "/" + name});
}

int variable_state(OpContext& ctx, const Tensor& like, const Ints& shape) {
  const std::string name = ctx.input_item(0).variable;
  if (name.empty()) ctx.fail("input 0 is not a variable's handle");
  return ctx.translator().states().of_variable(name, like, shape);
}

void import_read_variable(OpContext& ctx) {
  ctx.set_output(0, ctx.builder().read_state(variable_state(ctx, ctx.declared_output(), ctx.declared_output().shape)));
}

void import_assign_variable(OpContext& ctx) {
  const Tensor& declared = ctx.declared_input(1);
  const int state = variable_state(ctx, declared, static_shape(ctx.input_shape(1)).value_or(declared.shape));
  ctx.translator().states().write(ctx, state, ctx.input(1));
}

}  // namespace

void add_control_ops(OpTable& table) {
  table.begin_family("Control flow and variables");
  table.add("WHILE", import_while);
  table.add("IF", import_if);
  table.add("STABLEHLO_COMPOSITE", [](OpContext& ctx) { set_items(ctx, call(ctx, 0, input_items(ctx, 0))); });
  // Its subgraph has run by now, while compiling.
  table.add("CALL_ONCE", [](OpContext&) {});
  table.add("VAR_HANDLE", import_var_handle);
  table.add("READ_VARIABLE", import_read_variable);
  table.add("ASSIGN_VARIABLE", import_assign_variable, "A variable keeps its shape.");
}

}  // namespace ingot::tflite
