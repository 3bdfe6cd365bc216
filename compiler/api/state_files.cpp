#include "compiler/api/state_files.h"

#include <fmt/core.h>

#include <set>

#include "compiler/frontend/tensorflow/load/write_checkpoint.h"
#include "compiler/support/error.h"
#include "compiler/support/npz.h"

namespace ingot {
namespace {

// A long training must not end in finding that its result has nowhere to go.
void require_writable(std::string_view flag, const std::string& path, std::set<std::string>& taken) {
  if (is_folder(path)) throw UserError(fmt::format("{} needs the name of a file, and '{}' is a folder", flag, path));
  if (!taken.insert(real_path(path)).second)
    throw UserError(fmt::format("{} and another flag both write '{}'", flag, path));
  std::string folder = parent_folder(real_path(path));
  while (!is_folder(folder) && !is_file(folder)) folder = parent_folder(folder);
  const TemporaryFolder probe(folder);
}

}  // namespace

bool saves_state(const RunOptions& options) {
  return !options.save_snapshot.empty() || !options.save_checkpoint.empty() || !options.save_variables.empty();
}

StateFiles::StateFiles(const RunOptions& options, const Manifest& manifest, InputFiles& inputs) : options_(options) {
  if (!options.load_checkpoint.empty() || !options.save_checkpoint.empty() || !options.save_variables.empty()) {
    variables_.emplace(options.runner.folder, manifest.name);
  }
  std::set<std::string> taken;
  for (const std::string& path : options.saves) taken.insert(real_path(path));
  const auto claim = [&](std::string_view flag, const std::string& path, const InputFiles& protected_files) {
    if (path.empty()) return;
    protected_files.refuse_to_overwrite(flag, path);
    require_writable(flag, path, taken);
  };

  // A snapshot or a checkpoint may replace the one that it continues.
  InputFiles with_snapshot = inputs, with_checkpoint = inputs;
  std::vector<std::string> checkpoint_files;
  if (!options.load_snapshot.empty()) start_ = read_file(options.load_snapshot);
  if (!options.load_checkpoint.empty()) {
    checkpoint_files = variables_->checkpoints().open(options.load_checkpoint, options.renames);
  }
  for (InputFiles* files : {&inputs, &with_snapshot}) files->add({options.load_snapshot});
  for (InputFiles* files : {&inputs, &with_checkpoint}) files->add(checkpoint_files);

  claim("--save-variables", options.save_variables, inputs);
  claim("--save-snapshot", options.save_snapshot, with_checkpoint);
  if (options.save_checkpoint.empty()) return;
  variables_->checkpoints().require_savable();
  if (options.save_checkpoint.ends_with('/') || is_folder(options.save_checkpoint)) {
    throw UserError(fmt::format("--save-checkpoint needs a prefix, and '{}' is a folder", options.save_checkpoint))
        .help(fmt::format("pass '{}'", join_path(options.save_checkpoint, "model.ckpt")));
  }
  for (const std::string& path : tf::checkpoint_files(options.save_checkpoint))
    claim("--save-checkpoint", path, with_snapshot);
}

bool StateFiles::only_converts() const {
  return options_.feeds.empty() && !options_.load_snapshot.empty() && options_.load_checkpoint.empty() &&
         options_.save_snapshot.empty();
}

void StateFiles::prepare(Runner& runner) {
  if (saves_state(options_)) runner.keep_state();
  if (!options_.load_snapshot.empty()) runner.start_from(start_);
  if (options_.load_checkpoint.empty()) return;
  // Tables and random generators stay as an instance starts.
  runner.keep_state();
  runner.run(false);
  runner.start_from(variables_->with_values(runner.last_state(), variables_->checkpoints().loaded()));
}

void StateFiles::finish(const Runner& runner) {
  if (saves_state(options_)) save(runner.last_state(), "the library's state");
}

void StateFiles::save(const std::string& snapshot, const std::string& source) {
  if (!options_.save_snapshot.empty()) replace_file(options_.save_snapshot, snapshot);
  if (!variables_) return;
  tf::VariableValues values = variables_->read(snapshot, source);
  if (!options_.save_checkpoint.empty()) variables_->checkpoints().save(options_.save_checkpoint, values);
  std::erase_if(values, [](const auto& entry) { return entry.second.dtype() == DType::String; });
  if (!options_.save_variables.empty()) write_npz(options_.save_variables, values);
}

}  // namespace ingot
