#include "compiler/backend/common/folder.h"

#include <fmt/core.h>

#include "compiler/support/error.h"

namespace ingot {

void Folder::run(const Command& command, std::string_view help) const {
  constexpr size_t kMostOutput = 4000;
  Command found = command;
  const auto program = find_program(command[0]);
  if (!program) throw UserError(fmt::format("cannot find the compiler '{}'", command[0])).help(help);
  // It starts in another folder. Links stay as they are, since a compiler may go by the name that it was called by.
  if (!program->starts_with('/')) found[0] = join_path(real_path("."), *program);
  const ProcessResult result = run_process(found, path);
  if (result.status == 0) return;
  throw UserError(fmt::format("'{}' failed with status {}", command[0], result.status))
      .detail("command", to_shell_text(command))
      .detail("output", result.output.substr(0, kMostOutput))
      .help(help);
}

}  // namespace ingot
