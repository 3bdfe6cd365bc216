// The commands of `ingot`. Each calls api/ and prints the result. They return the exit status, or throw a UserError.
#pragma once

#include "compiler/api/compile.h"
#include "compiler/api/run.h"

namespace ingot {

enum ExitStatus : uint8_t { kSuccess = 0, kFailure = 1, kWrongUsage = 2, kInternalError = 70 };

struct Verbosity {
  bool quiet = false;
  bool verbose = false;
};
ExitStatus compile_command(const CompileOptions& options, Verbosity verbosity);

// `arguments` are the model and its flags as they were given, for the command to paste.
ExitStatus inspect_command(const ModelOptions& options, const Command& arguments, bool json);

ExitStatus run_command(const RunOptions& options);
ExitStatus bench_command(const BenchOptions& options, bool json);
void print_log(const RunnerLog& log);

enum class OpsFormat : uint8_t { Text, Json, Markdown };
ExitStatus ops_command(OpsFormat format);

// Parses the arguments and runs the command that they name.
ExitStatus run_command_line(int argc, const char* const* argv);

}  // namespace ingot
