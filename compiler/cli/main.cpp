// Turns every way in which a command can end into an exit status.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <new>

#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

constexpr std::string_view kBugNote =
    "  note: this is a bug in Ingot; please report it, with the command and the model\n";

void on_interrupt(int signal) {
  TemporaryFolder::remove_all_now();
  // The handler has been reset, so the shell sees the usual end.
  std::raise(signal);
}

void on_crash(int) {
  for (const std::string_view text : {std::string_view("internal error: Ingot crashed\n"), kBugNote}) {
    if (::write(STDERR_FILENO, text.data(), text.size()) < 0) break;
  }
  TemporaryFolder::remove_all_now();
  ::_exit(kInternalError);
}

// The write fails instead. Unlike SIG_IGN, a handler is not passed on to the programs that Ingot starts.
void on_failed_write(int) {}

void handle(std::initializer_list<int> signals, void (*handler)(int), unsigned flags) {
  for (const int signal : signals) {
    struct sigaction action{};
    // nohup and the sanitizers keep theirs.
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    ::sigaction(signal, &action, nullptr);
  }
}

void handle_signals() {
  static std::array<char, 1 << 17> stack_for_overflow;
  const stack_t stack{.ss_sp = stack_for_overflow.data(), .ss_size = stack_for_overflow.size()};
  ::sigaltstack(&stack, nullptr);
  handle({SIGINT, SIGTERM, SIGHUP}, on_interrupt, SA_RESETHAND);
  handle({SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}, on_crash, SA_RESETHAND | SA_ONSTACK);
  handle({SIGPIPE, SIGXFSZ}, on_failed_write, SA_RESTART);
}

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
