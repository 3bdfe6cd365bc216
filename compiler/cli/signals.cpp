#include "compiler/cli/signals.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <ctime>

#include "compiler/cli/commands.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

// Returns whether there were any. A server, such as a compile cache's, has left the process group, and is spared.
bool signal_children(int signal) {
  while (::waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  std::array<char, 4096> list;
  const int file = ::open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
  const char* end = list.data() + std::max<ssize_t>(::read(file, list.data(), list.size()), 0);
  ::close(file);
  bool has_any = false;
  for (const char* at = list.data(); at < end; ++at) {
    pid_t child = 0;
    at = std::from_chars(at, end, child).ptr;
    if (child > 0 && ::getpgid(child) == ::getpgrp()) has_any |= ::kill(child, signal) == 0;
  }
  return has_any;
}

// Children get half a second to remove their own temporary files. It makes only calls that are safe in a handler.
void clean_up() {
  constexpr int kPoliteRounds = 50, kMostRounds = 200;
  constexpr timespec kPause{.tv_nsec = 10'000'000};
  for (int round = 0; round < kMostRounds && signal_children(round < kPoliteRounds ? SIGTERM : SIGKILL); ++round) {
    ::nanosleep(&kPause, nullptr);
  }
  TemporaryFolder::remove_all_now();
}

void on_interrupt(int signal) {
  clean_up();
  // The shell then sees the usual end.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_crash(int) {
  for (const std::string_view text : {std::string_view("internal error: Ingot crashed\n"), kBugNote}) {
    if (::write(STDERR_FILENO, text.data(), text.size()) < 0) break;
  }
  clean_up();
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
    // A second interrupt must not cut the cleaning short.
    sigfillset(&action.sa_mask);
    action.sa_flags = static_cast<int>(flags);
    ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void handle_signals() {
  // When a compiler's driver dies, the programs that it started become children of this process.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  static std::array<char, 1 << 17> stack_for_overflow;
  const stack_t stack{.ss_sp = stack_for_overflow.data(), .ss_size = stack_for_overflow.size()};
  ::sigaltstack(&stack, nullptr);
  handle({SIGINT, SIGTERM, SIGHUP, SIGQUIT}, on_interrupt, 0);
  handle({SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}, on_crash, SA_RESETHAND | SA_ONSTACK);
  handle({SIGPIPE, SIGXFSZ}, on_failed_write, SA_RESTART);
}

}  // namespace ingot
