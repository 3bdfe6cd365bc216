// The error for variables without a value: all of them at once, each with the likely way out.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/tensorflow/resources/resources.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

// Looking for similar keys is slow, and this many are enough to show what went wrong.
constexpr size_t kMostExplained = 40;

bool fits(const Variable& variable, const Checkpoint::Entry& entry) {
  if (entry.type != variable.type) return false;
  if (!variable.shape || variable.saved.may_reshape) return true;
  return std::equal(variable.shape->begin(), variable.shape->end(), entry.shape.begin(), entry.shape.end(),
                    [](int64_t declared, int64_t saved) { return declared < 0 || declared == saved; });
}

// The OLD=NEW that turns one key into the other, keeping the scopes at their ends that they share.
std::string rename_between(std::string_view from, std::string_view to) {
  const auto last_scope = [](std::string_view name) {
    return name.substr(name.size() < 2 ? 0 : name.rfind('/', name.size() - 2) + 1);
  };
  while (!from.empty() && last_scope(from) == last_scope(to)) {
    to.remove_suffix(last_scope(from).size());
    from.remove_suffix(last_scope(from).size());
  }
  return fmt::format("{}={}", from, to);
}

// The flag that runs the variable's own initialiser. Empty if it has none.
std::string init_flag(const Graph& graph, const Variable& variable) {
  for (const Node& node : graph.nodes) {
    if (is_own_initialiser(node) && TensorName::parse(node.inputs[0]).node == variable.name) {
      return fmt::format("--init '{}'", node.name);
    }
  }
  return "";
}

UserError explain_without_checkpoint(const std::vector<const Variable*>& variables, const Model& model) {
  std::vector<std::string> names;
  for (const Variable* variable : variables) names.push_back(variable->name);
  UserError error(fmt::format("{} {} no value, and there is no checkpoint",
                              names.size() == 1 ? "variable" : "variables",
                              quoted_list(names) + (names.size() == 1 ? " has" : " have")));
  if (!variables[0]->needed_by.empty()) error.detail("needed by", variables[0]->needed_by);
  error.help("pass --checkpoint PREFIX");
  const std::string flag = init_flag(model.graph, *variables[0]);
  return flag.empty() ? error : error.help("or, for state that starts from its initial value, " + flag);
}

std::string state_problem(const Variable& variable, const Checkpoint& checkpoint, const Restorer& restorer) {
  const std::string key = variable.saved.key == variable.name ? "" : fmt::format(" (key '{}')", variable.saved.key);
  if (!variable.saved.objection.empty())
    return fmt::format("variable '{}' {}", variable.name, variable.saved.objection);
  const auto entry = restorer.describe(variable.saved);
  if (!entry) return fmt::format("variable '{}'{} is not in checkpoint '{}'", variable.name, key, checkpoint.path());
  return fmt::format("variable '{}'{} is {}{} in the graph, but {}{} in checkpoint '{}'", variable.name, key,
                     to_string(variable.type), variable.shape ? ingot::to_string(*variable.shape) : "",
                     to_string(entry->type), ingot::to_string(entry->shape), checkpoint.path());
}

}  // namespace

bool is_restorable(const Variable& variable, const Restorer& restorer) {
  const auto entry = restorer.describe(variable.saved);
  return entry && fits(variable, *entry);
}

UserError explain_missing_variables(const std::vector<const Variable*>& variables, const Model& model,
                                    const Restorer& restorer) {
  if (!model.checkpoint) return explain_without_checkpoint(variables, model);
  const Checkpoint& checkpoint = *model.checkpoint;
  UserError error(variables.size() == 1
                      ? state_problem(*variables[0], checkpoint, restorer)
                      : fmt::format("{} variables cannot be restored from the checkpoint", variables.size()));
  std::set<std::string> helps;
  for (size_t n = 0; n < variables.size(); ++n) {
    const Variable& variable = *variables[n];
    if (variables.size() > 1) error.detail("problem", state_problem(variable, checkpoint, restorer));
    if (n >= kMostExplained) continue;
    if (!variable.needed_by.empty()) error.detail("needed by", variable.needed_by);
    if (restorer.describe(variable.saved)) {
      helps.insert("pass the checkpoint that was saved with this graph");
      continue;
    }
    for (const std::string& saver : variable.saved.savers)
      helps.insert(fmt::format("choose a saver: --init '{}'", saver));
    if (!variable.saved.savers.empty()) continue;
    std::vector<std::string> keys, fitting;
    for (const auto& [key, entry] : checkpoint.entries()) {
      keys.push_back(key);
      if (fits(variable, entry)) fitting.push_back(key);
    }
    const std::string flag = init_flag(model.graph, variable);
    const std::string init_help = "state that is not saved can start from its initial value: " + flag;
    if (!variable.saved.objection.empty() && std::ranges::count(fitting, variable.name)) {
      helps.insert(fmt::format("to take the key of its name all the same, pass --rename '{0}={0}'", variable.name));
      if (!flag.empty()) helps.insert(init_help);
      continue;
    }
    if (const auto near = near_names(variable.saved.key, fitting); !near.empty()) {
      error.note(fmt::format("the checkpoint has '{}', of the same shape {}", near[0],
                             ingot::to_string(checkpoint.entries().at(near[0]).shape)));
      helps.insert(fmt::format("pass --rename '{}'", rename_between(variable.saved.key, near[0])));
      continue;
    }
    if (const auto near = near_names(variable.saved.key, keys); !near.empty()) {
      error.note(fmt::format("the checkpoint has {}, of another shape", quoted_list(near)));
    }
    helps.insert("pass the right --checkpoint, or --rename OLD=NEW");
    if (!flag.empty()) helps.insert(init_help);
  }
  for (const std::string& help : helps) error.help(help);
  return error;
}

}  // namespace ingot::tf
