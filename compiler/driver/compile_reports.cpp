#include "compiler/driver/compile_reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/driver/console.h"
#include "compiler/driver/manifest.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/join.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

void add_ports(const char* label, const std::vector<loop::Port>& ports, Rows& rows) {
  constexpr size_t kMostShown = 12;
  for (size_t i = 0; i < std::min(ports.size(), kMostShown); ++i) {
    rows.push_back({label, fmt::format("{}: {}", ports[i].name, describe(ports[i]))});
  }
  if (ports.size() > kMostShown) rows.push_back({label, fmt::format("and {} more", ports.size() - kMostShown)});
}

std::string describe_scratch(const loop::Module& module, const MemoryLayout& memory) {
  if (memory.is_bounded) return format_bytes(memory.scratch_bytes);
  if (!memory.needs_dynamic_bound) return "depends on the inputs' sizes";
  int64_t planned = 0;
  for (const loop::Entry& entry : module.entries) planned = std::max(planned, entry.scratch_bytes.value_or(0));
  return format_bytes(planned) + ", and more that depends on the data";
}

std::string how_to_build(const CompileOptions& options) {
  const std::string& folder = options.folder;
  const std::string& name = options.library.name;
  if (options.library.build) {
    Command command = c_compiler(options.target);
    command.insert(command.end(), {"main.c", "-I", folder, join_path(folder, "lib" + name + ".a"), "-lm"});
    return to_shell_text(command);
  }
  if (options.library.backend == Backend::Llvm) return "compile again without --no-build";
  const std::string build = join_path(folder, "build");
  return to_shell_text({"cmake", "-S", folder, "-B", build}) + " && " + to_shell_text({"cmake", "--build", build});
}

// A model chooses the names of its own files, and Make would run what follows a semicolon.
std::string escape_for_make(const std::string& path) {
  if (path.find_first_of("\n\r\t;|\\") != std::string::npos) {
    throw UserError(fmt::format("a depfile cannot list the path '{}'", path))
        .help("rename it, without a semicolon, a bar, a backslash, a tab or a line end");
  }
  std::string escaped;
  for (const char letter : path) {
    if (letter == ' ' || letter == '#') escaped += '\\';
    if (letter == '$') escaped += '$';
    escaped += letter;
  }
  return escaped;
}

// Links stay as they are, so that a build sees a link which is pointed elsewhere.
std::string absolute(const std::string& path) { return join_path(real_path("."), path); }

}  // namespace

std::string summarise(const CompileOptions& options, const loop::Module& module, const Library& library) {
  std::vector<std::string> main_files;
  for (const std::string& file : library.files) {
    const std::string& name = options.library.name;
    if (file == name + ".h" || file == name + ".hpp" || file.starts_with("lib" + name + "."))
      main_files.push_back(file);
  }
  Rows rows;
  for (const loop::Entry& entry : module.entries) {
    if (module.entries.size() > 1) rows.push_back({"function", entry.name});
    add_ports("input", entry.inputs, rows);
    add_ports("output", entry.outputs, rows);
  }
  rows.push_back({"target", fmt::format("{} ({})", module.target.triple, join(cpu_names(module.target)))});
  if (library.code_bytes) rows.push_back({"code", format_bytes(*library.code_bytes)});
  rows.push_back({"weights", format_bytes(library.weight_bytes)});
  rows.push_back({"state", (library.memory.is_bounded ? "" : "at least ") + format_bytes(library.memory.state_bytes)});
  rows.push_back({"scratch", describe_scratch(module, library.memory)});
  rows.push_back({options.library.build ? "link" : "build", how_to_build(options)});
  return fmt::format("wrote {} and {} other files to '{}'\n{}", join(main_files),
                     library.files.size() - main_files.size() + 1, options.folder, format_table(rows));
}

void check_ram(const loop::Module& module, const MemoryLayout& memory, int64_t limit) {
  if (!memory.is_bounded) {
    throw UserError("--max-ram cannot be met, since the model's memory has no bound")
        .help(memory.needs_dynamic_bound ? "some sizes depend on the data: bound them with --max-dynamic-bytes"
                                         : "fix or bound every free size, as in --input 'x=1,time<=128,40'");
  }
  const int64_t total = memory.state_bytes + memory.scratch_bytes;
  if (total <= limit) return;
  std::vector<std::pair<int64_t, std::string>> buffers = {{memory.outputs.bytes, "the outputs"}};
  for (size_t i = 0; i < module.states.size(); ++i) {
    buffers.emplace_back(memory.states[i].bytes, fmt::format("the state '{}'", module.states[i].name));
  }
  for (const loop::Entry& entry : module.entries) {
    for (const loop::PlannedBuffer& buffer : entry.buffers) {
      buffers.emplace_back(buffer.bytes, fmt::format("node '{}'", buffer.node));
    }
  }
  std::sort(buffers.rbegin(), buffers.rend());
  UserError error(fmt::format("the model needs {} bytes of RAM ({} of state, {} of scratch), and --max-ram allows {}",
                              total, memory.state_bytes, memory.scratch_bytes, limit));
  constexpr size_t kMostShown = 5;
  for (size_t i = 0; i < std::min(buffers.size(), kMostShown) && buffers[i].first > 0; ++i) {
    error.note(fmt::format("{} bytes for {}", buffers[i].first, buffers[i].second));
  }
  throw error.help("give the inputs smaller sizes or bounds");
}

std::string format_depfile(const std::string& target, const std::vector<std::string>& sources) {
  std::set<std::string> paths;
  for (const std::string& source : sources) paths.insert(absolute(source));
  // To Make, a "=" in the first word of a rule or of its prerequisites is an assignment, and "!=" runs a command.
  std::string text = escape_for_make(target) + ": " + escape_for_make(real_path("/proc/self/exe"));
  for (const std::string& path : paths) text += " \\\n  " + escape_for_make(path);
  // An empty rule for each lets Make go on when one is gone, as old checkpoints are.
  for (const std::string& path : paths) {
    if (path.find('=') == std::string::npos) text += "\n" + escape_for_make(path) + ":";
  }
  return text + "\n";
}

}  // namespace ingot
