#include "compiler/api/variables.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/json.h"
#include "compiler/api/tensor_bytes.h"
#include "compiler/backend/common/tables.h"
#include "compiler/frontend/tensorflow/load/write_checkpoint.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "runtime/snapshot_format.h"

namespace ingot {
namespace {

using rt::core::SnapshotHeader;

constexpr int kFormatVersion = 1;

std::string list_path(const std::string& name) { return name + "_variables/list.json"; }
std::string unchanged_prefix(const std::string& name) { return name + "_variables/unchanged"; }

// Keys and names are any bytes, which JSON's strings cannot hold.
Json to_json(const std::string& bytes) {
  const bool is_ascii = std::ranges::all_of(bytes, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; });
  return is_ascii ? Json(bytes) : Json(std::vector<uint8_t>(bytes.begin(), bytes.end()));
}

std::string to_bytes(const Json& json) {
  if (json.is_string()) return json;
  const auto bytes = json.get<std::vector<uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

Json to_json(const CheckpointPlace& place) { return {{"key", to_json(place.key)}, {"slice", place.slice}}; }
CheckpointPlace to_place(const Json& json) { return {to_bytes(json.at("key")), json.at("slice")}; }

// Such a variable's state holds its sizes before its elements.
bool has_own_sizes(const TrainedVariable& variable) {
  return variable.dtype == DType::String || std::ranges::count(variable.shape, -1) > 0;
}

std::string header_of(std::string_view body, uint32_t fingerprint) {
  const auto* start = reinterpret_cast<const uint8_t*>(body.data());
  const SnapshotHeader header = rt::core::header_for(start, start + body.size(), fingerprint);
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

}  // namespace

// A state has its variable's name, and the passes keep their order.
void add_variable_keys(const CheckpointLinks& links, loop::Module& module) {
  auto next = module.states.begin();
  for (const TrainedVariable& variable : links.variables) {
    const auto state = std::ranges::find(next, module.states.end(), variable.name, &loop::State::name);
    if (state == module.states.end()) continue;
    state->key = variable.key;
    next = state + 1;
  }
}

std::vector<std::string> write_variable_files(const std::string& folder, const std::string& name, CheckpointLinks links,
                                              const WriteUnchanged& write_unchanged, const loop::Module& module) {
  if (links.variables.empty()) return {};
  Json variables = Json::array(), frozen = Json::array();
  for (const TrainedVariable& variable : links.variables) {
    const auto state = std::ranges::find(module.states, variable.key, &loop::State::key);
    // The passes found that its only writes are never reached.
    if (state == module.states.end()) {
      links.obstacle = fmt::format("variable '{}' has become a constant", variable.name);
      continue;
    }
    variables.push_back({{"key", to_json(variable.key)},
                         {"name", to_json(variable.name)},
                         {"state", state - module.states.begin()},
                         {"type", static_cast<int>(variable.dtype)},
                         {"shape", variable.shape},
                         {"place", to_json(variable.place)},
                         {"is_optional", variable.is_optional}});
  }
  for (const CheckpointPlace& place : links.frozen) frozen.push_back(to_json(place));
  write_file(join_path(folder, list_path(name)), to_text({{"format_version", kFormatVersion},
                                                          {"state_count", module.states.size()},
                                                          {"state_fingerprint", fingerprint_of(module.states)},
                                                          {"variables", variables},
                                                          {"frozen", frozen},
                                                          {"obstacle", links.obstacle}}));
  write_unchanged(join_path(folder, unchanged_prefix(name)));
  std::vector<std::string> files = tf::checkpoint_files(unchanged_prefix(name));
  files.push_back(list_path(name));
  return files;
}

LibraryVariables::LibraryVariables(const std::string& folder, const std::string& name) {
  const std::string path = join_path(folder, list_path(name));
  if (!is_file(path)) {
    throw UserError(fmt::format("the library in '{}' lists no variable that it writes", folder))
        .help("compile the model with its train op, as --effect NODE or --signature KEY")
        .help("if an earlier Ingot compiled it, compile it again");
  }
  const std::string text = read_file(path);
  CheckpointLinks links;
  try {
    const Json json = Json::parse(text);
    if (json.at("format_version") != kFormatVersion) throw std::invalid_argument("it has a later format");
    state_count_ = json.at("state_count");
    fingerprint_ = json.at("state_fingerprint");
    for (const Json& item : json.at("variables")) {
      const int type = item.at("type");
      states_.push_back(item.at("state"));
      const bool is_known_type = type >= static_cast<int>(DType::Bool) && type <= static_cast<int>(DType::String);
      if (!is_known_type || states_.back() >= state_count_) throw std::invalid_argument("a number is out of range");
      variables_.push_back({to_bytes(item.at("key")), to_bytes(item.at("name")), static_cast<DType>(type),
                            item.at("shape"), to_place(item.at("place")), item.at("is_optional")});
    }
    for (const Json& item : json.at("frozen")) links.frozen.push_back(to_place(item));
    links.obstacle = json.at("obstacle");
  } catch (const std::exception& error) {
    throw UserError(fmt::format("cannot read '{}': {}", path, error.what())).help("compile the model again");
  }
  links.variables = variables_;
  checkpoints_.emplace(std::move(links), join_path(folder, unchanged_prefix(name)));
}

std::vector<std::string> LibraryVariables::split(const std::string& snapshot, const std::string& source) const {
  const std::string problem = fmt::format("{} is damaged, or is not a snapshot of this library", source);
  ByteReader reader(snapshot, problem, "take the snapshot from a library compiled from the same model and flags");
  const std::string_view header = reader.bytes(sizeof(SnapshotHeader));
  std::vector<std::string> states;
  while (states.size() < state_count_) states.push_back(reader.text());
  // A device may have saved into a larger buffer.
  const size_t body_bytes = snapshot.size() - header.size() - reader.bytes_left();
  if (header != header_of(std::string_view(snapshot).substr(header.size(), body_bytes), fingerprint_)) reader.fail();
  return states;
}

tf::VariableValues LibraryVariables::read(const std::string& snapshot, const std::string& source) const {
  const std::vector<std::string> states = split(snapshot, source);
  tf::VariableValues values;
  for (size_t n = 0; n < variables_.size(); ++n) {
    const TrainedVariable& variable = variables_[n];
    ByteReader reader(states[states_[n]], fmt::format("variable '{}' in {} is damaged", variable.key, source),
                      "save the snapshot again");
    values[variable.key] = has_own_sizes(variable) ? reader.array(variable.dtype, variable.shape.size())
                                                   : reader.elements(variable.dtype, variable.shape);
  }
  return values;
}

std::string LibraryVariables::with_values(const std::string& snapshot, const tf::VariableValues& values) const {
  std::vector<std::string> states = split(snapshot, "the library's state");
  for (size_t n = 0; n < variables_.size(); ++n) {
    const auto value = values.find(variables_[n].key);
    if (value == values.end()) continue;
    std::string& state = states[states_[n]];
    state.clear();
    (has_own_sizes(variables_[n]) ? put_array : put_elements)(value->second, state);
  }
  std::string body;
  for (const std::string& state : states) put_text(state, body);
  return header_of(body, fingerprint_) + body;
}

}  // namespace ingot
