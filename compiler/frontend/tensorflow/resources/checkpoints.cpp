#include "compiler/frontend/tensorflow/checkpoints.h"

#include <fmt/core.h>

#include "compiler/frontend/tensorflow/load/checkpoint_formats.h"
#include "compiler/frontend/tensorflow/load/locate.h"
#include "compiler/frontend/tensorflow/resources/checkpoint_links.h"

namespace ingot::tf {

CheckpointExchange::CheckpointExchange(CheckpointLinks links, const std::string& unchanged)
    : links_(std::move(links)), unchanged_(open_v2_checkpoint(unchanged)) {}

std::vector<std::string> CheckpointExchange::open(const std::string& path,
                                                  const std::vector<std::pair<std::string, std::string>>& renames) {
  // With no graph, each key stands for itself, and the errors are those of compiling.
  const Model model{.checkpoint = opened_ = Locator().open_checkpoint(path)};
  const ImportOptions options{.renames = renames};
  const GraphIndex index(model.graph, {});
  const Restorer restorer(model, options, index);
  const auto saved_as = [&](const CheckpointPlace& place) {
    SavedVariable saved = restorer.find_variable("", place.key);
    saved.slice = place.slice;
    return saved;
  };

  std::deque<Variable> variables;
  std::vector<const Variable*> missing;
  for (const TrainedVariable& trained : links_.variables) {
    if (trained.place.key.empty()) continue;
    const Variable& variable = variables.emplace_back(
        Variable{trained.name, to_data_type(trained.dtype), trained.shape, saved_as(trained.place)});
    if (is_restorable(variable, restorer)) {
      loaded_[trained.key] = restorer.read(variable.saved);
    } else if (!trained.is_optional || restorer.describe(variable.saved)) {
      missing.push_back(&variable);
    }
  }
  if (!missing.empty()) throw explain_missing_variables(missing, model, restorer);

  for (const CheckpointPlace& place : links_.frozen) {
    const SavedVariable saved = saved_as(place);
    if (!restorer.describe(saved)) continue;
    std::optional<Box> part;
    if (!place.slice.empty()) part = parse_box(saved, opened_->entries().at(saved.key).shape);
    const Array built_in = unchanged_->read(place.key, part), found = restorer.read(saved);
    if (found.size() == built_in.size() && found.reshaped(built_in.shape()) == built_in) continue;
    throw UserError(fmt::format("checkpoint '{}' has another value for '{}', which is a constant in this library",
                                opened_->path(), saved.key))
        .help(fmt::format("compile the model again, with --checkpoint '{}'", opened_->path()));
  }

  for (const auto& [key, entry] : unchanged_->entries()) {
    const SavedVariable saved = saved_as({key});
    const auto found = restorer.describe(saved);
    if (found && found->type == entry.type && found->shape == entry.shape) opened_keys_[key] = saved.key;
  }
  return opened_->files();
}

void CheckpointExchange::require_savable() const {
  if (links_.obstacle.empty()) return;
  throw UserError("the library's state does not fit a checkpoint: " + links_.obstacle)
      .help("keep it with --save-snapshot, or take the variables with --save-variables");
}

void CheckpointExchange::save(const std::string& prefix, const VariableValues& values) const {
  require_savable();
  TensorsToSave tensors;
  for (const auto& [key, entry] : unchanged_->entries()) {
    const auto newer = opened_keys_.find(key);
    tensors[key] = {entry.type, newer != opened_keys_.end() ? opened_->read(newer->second) : unchanged_->read(key)};
  }
  for (const TrainedVariable& trained : links_.variables) {
    store_variable(trained.place, to_data_type(trained.dtype), values.at(trained.key), tensors);
  }
  write_checkpoint(prefix, tensors);
}

}  // namespace ingot::tf
