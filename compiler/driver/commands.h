// The commands of `ingot`, each with its options. They return the exit status, or throw a UserError.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/backend/common/options.h"
#include "compiler/frontend/formats.h"
#include "compiler/lowering/lower.h"
#include "compiler/support/process.h"

namespace ingot {

enum ExitStatus : uint8_t { kSuccess = 0, kFailure = 1, kWrongUsage = 2, kInternalError = 70 };

// What to read and which part of it to take: the flags that `compile` and `inspect` share.
struct ModelOptions {
  LoadOptions load;
  ImportOptions import;
};

struct CompileOptions {
  ModelOptions model;
  std::string folder;
  Target target;
  DType weights = DType::F32;
  LowerOptions lower;
  LibraryOptions library;
  // An output, and the input that it feeds in the next call.
  std::vector<std::pair<std::string, std::string>> states;
  std::string initial_states;
  std::optional<int64_t> max_ram;
  std::string depfile;
  std::string report;
  // A stage's name, "all", or empty for none.
  std::string dump_ir;
  bool quiet = false;
  bool verbose = false;
};
ExitStatus compile_command(CompileOptions options);

struct InspectOptions {
  ModelOptions model;
  // The model and its flags as they were given, for the command to paste.
  Command arguments;
  bool json = false;
};
ExitStatus inspect_command(InspectOptions options);

// How to execute a compiled library: the flags that `run` and `bench` share.
struct RunnerOptions {
  std::string folder;
  int threads = 1;
  uint64_t seed = 0;
  Command cc, emulator;
  // Sources, objects or libraries that define custom ops.
  std::vector<std::string> link;
};

struct RunOptions {
  RunnerOptions runner;
  std::vector<std::string> feeds;
  // Each of these is empty, or as long as `feeds`.
  std::vector<std::string> saves, expects, signatures;
  double rtol = 1e-4, atol = 1e-5;
  bool keep_going = false;
};
ExitStatus run_command(const RunOptions& options);

struct BenchOptions {
  RunnerOptions runner;
  std::string feed;
  std::string signature;
  double seconds = 1;
  bool json = false;
};
ExitStatus bench_command(const BenchOptions& options);

enum class OpsFormat : uint8_t { Text, Json, Markdown };
ExitStatus ops_command(OpsFormat format);

// Parses the arguments and runs the command that they name.
ExitStatus run_command_line(int argc, const char* const* argv);

}  // namespace ingot
