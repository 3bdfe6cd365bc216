#include "compiler/support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

// Returns 0 or the errno.
int spawn(const Command& command, const std::string& folder, int output, pid_t& child) {
  // A relative program is relative to our folder, not to the child's.
  const std::string& name = command[0];
  const std::string program = name.find('/') == std::string::npos ? name : join_path(real_path("."), name);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments[0] = const_cast<char*>(program.c_str());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  const int code = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return code;
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer;
  for (;;) {
    const ssize_t got = ::read(descriptor, buffer.data(), buffer.size());
    if (got > 0) {
      text.append(buffer.data(), got);
    } else if (got == 0 || errno != EINTR) {
      return text;
    }
  }
}

std::string quote_for_shell(const std::string& word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

ProcessResult run_process(const Command& command, const std::string& folder) {
  INGOT_ASSERT(!command.empty());
  const auto cannot_start = [&](int code) {
    return UserError(fmt::format("cannot start '{}': {}", command[0], std::strerror(code)));
  };
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start(errno);
  pid_t child = 0;
  const int code = spawn(command, folder, ends[1], child);
  ::close(ends[1]);
  ProcessResult result;
  result.output = read_to_end(ends[0]);
  ::close(ends[0]);
  if (code != 0) throw cannot_start(code);

  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw cannot_start(errno);
  }
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.status = result.signal != 0 ? 128 + result.signal : WEXITSTATUS(status);
  return result;
}

Command split_command(std::string_view text) {
  Command words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else {
      words.back() += letter == '\\' && quote != '\'' && i + 1 < text.size() ? text[++i] : letter;
    }
  }
  if (quote != 0) throw UserError(fmt::format("a quote is not closed in the command: {}", text));
  return words;
}

std::string to_shell_text(const Command& command) {
  std::string text;
  for (const std::string& word : command) text += (text.empty() ? "" : " ") + quote_for_shell(word);
  return text;
}

std::optional<std::string> find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) { return is_file(path) && ::access(path.c_str(), X_OK) == 0; };
  if (name.find('/') != std::string::npos) return is_program(name) ? std::optional(name) : std::nullopt;
  const char* variable = std::getenv("PATH");
  const std::string folders = variable != nullptr ? variable : "/usr/bin:/bin";
  for (size_t start = 0; start <= folders.size();) {
    const size_t end = std::min(folders.find(':', start), folders.size());
    const std::string path = join_path(folders.substr(start, end - start), name);
    if (is_program(path)) return path;
    start = end + 1;
  }
  return std::nullopt;
}

}  // namespace ingot
