#include "compiler/frontend/tensorflow/resources/checkpoint_links.h"

#include <fmt/core.h>

#include <set>
#include <sstream>

#include "compiler/ir/walk.h"

namespace ingot::tf {
namespace {

// A variable that the saver leaves out is saved under its name, unless another has that key.
CheckpointPlace place_of(const Variable& variable, const Restorer& restorer) {
  if (variable.saved.objection.empty()) return {variable.saved.key, variable.saved.slice};
  return {restorer.is_claimed(variable.name) ? "" : variable.name};
}

TrainedVariable describe_trained(const Variable& variable, const Restorer& restorer) {
  TrainedVariable trained{.name = variable.name,
                          .dtype = variable.value->dtype(),
                          .shape = variable.value->shape(),
                          .place = place_of(variable, restorer),
                          .is_optional = !variable.saved.objection.empty()};
  for (const int axis : variable.open_axes) trained.shape[axis] = -1;
  trained.key = trained.place.key.empty() || !trained.place.slice.empty() ? variable.name : trained.place.key;
  return trained;
}

std::string find_written_table(const ir::Program& program, const std::map<int, TrainedVariable>& variables) {
  std::string name;
  for (const ir::Function& function : program.functions) {
    ir::for_each_op(function.body, [&](const ir::Op& op) {
      if (!ir::writes_state(op)) return;
      const ir::State& state = program.states[op.number];
      if (state.grows && !variables.contains(op.number)) name = state.name;
    });
  }
  return name;
}

// A tensor that cannot be read, such as an iterator's state, did not stop the import either.
void add_readable_tensors(const Checkpoint& checkpoint, const std::set<std::string>& skipped, TensorsToSave& tensors) {
  for (const auto& [key, entry] : checkpoint.entries()) {
    if (skipped.contains(key)) continue;
    try {
      tensors[key] = {entry.type, checkpoint.read(key)};
    } catch (const UserError&) {
      continue;
    }
  }
}

}  // namespace

void link_variables(const Resources& resources, Imported& imported) {
  CheckpointLinks& links = imported.links;
  std::map<int, TrainedVariable> by_state;
  std::set<std::string> keys, trained_whole;
  std::vector<std::pair<CheckpointPlace, TensorToSave>> constants;
  for (int number = 0; number < resources.variable_count(); ++number) {
    const Variable& variable = resources.variable(number);
    if (variable.is_temporary || !variable.value) continue;
    const CheckpointPlace place = place_of(variable, resources.restorer());
    if (variable.state < 0) {
      if (variable.saved.is_computed) continue;
      constants.push_back({place, {variable.type, *variable.value}});
      if (!variable.needed_by.empty() && !place.key.empty()) links.frozen.push_back(place);
      continue;
    }
    TrainedVariable trained = describe_trained(variable, resources.restorer());
    if (variable.saved.is_computed)
      links.obstacle = fmt::format("the saver computes variable '{}' from other tensors", variable.name);
    if (keys.contains(trained.key)) links.obstacle = fmt::format("several variables have the key '{}'", trained.key);
    while (!keys.insert(trained.key).second) trained.key += "_1";
    if (place.slice.empty()) trained_whole.insert(place.key);
    by_state[variable.state] = std::move(trained);
  }
  for (const auto& entry : by_state) links.variables.push_back(entry.second);
  if (links.variables.empty()) return;
  if (const std::string table = find_written_table(imported.program, by_state); !table.empty()) {
    links.obstacle = fmt::format("it writes the table '{}'", table);
  }
  // A constant copy of a trained variable is not expected to match a later checkpoint.
  std::erase_if(links.frozen, [&](const CheckpointPlace& place) { return trained_whole.contains(place.key); });
  imported.write_unchanged = [checkpoint = resources.model().checkpoint, trained_whole,
                              constants](const std::string& prefix) {
    TensorsToSave tensors;
    if (checkpoint) add_readable_tensors(*checkpoint, trained_whole, tensors);
    for (const auto& [place, tensor] : constants) store_variable(place, tensor.type, tensor.value, tensors);
    write_checkpoint(prefix, tensors);
  };
}

void store_variable(const CheckpointPlace& place, DataType type, const Array& value, TensorsToSave& tensors) {
  if (place.slice.empty()) {
    tensors[place.key] = {type, value};
    return;
  }
  Ints shape(value.rank());
  std::istringstream sizes(place.slice);
  for (int64_t& size : shape) sizes >> size;
  const Box box = parse_box({place.key, place.slice}, shape);
  TensorToSave& whole = tensors[place.key];
  if (whole.value.shape() != shape || whole.type != type) whole = {type, Array(value.dtype(), shape)};
  if (box.shape != value.shape()) throw UserError(fmt::format("a part of '{}' has changed its shape", place.key));
  for (int64_t n = 0; n < value.size(); ++n) {
    int64_t at = 0, stride = 1, rest = n;
    for (int axis = value.rank(); axis-- > 0; stride *= shape[axis]) {
      at += (box.start[axis] + rest % box.shape[axis]) * stride;
      rest /= box.shape[axis];
    }
    whole.value.set_bits(at, value.bits_at(n));
  }
}

}  // namespace ingot::tf
