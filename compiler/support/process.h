// Starting other programs. No shell is involved, so arguments stay as they are.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

// The program, looked up in PATH, and its arguments.
using Command = std::vector<std::string>;

struct ProcessResult {
  // 128 + the signal's number if one ended it.
  int status = 0;
  int signal = 0;
  // Standard output and standard error, as they came.
  std::string output;
};

// Waits for it. It runs in `folder`, if one is given, and reads nothing. Throws UserError if it cannot start.
ProcessResult run_process(const Command& command, const std::string& folder = {});

// Splits "cc -O2 '-I/a b'" into words, with a shell's quotes and backslashes but no expansion. Throws UserError.
Command split_command(std::string_view text);
// Quoted so that it can be pasted into a shell.
std::string to_shell_text(const Command& command);

std::optional<std::string> find_program(const std::string& name);

}  // namespace ingot
