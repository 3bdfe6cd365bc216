// Turns every way in which a command can end into an exit status.
#include <fmt/core.h>

#include <cstdio>
#include <new>

#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/cli/signals.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

ExitStatus run_guarded(int argc, char** argv) {
  try {
    const ExitStatus status = run_command_line(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw UserError("cannot write to standard output");
    return status;
  } catch (const UserError& error) {
    print_error(error.what());
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_message(fmt::format("internal error: {}\n{}", error.what(), kBugNote));
    return kInternalError;
  }
  return kFailure;
}

}  // namespace
}  // namespace ingot

int main(int argc, char** argv) {
  ingot::handle_signals();
  return ingot::run_guarded(argc, argv);
}
