#include "compiler/frontend/tensorflow/load/locate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "compiler/frontend/other_formats.h"
#include "compiler/frontend/tensorflow/load/checkpoint_formats.h"
#include "compiler/frontend/tensorflow/load/sorted_table.h"
#include "compiler/frontend/tensorflow/load/text_proto.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/near_names.h"
#include "proto/checkpoint.pb.h"

namespace ingot::tf {
namespace {

constexpr const char* kStateFileName = "checkpoint";

// In `pattern`, '#' stands for a digit, or for the '?' that a `checkpoint` file has in its place.
bool remove_suffix(std::string& text, std::string_view pattern) {
  const auto matches = [](char wanted, unsigned char got) {
    return wanted == '#' ? std::isdigit(got) != 0 || got == '?' : wanted == got;
  };
  if (text.size() <= pattern.size() || !std::equal(pattern.rbegin(), pattern.rend(), text.rbegin(), matches)) {
    return false;
  }
  text.resize(text.size() - pattern.size());
  return true;
}

// The prefix that a checkpoint's file is named after.
std::string prefix_of(std::string path) {
  for (const char* suffix : {".index", ".data-#####-of-#####", "-#####-of-#####", ".meta", ".meta.pbtxt"}) {
    if (remove_suffix(path, suffix)) break;
  }
  return path;
}

std::vector<std::string> names_beside(const std::string& path) {
  return is_folder(parent_folder(path)) ? list_folder(parent_folder(path)) : std::vector<std::string>();
}

std::vector<std::string> v1_shards(const std::string& prefix) {
  if (is_table_file(prefix)) return {prefix};
  std::vector<std::string> shards;
  for (const std::string& name : names_beside(prefix)) {
    std::string stem = name;
    if (remove_suffix(stem, "-#####-of-#####") && stem == file_name(prefix)) {
      shards.push_back(prefix + name.substr(stem.size()));
    }
  }
  return shards;
}

bool is_prefix(const std::string& prefix) { return is_file(prefix + ".index") || !v1_shards(prefix).empty(); }

std::shared_ptr<const Checkpoint> open_prefix(const std::string& prefix) {
  return is_file(prefix + ".index") ? open_v2_checkpoint(prefix) : open_v1_checkpoint(prefix, v1_shards(prefix));
}

std::vector<std::string> prefixes_in(const std::string& folder) {
  std::set<std::string> prefixes;
  for (const std::string& name : is_folder(folder) ? list_folder(folder) : std::vector<std::string>()) {
    if (is_table_file(join_path(folder, name))) prefixes.insert(join_path(folder, prefix_of(name)));
  }
  return {prefixes.begin(), prefixes.end()};
}

UserError with_prefixes_in(const std::string& folder, UserError error) {
  const std::vector<std::string> prefixes = prefixes_in(folder);
  if (!prefixes.empty()) error.help("pass --checkpoint with one of " + quoted_list(prefixes));
  return error;
}

std::string start_of(const std::string& path) {
  const InputFile file(path);
  return file.read(0, std::min<int64_t>(file.size(), 4096));
}

bool is_state_file(const std::string& path) {
  if (!is_file(path)) return false;
  std::string start = start_of(path);
  return decode_if_text(start) && first_field_name(start).find("model_checkpoint_path") != std::string::npos;
}

// The path may be from another machine, so try it inside the folder, dropping one leading folder after another.
std::string resolve_recorded_path(const std::string& folder, std::string recorded) {
  std::replace(recorded.begin(), recorded.end(), '\\', '/');
  for (size_t start = 0;; ++start) {
    const std::string tail = recorded.substr(start);
    const bool stays_inside = !tail.starts_with('/') && !tail.starts_with("../") && tail.find("/../") == tail.npos;
    const std::string prefix = join_path(folder, tail);
    if (stays_inside && is_prefix(prefix)) return prefix;
    if (stays_inside && is_prefix(prefix_of(prefix))) return prefix_of(prefix);
    start = recorded.find('/', start);
    if (start == std::string::npos) return "";
  }
}

std::string first_file(std::initializer_list<std::string> paths) {
  const auto found = std::find_if(paths.begin(), paths.end(), is_file);
  return found == paths.end() ? "" : *found;
}

std::string saved_model_file(const std::string& folder) {
  return first_file({join_path(folder, "saved_model.pb"), join_path(folder, "saved_model.pbtxt")});
}

std::string graph_of_prefix(const std::string& prefix) {
  return first_file({prefix + ".meta", prefix + ".meta.pbtxt", join_path(parent_folder(prefix), "graph.pbtxt")});
}

void refuse_missing_index(const std::string& prefix) {
  for (const std::string& name : names_beside(prefix)) {
    if (!name.starts_with(file_name(prefix) + ".data-")) continue;
    throw UserError(fmt::format("checkpoint '{0}' lacks its index, '{0}.index'", prefix))
        .help("copy it along with the data files, which cannot be read without it");
  }
}

// "run-100" gives "run".
std::string without_step(const std::string& prefix) {
  const size_t dash = prefix.find_last_not_of("0123456789");
  return dash != std::string::npos && prefix[dash] == '-' && dash + 1 < prefix.size() ? prefix.substr(0, dash) : prefix;
}

// The prefix of the checkpoint that would be named after this graph file.
std::string stem_of_graph(std::string path) {
  for (const char* suffix : {".meta.pbtxt", ".meta", ".pbtxt", ".pb"}) {
    if (remove_suffix(path, suffix)) break;
  }
  return path;
}

// Whether the names say that the graph was saved with another checkpoint than `prefix`.
bool belongs_to_another(const std::string& graph_file, const std::string& prefix) {
  const std::string own = file_name(stem_of_graph(graph_file)), other = file_name(prefix);
  if (own == other) return false;
  const bool has_step = without_step(own) != own, is_meta_graph = prefix_of(graph_file) != graph_file;
  if (!is_meta_graph) return has_step && without_step(own) == without_step(other);
  return has_step || (is_file(prefix + ".meta") && own != without_step(other));
}

[[noreturn]] void refuse_weights_only(const std::string& prefix) {
  UserError error(fmt::format("'{}' is a checkpoint, which holds weights but no graph", prefix));
  const std::string above = parent_folder(real_path(parent_folder(prefix)));
  if (!saved_model_file(above).empty()) throw error.help(fmt::format("pass the SavedModel's folder, '{}'", above));
  throw error.help("pass the graph's file (.meta, .pb or .pbtxt) as the model, and this as --checkpoint")
      .help("TensorFlow 2 writes no graph beside a checkpoint: restore it in Python, and export a SavedModel");
}

}  // namespace

std::string Locator::read_latest_prefix(const std::string& state_file) {
  proto::CheckpointState state;
  read_text_file(state_file, state);
  if (std::find(files_read_.begin(), files_read_.end(), state_file) == files_read_.end()) {
    files_read_.push_back(state_file);
  }
  const std::string folder = parent_folder(state_file);
  const std::string& recorded = state.model_checkpoint_path();
  constexpr size_t kMaxPathBytes = 4096;
  std::string prefix = recorded.size() < kMaxPathBytes ? resolve_recorded_path(folder, recorded) : "";
  if (!prefix.empty()) return prefix;
  throw with_prefixes_in(folder, UserError(fmt::format("'{}' names the checkpoint '{}', which is not in that folder",
                                                       state_file, recorded)));
}

// Empty if the folder has no checkpoint.
std::string Locator::prefix_in_folder(const std::string& folder) {
  if (is_file(join_path(folder, kStateFileName))) return read_latest_prefix(join_path(folder, kStateFileName));
  std::string variables = join_path(folder, "variables/variables");
  if (is_prefix(variables)) return variables;
  const std::vector<std::string> prefixes = prefixes_in(folder);
  if (prefixes.size() <= 1) return prefixes.empty() ? "" : prefixes[0];
  throw with_prefixes_in(
      folder,
      UserError(fmt::format("'{}' has several checkpoints, and no 'checkpoint' file to name the latest", folder)));
}

std::shared_ptr<const Checkpoint> Locator::open_checkpoint(const std::string& path) {
  if (is_file(path + ".index")) return open_prefix(path);
  if (is_folder(path)) {
    const std::string prefix = prefix_in_folder(path);
    if (prefix.empty()) throw UserError(fmt::format("there is no checkpoint in the folder '{}'", path));
    return open_prefix(prefix);
  }
  const std::string prefix = prefix_of(path);
  if (is_prefix(prefix)) return open_prefix(prefix);
  if (is_state_file(path)) return open_prefix(read_latest_prefix(path));
  refuse_missing_index(prefix);
  // The reader says what is wrong with the file.
  if (is_file(path)) return open_v1_checkpoint(path, {path});
  throw with_prefixes_in(parent_folder(path), UserError(fmt::format("checkpoint '{}' does not exist", path)));
}

std::shared_ptr<const Checkpoint> Locator::checkpoint_of(const std::string& path, const std::string& graph_file) {
  if (is_folder(path) && prefix_in_folder(path).empty()) return nullptr;
  if (path != graph_file) return open_checkpoint(path);
  const std::string own = stem_of_graph(graph_file), folder = parent_folder(graph_file);
  const bool is_named_after_it = prefix_of(graph_file) != graph_file || without_step(own) != own;
  if (is_named_after_it && is_prefix(own)) return open_prefix(own);
  if (is_named_after_it) refuse_missing_index(own);

  const std::string state_file = join_path(folder, kStateFileName), name = file_name(graph_file);
  // "model.meta.pbtxt" finds "model.ckpt".
  const std::string conventional = join_path(folder, name.substr(0, name.find('.')) + ".ckpt");
  const std::string other = is_state_file(state_file) ? read_latest_prefix(state_file) : conventional;
  if (!is_prefix(other)) return nullptr;
  if (!belongs_to_another(graph_file, other)) return open_prefix(other);
  throw with_prefixes_in(folder, UserError(fmt::format("checkpoint '{}' does not exist", own))
                                     .note(fmt::format("the graph '{}' is named after it", graph_file)));
}

std::string Locator::graph_in_folder(const std::string& folder, const Checkpoint* checkpoint) {
  if (std::string file = saved_model_file(folder); !file.empty()) return file;
  const std::string prefix =
      checkpoint != nullptr ? join_path(folder, file_name(checkpoint->path())) : prefix_in_folder(folder);
  if (std::string file = prefix.empty() ? "" : graph_of_prefix(prefix); !file.empty()) return file;

  std::vector<std::string> graphs, saved_models;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (name.ends_with(".meta") || name.ends_with(".pb") || name.ends_with(".pbtxt")) graphs.push_back(path);
    if (!saved_model_file(path).empty()) saved_models.push_back(path);
  }
  if (graphs.size() == 1) return graphs[0];
  graphs.insert(graphs.end(), saved_models.begin(), saved_models.end());
  if (!graphs.empty()) {
    throw UserError(fmt::format("the folder '{}' is not one model", folder)).help("pass one of " + quoted_list(graphs));
  }
  if (checkpoint == nullptr && !prefix.empty()) refuse_weights_only(prefix);
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (is_file(path)) refuse_other_format(path, start_of(path));
  }
  throw UserError(fmt::format("there is no model in the folder '{}'", folder))
      .note("a SavedModel has saved_model.pb, and a training folder has a .meta file or graph.pbtxt");
}

std::string Locator::graph_file(const std::string& path, const Checkpoint* checkpoint) {
  if (is_folder(path)) return graph_in_folder(path, checkpoint);
  if (is_state_file(path)) return graph_in_folder(parent_folder(path), checkpoint);
  const bool is_data_shard = prefix_of(path) != path && path.substr(prefix_of(path).size()).starts_with(".data-");
  if (is_file(path) && !is_table_file(path) && !is_data_shard) return path;
  const std::string prefix = is_file(path) ? prefix_of(path) : path;
  if (is_prefix(prefix) || is_file(path)) {
    std::string file = graph_of_prefix(prefix);
    if (file.empty()) refuse_weights_only(prefix);
    return file;
  }
  UserError error(fmt::format("the model '{}' does not exist, or is not a file or a folder", path));
  const std::vector<std::string> near = near_names(file_name(path), names_beside(path));
  if (!near.empty()) error.note("its folder has " + quoted_list(near));
  throw UserError(error);
}

}  // namespace ingot::tf
