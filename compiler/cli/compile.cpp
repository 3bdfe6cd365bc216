// `ingot compile`: shows the progress, then what was written.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/manifest.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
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

std::string how_to_build(const CompileOptions& options, const Target& target) {
  const std::string& folder = options.folder;
  const std::string& name = options.library.name;
  if (options.library.build) {
    Command command = c_compiler(target);
    command.insert(command.end(), {"main.c", "-I", folder, join_path(folder, "lib" + name + ".a"), "-lm"});
    return to_shell_text(command);
  }
  if (options.library.backend == Backend::Llvm) return "compile again without --no-build";
  const std::string build = join_path(folder, "build");
  return to_shell_text({"cmake", "-S", folder, "-B", build}) + " && " + to_shell_text({"cmake", "--build", build});
}

std::string summarise(const CompileOptions& options, const loop::Module& module, const Library& library) {
  std::vector<std::string> main_files;
  for (const std::string& file : library.files) {
    const std::string& name = options.library.name;
    if (file == name + ".h" || file == name + ".hpp" || file == name + ".weights" ||
        file.starts_with("lib" + name + "."))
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
  rows.push_back({options.library.build ? "link" : "build", how_to_build(options, module.target)});
  return fmt::format("wrote {} and {} other files to '{}'\n{}", join(main_files),
                     library.files.size() - main_files.size() + 1, options.folder, format_table(rows));
}

class Printer : public CompileObserver {
 public:
  explicit Printer(Verbosity verbosity) : is_quiet_(verbosity.quiet), progress_(verbosity.quiet, verbosity.verbose) {}

  void started(std::string_view activity) override { progress_.show(activity); }
  void finished(std::string_view stage) override { progress_.finished(stage); }
  void dumped(std::string_view stage, std::string_view text) override {
    print_result(fmt::format("# after {}\n{}", stage, text));
  }
  void remarked(std::string_view remark) override {
    if (!is_quiet_) print_message(fmt::format("note: {}\n", remark));
  }

 private:
  bool is_quiet_;
  Progress progress_;
};

}  // namespace

ExitStatus compile_command(const CompileOptions& options, Verbosity verbosity) {
  Printer printer(verbosity);
  const CompileResult result = compile(options, &printer);
  if (verbosity.quiet) return kSuccess;
  print_message(options.repack.empty() ? summarise(options, result.module, result.library)
                                       : fmt::format("wrote {} of weights to '{}'\n",
                                                     format_bytes(result.library.weight_bytes), options.repack));
  return kSuccess;
}

}  // namespace ingot
