// Calls and times a compiled library, on arrays from .npz files.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/api/core_limits.h"
#include "compiler/support/array.h"
#include "compiler/support/process.h"

namespace ingot {

// How to execute a library: the options that run() and bench() share.
struct RunnerOptions {
  std::string folder;
  int threads = 1;
  uint64_t seed = 0;
  Command cc, emulator;
  // Sources, objects or libraries that define custom ops.
  std::vector<std::string> link;
  // Empty for the folder's own.
  std::string weights_file;
};

// What came up beside the results.
struct RunnerLog {
  std::vector<std::string> warnings;
  // What the library's process printed, as a custom op or a sanitizer may.
  std::string printed;
};

struct RunOptions {
  RunnerOptions runner;
  std::vector<std::string> feeds;
  // Each of these is empty, or as long as `feeds`. One signature serves all calls too.
  std::vector<std::string> saves, expects, signatures;
  double rtol = 1e-4, atol = 1e-5;
  bool keep_going = false;
  // Before the first call: a snapshot, and then a checkpoint with the renames that compiling takes.
  std::string load_snapshot, load_checkpoint;
  std::vector<std::pair<std::string, std::string>> renames;
  // After the last call, unless a failure ended the calls.
  std::string save_snapshot, save_checkpoint, save_variables;
};

// In the order that was given to compile().
using Outputs = std::vector<std::pair<std::string, Array>>;

// An output beside the array of its name in the call's `expects` file.
struct OutputCheck {
  enum class Verdict : uint8_t { Passes, Differs, NotExpected };
  std::string name;
  Verdict verdict = Verdict::Passes;
  std::string detail;
};

struct CallResult {
  // Why the call failed, or empty.
  std::string error;
  // Empty if they were saved or compared.
  Outputs outputs;
  std::vector<OutputCheck> checks;
};

struct RunResult {
  // One for each feed. Without `keep_going`, they end at the first that failed.
  std::vector<CallResult> calls;
  RunnerLog log;
};

// Throws UserError for options that no library could be run with. run() checks this too.
void check_options(const RunOptions& options);

// Makes the calls in order, on one instance. Throws UserError if it cannot make any.
RunResult run(const RunOptions& options);

struct BenchOptions {
  RunnerOptions runner;
  std::string feed;
  std::string signature;
  double seconds = 1;
  std::string report;
};

struct Timing {
  struct Kernel {
    std::string name;
    std::vector<std::string> nodes;
    // Totals over all timed calls.
    int64_t calls = 0, nanoseconds = 0, flops = 0, weight_bytes = 0, tensor_bytes = 0;
    // The most that its result took.
    int64_t result_bytes = 0;
    // With `limits`: the least time that they allow, over the time that it took.
    double share_of_limit = 0;
    bool is_bound_by_memory = false;
  };
  // The time of one call, from each batch of calls. Sorted.
  std::vector<double> microseconds;
  int64_t calls = 0;
  // Of create and the first call.
  double first_microseconds = 0;
  // The most that the instance held, and its part that depends on data.
  int64_t memory_bytes = 0, dynamic_bytes = 0;
  // Those that ran, slowest first. Empty unless the library was compiled with `profile`.
  std::vector<Kernel> kernels;
  // Measured for such a library, if it runs on one thread of this machine.
  std::optional<CoreLimits> limits;
  RunnerLog log;
};

// Throws UserError.
Timing bench(const BenchOptions& options);

}  // namespace ingot
