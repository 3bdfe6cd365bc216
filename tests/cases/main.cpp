// run_cases: checks recorded cases in the interpreter, which is far quicker than compiling them, or compiled.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "compiler/support/error.h"
#include "tests/cases/compile.h"
#include "tests/cases/interpret.h"

namespace ingot::cases {
namespace {

constexpr const char* kUsage = R"(usage: run_cases [OPTION...] FOLDER...
Checks every case in or under the folders.
  --optimize    run the passes first
  --ir          print the IR
  --runs N      make only the first N calls of each case; 0 only imports
  --backend B   compile each case with that back end, in place of interpreting it
  --flag WORD   with --backend: a word for `ingot compile`, such as --cpu=native
  --timeout S   give up on a case after S seconds (default 120)
)";

struct Options {
  InterpretOptions interpret;
  std::string backend;
  Command flags;
  unsigned timeout_seconds = 120;
  std::vector<Case> cases;
};

Options parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--ir") {
      options.interpret.print_ir = true;
    } else if (argument == "--optimize") {
      options.interpret.optimize = true;
    } else if (argument == "--runs" && i + 1 < argc) {
      options.interpret.max_runs = std::strtoul(argv[++i], nullptr, 10);
    } else if (argument == "--backend" && i + 1 < argc) {
      options.backend = argv[++i];
    } else if (argument == "--flag" && i + 1 < argc) {
      options.flags.emplace_back(argv[++i]);
    } else if (argument == "--timeout" && i + 1 < argc) {
      options.timeout_seconds = std::strtoul(argv[++i], nullptr, 10);
    } else if (argument.starts_with("-")) {
      throw UserError(kUsage);
    } else {
      for (Case& test : find_cases(argv[i])) options.cases.push_back(std::move(test));
    }
  }
  if (options.cases.empty()) throw UserError(kUsage);
  return options;
}

bool passes(const Case& test, const Options& options) {
  Problems problems = options.backend.empty() ? interpret_case(test, options.interpret)
                                              : compile_case(test, INGOT_PROGRAM, options.backend, options.flags);
  for (std::string& problem : problems) {
    std::replace(problem.begin(), problem.end(), '\n', '|');
    fmt::print("FAIL {}: {}\n", test.name, problem);
  }
  std::fflush(stdout);
  return problems.empty();
}

// A crash or an endless loop then costs one case, not the rest.
bool passes_in_child(const Case& test, const Options& options) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(options.timeout_seconds);
    _exit(passes(test, options) ? 0 : 1);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) throw UserError("cannot start a process");
  if (WIFSIGNALED(status)) fmt::print("FAIL {}: {}\n", test.name, strsignal(WTERMSIG(status)));
  std::fflush(stdout);
  return status == 0;
}

int run(const Options& options) {
  // A single case stays in this process, where a debugger can follow it.
  const auto check = options.cases.size() == 1 ? passes : passes_in_child;
  size_t passed = 0;
  for (const Case& test : options.cases) passed += check(test, options);
  fmt::print("{} passed, {} failed\n", passed, options.cases.size() - passed);
  return passed == options.cases.size() ? 0 : 1;
}

}  // namespace
}  // namespace ingot::cases

int main(int argc, char** argv) {
  try {
    return ingot::cases::run(ingot::cases::parse_options(argc, argv));
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
