// An op's view of the translator.
#include "compiler/frontend/tensorflow/translate/node_context.h"

#include <fmt/core.h>

#include "compiler/frontend/tensorflow/xla_variants.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

const Item& NodeContext::item(int index) const {
  if (index < 0 || index >= input_count()) {
    refuse(fmt::format("it needs at least {} inputs, and has {}", index + 1, input_count()),
           "the graph is damaged: export it again");
  }
  return inputs_[index];
}

const Item& NodeContext::item(int index, Kind kind, std::string_view what) const {
  const Item& found = item(index);
  if (found.is(kind)) return found;
  const std::string problem = fmt::format("input {} is {}, where Ingot needs {}", index, describe(found), what);
  // TensorFlow fails too. The sides of a branch may keep one of each in the same place, and only one side is read.
  const bool is_list = found.is(Kind::List) || found.is(Kind::Bundle);
  if (kind == Kind::Optional ? is_list : kind == Kind::List && found.is(Kind::Optional)) fail(problem);
  refuse(problem, "cut the graph only at tensors, and pass lists and handles only to the ops that are made for them");
}

Value* NodeContext::input(int index) {
  if (!item(index).is(Kind::Reference)) return item(index, Kind::Tensor, "a tensor").value;
  if (!read_inputs_[index]) read_inputs_[index] = translator_.read_variable(item(index).resource);
  return read_inputs_[index];
}

void NodeContext::set_item(int index, Item item) {
  if (index >= std::ssize(outputs_)) outputs_.resize(index + 1);
  outputs_[index] = item.is(Kind::Tensor) && !item.value ? Item() : std::move(item);
  // Any op that moves variants, or puts them in a list, passes their form on.
  if (def_.op == "RaggedTensorFromVariant") return;
  for (const Item& input : inputs_) add_ragged_form(outputs_[index], input);
}

const Table& NodeContext::output_table(int index, const Array& empty) {
  const int table = translator_.resources().open_table(builder().program(), flat_node(), empty);
  set_item(index, Item::handle(Kind::Table, table));
  return translator_.resources().table(table);
}

const Table& NodeContext::input_table(int index) {
  return translator_.resources().table(item(index, Kind::Table, "a table").resource);
}

std::string NodeContext::read_file(const std::string& name) {
  try {
    return translator_.resources().read_file(name);
  } catch (UserError& error) {
    error.detail("needed by", def_.name);
    throw;
  }
}

void NodeContext::run(std::string_view op, bool follows_xla) {
  const OpEntry* variant = follows_xla ? xla_variants().find(op) : nullptr;
  const OpEntry* entry = variant ? variant : op_table().find(op);
  INGOT_ASSERT(entry && entry->import);
  op_ = op;
  follows_xla_ = follows_xla && !variant;
  entry->import(*this);
}

void NodeContext::run_ordinary(int index, Value* replacement) {
  std::vector<Item> inputs = inputs_;
  inputs.at(index) = Item::tensor(replacement);
  NodeContext inner(translator_, id_, def_, inputs);
  inner.run(op_, false);
  outputs_ = inner.take_outputs();
}

Value* NodeContext::import_as(std::string_view op, const Values& operands, const Attrs& attrs) {
  // It keeps the node's name and op, so that errors speak of what is in the graph.
  Node step{def_.name, def_.op, {}, attrs};
  step.attrs.insert(def_.attrs.begin(), def_.attrs.end());
  std::vector<Item> inputs;
  for (Value* operand : operands) inputs.push_back(Item::tensor(operand));
  NodeContext inner(translator_, id_, step, inputs);
  inner.run(op, follows_xla_);
  for (const auto& [name, attr] : def_.attrs) attr.was_read |= step.attrs.at(name).was_read && !attrs.contains(name);
  return inner.outputs_.at(0).value;
}

}  // namespace ingot::tf
