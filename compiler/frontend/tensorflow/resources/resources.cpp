// Variables as constants or states, tables as states, and the files that a graph may read.
#include "compiler/frontend/tensorflow/resources/resources.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/serialised_state.h"
#include "compiler/support/files.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Strings, and tensors whose shape changes, are kept as bytes.
bool is_serialised(const Variable& variable) {
  return !variable.open_axes.empty() || variable.value->dtype() == DType::String;
}

bool is_inside(const std::string& folder, const std::string& path) {
  return path.starts_with(folder.ends_with('/') ? folder : folder + "/");
}

}  // namespace

Resources::Resources(const Model& model, const ImportOptions& options, const GraphIndex& index)
    : model_(model), options_(options), restorer_(model, options, index) {}

void Resources::declare(const Plan& plan) {
  for (const FlatNode& user : plan.graph.nodes) {
    if (user.role != Role::Op && user.role != Role::Read && user.role != Role::Feed) continue;
    for (const Edge input : user.inputs) {
      const FlatNode& source = plan.graph[plan.sources.of(input).node];
      if (source.role != Role::Op || !is_variable(source.def->op)) continue;
      std::string& needed_by = variables_[find_variable(source)].needed_by;
      if (needed_by.empty()) needed_by = user.def->name;
    }
  }
  for (const int node : plan.uses.written) variables_[find_variable(plan.graph[node])].is_state = true;
}

void Resources::begin_program() {
  random_states_.clear();
  has_opened_axes_ = has_tried_both_ranks_ = false;
  for (Variable& variable : variables_) {
    variable.state = -1;
    variable.was_written = false;
  }
  for (KeptTable& kept : tables_) kept.table.state = -1;
}

bool Resources::revise_assumptions(bool is_complete) {
  if (has_opened_axes_) return true;
  if (!is_complete) {
    allows_both_ranks_ = false;
    return has_tried_both_ranks_;
  }
  bool has_new_constants = false;
  for (Variable& variable : variables_) {
    if (variable.was_written) continue;
    has_new_constants |= variable.state >= 0;
    variable.is_state = false;
  }
  return has_new_constants;
}

void Resources::keep_tables(const std::vector<Array>& states) {
  for (KeptTable& kept : tables_) {
    if (kept.table.state >= 0) kept.contents = states[kept.table.state];
  }
}

int Resources::find_variable(const FlatNode& node) {
  const Node& def = *node.def;
  const std::string key = resource_key(node);
  const auto [entry, is_new] = numbers_.emplace(key, variables_.size());
  const auto shape = def.get<PartialShape>("shape", std::nullopt);
  if (!is_new) return entry->second;
  Variable& variable = variables_.emplace_back(Variable{def.name, def.get<DataType>("dtype"), shape});
  // The first Variable op could not tell a scalar from an unknown shape.
  if (def.op == "Variable" && variable.shape == Ints()) variable.shape.reset();
  variable.saved = restorer_.find_variable(key, def.name);
  variable.is_temporary = !is_variable(def.op);
  return entry->second;
}

bool Resources::has_value(int number) const {
  return variables_[number].value || is_restorable(variables_[number], restorer_);
}

const Array& Resources::value(int number) {
  Variable& wanted = variables_[number];
  if (!has_value(number)) {
    std::vector<const Variable*> missing;
    for (int other = 0; other < variable_count(); ++other) {
      const bool is_needed = other == number || !variables_[other].needed_by.empty();
      if (is_needed && !has_value(other)) missing.push_back(&variables_[other]);
    }
    throw explain_missing_variables(missing, model_, restorer_);
  }
  if (!wanted.value) wanted.value = restorer_.read(wanted.saved);
  return *wanted.value;
}

int Resources::state_of(Program& program, int number) {
  const Array& initial = value(number);
  Variable& variable = variables_[number];
  if (variable.state < 0) {
    variable.state = static_cast<int>(program.states.size());
    const bool grows = is_serialised(variable);
    program.states.push_back({variable.name, grows ? serialise(initial) : initial, grows});
  }
  return variable.state;
}

