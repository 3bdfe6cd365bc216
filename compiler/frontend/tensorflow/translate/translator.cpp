// Imports one node after another.
#include "compiler/frontend/tensorflow/translate/translator.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/translate/import_custom_op.h"
#include "compiler/frontend/tensorflow/translate/node_context.h"
#include "compiler/frontend/tensorflow/translate/unread_attributes.h"
#include "compiler/frontend/tensorflow/translate/unsupported.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

bool is_training_step(const FlatGraph& graph) {
  return std::ranges::any_of(graph.nodes, [](const FlatNode& node) {
    const OpEntry* entry = node.role == Role::Op ? op_table().find(node.def->op) : nullptr;
    return entry && (entry->family == kGradientFamily || op_table().has_traits(node.def->op, kWritesSlots));
  });
}

}  // namespace

Translator::Translator(const Plan& plan, const CustomOps& custom_ops, Resources& resources, Builder& builder,
                       Purpose purpose)
    : plan_(plan),
      graph_(plan.graph),
      custom_ops_(custom_ops),
      resources_(resources),
      b_(builder),
      purpose_(purpose),
      budget_(plan.graph.size()),
      changed_by_loops_(plan.graph.loops.size()) {}

Values Translator::run(const Values& feeds) {
  feeds_ = feeds;
  for (const FlatNode& node : graph_.nodes) {
    // Ops without an importer, such as Switch, were dealt with in planning, so check their attributes here.
    const OpEntry* entry = node.role == Role::Op || node.role == Role::Input ? nullptr : op_table().find(node.def->op);
    if (entry && !entry->import && !custom_ops_.contains(node.def->op)) refuse_unread_attributes(node, {}, {});
  }
  const bool is_step = purpose_ == Purpose::EntryPoint && is_training_step(graph_);
  for (const int node : plan_.uses.written) {
    const int variable = resources_.find_variable(graph_[node]);
    if (is_step && resources_.variable(variable).is_state) {
      attribute_to(node);
      Value* old = first_values_.emplace(variable, resources_.read_state(b_, variable)).first->second;
      cells_.set({variable, kVariablePort}, Item::tensor(old));
    } else if (is_in_cell(variable) && resources_.has_value(variable)) {
      cells_.set({variable, kVariablePort}, Item::tensor(b_.constant(resources_.value(variable))));
    }
  }
  run_block(plan_.schedule.main);
  Values outputs;
  for (const Edge edge : graph_.outputs) {
    attribute_to(edge.node);
    const Item output = with_squeezed_axes(settled(item(edge, edge.node), edge.node), edge.node);
    if (!output.is(Kind::Tensor)) {
      throw error_at(graph_[edge.node], fmt::format("it gives {}, which cannot be an output", describe(output)))
          .help(output.is(Kind::Either) ? "reshape it to one rank, since an output's rank is fixed"
                                        : "name a tensor that is read from it");
    }
    outputs.push_back(output.value);
  }
  for (const auto& [variable, old] : first_values_) {
    b_.set_origins({{resources_.variable(variable).name, "Assign"}});
    if (Value* last = read_variable(variable); last != old) resources_.write_state(b_, variable, last);
  }
  return outputs;
}

void Translator::run_block(const Block& block) {
  for (const Step& step : block) {
    if (!step.is_branch()) {
      run_node(step.node);
      continue;
    }
    const auto is_used_later = [&](Edge cell) {
      const auto use = plan_.schedule.last_uses.find(cell.key());
      return use != plan_.schedule.last_uses.end() && use->second > step.time;
    };
    branch(
        step.node, predicate(step.predicate, step.node), [&](bool side) { run_block(step.sides[side]); },
        is_used_later);
  }
}

void Translator::attribute_to(int id) { b_.set_origins({{graph_[id].def->name, graph_[id].def->op}}); }

const Item& Translator::item(Edge edge, int user) const {
  const Item& found = cells_.get(edge);
  if (found.is(Kind::None)) {
    throw AlwaysFails(
        fmt::format("{}: tensor '{}:{}' has no value", describe(graph_[user]), graph_[edge.node].def->name, edge.port));
  }
  return found;
}

Expr Translator::predicate(Edge edge, int user) {
  attribute_to(user);
  const Item test = settled(item(edge, user), user);
  if (!test.is(Kind::Tensor) || test.value->dtype() != DType::Bool || test.value->rank() != 0) {
    throw AlwaysFails(fmt::format("{}: a condition must be a bool scalar, and this one is {}",
                                  describe(graph_[edge.node]), describe(test)));
  }
  return b_.uniform(load(test.value));
}

void Translator::count_import(const FlatNode& node) {
  if (budget_.spend(node.role == Role::Loop)) return;
  throw error_at(node, "its shapes can vary in too many ways to be worked out")
      .help("nest fewer loops whose variables change shape, and fewer branches that differ in rank");
}

void Translator::run_node(int id) {
  const FlatNode& node = graph_[id];
  switch (node.role) {
    case Role::Merge:
    case Role::Argument: return;
    case Role::Token: return cells_.set({id}, {Kind::Token});
    case Role::Loop: count_import(node); return run_loop(id);
    case Role::Undecided: return cells_.set({node.target, 1}, Item::tensor(b_.scalar(integer(DType::I32, -1))));
    case Role::Feed: {
      attribute_to(id);
      const Item value = item(node.inputs[0], id);
      cells_.set({node.target, 0}, node.def->op == "RefMerge" ? value : settled(value, id));
      return cells_.set({node.target, 1}, Item::tensor(b_.scalar(integer(DType::I32, node.number))));
    }
    default: break;
  }
  std::vector<Item> inputs;
  if (node.role == Role::Decided) inputs.push_back(item({node.target, 1}, id));
  for (const Edge input : node.inputs) inputs.push_back(item(input, id));
  run_with_inputs(id, std::move(inputs));
}

