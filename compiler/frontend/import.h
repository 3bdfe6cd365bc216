// What every importer takes and gives.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/frontend/checkpoint_links.h"
#include "compiler/frontend/limits.h"
#include "compiler/ir/program.h"

namespace ingot {

// An --input flag.
struct InputRequest {
  std::string name;
  // Empty to keep the model's own.
  std::optional<std::vector<ir::InputSize>> sizes;
};

// Parses NAME[=DIMS]. Throws UserError.
InputRequest parse_input_request(std::string_view text);

// Which part of a model to take.
struct ImportOptions {
  // One function each. With none, the default signature if there is one.
  std::vector<std::string> signatures;
  std::vector<InputRequest> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> init_nodes;
  // Nodes that run in every call, for what they write.
  std::vector<std::string> effects;
  // In place of signatures: a function's name, and its outputs and effects with commas between them.
  std::vector<std::pair<std::string, std::string>> functions;
  // A prefix of variable names, and what replaces it in checkpoint keys.
  std::vector<std::pair<std::string, std::string>> renames;
  // The values of --custom-op, as given.
  std::vector<std::string> custom_ops;
  // Whether the graph may build in files from outside the model's folder.
  bool allow_outside_files = false;
  // False leaves out the faster version of a function for equal sizes (equal_sizes.h), to keep the code small.
  bool favours_speed = true;
  // For a bare-metal target. A free size then takes the default that the file has for it, if any.
  bool lacks_heap = false;
  // tfcompile's feed and fetch file.
  std::string config;
  // Of the live constants and variables together.
  int64_t max_weight_bytes = kMaxWeightBytes;
};

struct Imported {
  // A function is named after its signature, or "main". Inputs and outputs keep the names that the user gave.
  ir::Program program;
  // What Ingot chose for the user, to be printed.
  std::vector<std::string> remarks;
  // Every file that was read, for the depfile, and so that no output overwrites one.
  std::vector<std::string> files;
  // An input or output, and the name that its field has unless --alias gives another.
  std::vector<std::pair<std::string, std::string>> aliases;
  CheckpointLinks links;
  // Writes a checkpoint of all that the library does not write. Null if `links` has no variables.
  std::function<void(const std::string& prefix)> write_unchanged;
};

}  // namespace ingot