Value* Resources::read_state(Builder& b, int number) {
  const int state = state_of(b.program(), number);
  if (!b.program().states[state].grows) return b.read_state(state);
  const Variable& variable = variables_[number];
  Type type{variable.value->dtype(), to_shape(variable.value->shape())};
  for (const int axis : variable.open_axes) type.shape[axis] = {};
  return read_serialised(b, state, type);
}

void Resources::write_state(Builder& b, int number, Value* tensor) {
  const int state = state_of(b.program(), number);
  Variable& variable = variables_[number];
  INGOT_ASSERT(variable.is_state);
  variable.was_written = true;
  const Ints& initial = variable.value->shape();
  if (tensor->rank() != std::ssize(initial)) {
    throw UserError(fmt::format("node '{}' assigns shape {} to variable '{}', which starts with shape {}",
                                b.origins()[0].node, describe_shape(tensor->shape()), variable.name,
                                ingot::to_string(initial)))
        .help("give the variable an initial value of the rank that it is assigned");
  }
  const Shape shape = b.resolve(tensor->shape());
  for (int axis = 0; axis < tensor->rank(); ++axis) {
    std::vector<int>& open = variable.open_axes;
    if (shape[axis].as_int() == initial[axis] || std::find(open.begin(), open.end(), axis) != open.end()) continue;
    open.push_back(axis);
    has_opened_axes_ = true;
  }
  if (b.program().states[state].grows) {
    write_serialised(b, state, tensor);
  } else if (variable.open_axes.empty()) {
    b.write_state(state, b.reshape(tensor, to_shape(initial)));
  }
}

int Resources::open_table(Program& program, const FlatNode& node, const Array& empty) {
  const auto [entry, is_new] = numbers_.emplace(resource_key(node), tables_.size());
  if (is_new) tables_.push_back({{*node.def}, empty});
  KeptTable& kept = tables_[entry->second];
  if (kept.table.state < 0) {
    kept.table.state = static_cast<int>(program.states.size());
    program.states.push_back({kept.table.node.name, kept.contents, true});
  }
  return entry->second;
}

int Resources::random_state(Program& program, const FlatNode& node, const Array& initial) {
  const auto [entry, is_new] = random_states_.emplace(&node, program.states.size());
  if (is_new) program.states.push_back({.name = node.def->name, .initial = initial, .is_random = true});
  return entry->second;
}

std::string Resources::read_file(const std::string& name) {
  const std::string folder = real_path(model_.folder.empty() ? "." : model_.folder);
  const auto is_allowed = [&](const std::string& path) {
    return options_.allow_outside_files || is_inside(folder, path);
  };
  std::string path = real_path(join_path(folder, name));

  // Graphs often keep the path that a vocabulary had on the machine that trained them.
  const std::string last_part = name.substr(name.find_last_of("/\\") + 1);
  for (const std::string& nearby : {last_part, "assets/" + last_part}) {
    const std::string other = real_path(join_path(folder, nearby));
    if ((is_allowed(path) && is_file(path)) || !is_allowed(other) || !is_file(other)) continue;
    path = other;
    const std::string remark = fmt::format("file '{}' is taken from '{}', beside the model", name, nearby);
    if (std::find(remarks_.begin(), remarks_.end(), remark) == remarks_.end()) remarks_.push_back(remark);
  }
  if (!is_allowed(path)) {
    throw UserError(fmt::format("the graph reads '{}', which is outside the model's folder '{}'", path, folder))
        .help("copy the file beside the model, or pass --allow-outside-files if you trust the model");
  }
  std::string contents = ingot::read_file(path);
  if (std::find(files_.begin(), files_.end(), path) == files_.end()) files_.push_back(path);
  return contents;
}

}  // namespace ingot::tf