void Translator::run_with_inputs(int id, std::vector<Item> inputs) {
  const FlatNode& node = graph_[id];
  count_import(node);
  attribute_to(id);
  const auto is_either = [](const Item& input) { return input.is(Kind::Either); };
  const auto either = std::find_if(inputs.begin(), inputs.end(), is_either);
  if (either != inputs.end() && node.role != Role::Forward && node.role != Role::Switch) {
    // The input has one of two forms, so import the node once for each, under the same condition.
    const auto side = [&](bool taken) {
      std::vector<Item> chosen = inputs;
      for (Item& input : chosen) {
        if (is_either(input) && input.value == either->value) input = Item(input.parts[taken]);
      }
      run_with_inputs(id, std::move(chosen));
    };
    return branch(id, b_.uniform(load(either->value)), side, [](Edge) { return true; }, true);
  }

  std::vector<Item> outputs = evaluate(id, inputs);
  for (const int port : plan_.schedule.used_ports[id]) {
    if (port >= std::ssize(outputs) || outputs[port].is(Kind::None)) {
      throw error_at(node, fmt::format("it has no output {}", port));
    }
    if (outputs[port].value && outputs[port].value->rank() > kMaxRank) {
      throw error_at(node, fmt::format("its result has more than {} axes", kMaxRank));
    }
    cells_.set({id, port}, std::move(outputs[port]));
  }
}

std::vector<Item> Translator::evaluate(int id, const std::vector<Item>& inputs) {
  const FlatNode& node = graph_[id];
  if (node.role == Role::Forward) return inputs;
  if (node.role == Role::Switch) return {inputs[0], inputs[0]};
  if (node.role == Role::Read) return {settled(inputs[0], id)};
  if (node.role == Role::Input) return {Item::tensor(feeds_[node.number])};
  if (auto squeezed = squeeze_free_axes(id, inputs)) return {std::move(*squeezed)};

  NodeContext ctx(*this, id, *node.def, inputs);
  if (node.role == Role::Truth) {
    // A scalar is true unless it is zero or "", and any other tensor if it has elements.
    Value* tensor = ctx.input(0);
    if (tensor->rank() > 0) return {Item::tensor(b_.scalar(greater(product(tensor->shape()), 0)))};
    if (tensor->dtype() == DType::String) tensor = ctx.import_as("StringLength", {tensor});
    ctx.set_output(0, b_.scalar(cast(DType::Bool, load(tensor))));
  } else if (node.role == Role::CaseBelow) {
    ctx.set_output(0, b_.scalar(in_range(ctx.input_int(0), node.number)));
  } else if (node.role == Role::Decided) {
    const Expr is_alive = greater_equal(load(ctx.input(0)), 0);
    if (node.number == 1) ctx.require(is_alive, "its value is needed, but it is in a branch that was not taken");
    ctx.set_output(0, b_.scalar(is_alive));
  } else if (const auto custom = custom_ops_.find(node.def->op); custom != custom_ops_.end()) {
    import_custom_op(ctx, custom->second);
  } else if (const OpEntry* entry = op_table().find(node.def->op)) {
    INGOT_ASSERT(entry->import);
    // In a function, "node:output" may stand for a list of tensors, but the inliner connects only the first.
    if (const auto listed = node.def->get<int64_t>("N", 0); listed > ctx.input_count()) {
      ctx.refuse(fmt::format("it takes a list of {} tensors, but has {} inputs", listed, ctx.input_count()),
                 "name each tensor of the list, as in 'node:output:1'");
    }
    ctx.run(node.def->op, node.call >= 0 && graph_.calls[node.call].follows_xla);
    refuse_unread_attributes(node, inputs, ctx.outputs());
  } else {
    refuse_unsupported_ops({&plan_}, custom_ops_);
  }
  return ctx.take_outputs();
}

Value* Translator::constant(const Node& node) {
  Value*& known = constants_[&node];
  if (!known) known = b_.constant(node.get<TensorAttr>("value").decode());
  return known;
}

int Translator::random_state(int node, const Array& initial) {
  return resources_.random_state(b_.program(), graph_[node], initial);
}

bool Translator::is_in_cell(int variable) const {
  return purpose_ == Purpose::Initialiser || resources_.variable(variable).is_temporary ||
         first_values_.contains(variable);
}

bool Translator::is_initialised(int variable) {
  return !cells_.get({variable, kVariablePort}).is(Kind::None) || resources_.has_value(variable);
}

Value* Translator::read_variable(int variable) {
  const Item& cell = cells_.get({variable, kVariablePort});
  if (cell.is(Kind::Tensor)) return cell.value;
  if (cell.is(Kind::Either)) {
    throw UserError(fmt::format("variable '{}' may be {}", resources_.variable(variable).name, describe(cell)))
        .help("assign it values of one rank");
  }
  if (!is_in_cell(variable) && resources_.variable(variable).is_state) return resources_.read_state(b_, variable);
  Value*& known = constant_variables_[variable];
  if (!known) known = b_.constant(resources_.value(variable));
  return known;
}

void Translator::write_variable(int variable, Value* tensor) {
  if (is_in_cell(variable)) return cells_.set({variable, kVariablePort}, Item::tensor(tensor));
  // An earlier import has found that the step's writes change nothing, as a sparse update of no rows does.
  if (!resources_.variable(variable).is_state && is_training_step(graph_)) return;
  resources_.write_state(b_, variable, tensor);
}

}  // namespace ingot::tf
