// `ingot compile`: the pipeline, from a model's files to a library's folder.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/backend/backend.h"
#include "compiler/driver/commands.h"
#include "compiler/driver/compile_reports.h"
#include "compiler/driver/console.h"
#include "compiler/driver/output_folder.h"
#include "compiler/driver/report.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verifier.h"
#include "compiler/passes/feed_back.h"
#include "compiler/passes/optimize.h"
#include "compiler/support/error.h"
#include "compiler/support/near_names.h"
#include "compiler/support/npz.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

std::vector<Feedback> read_feedback(const CompileOptions& options) {
  std::vector<Feedback> pairs;
  std::vector<std::string> inputs;
  for (const auto& [output, input] : options.states) {
    pairs.push_back({output, input});
    inputs.push_back(input);
  }
  if (options.initial_states.empty()) return pairs;
  for (const auto& [name, array] : read_npz(options.initial_states)) {
    const auto input = std::find(inputs.begin(), inputs.end(), name);
    if (input == inputs.end()) {
      throw UserError(fmt::format("'{}' has the array '{}', which is no state's input", options.initial_states, name))
          .note("--state names the inputs " + quoted_list(inputs));
    }
    pairs[input - inputs.begin()].initial = array;
  }
  return pairs;
}

// A program that links the archive needs the same ones.
std::vector<std::string> sanitizers_of(const LibraryOptions& options) {
  constexpr std::string_view kFlag = "-fsanitize=";
  std::vector<std::string> sanitizers;
  if (options.sanitize) sanitizers.emplace_back(kSanitizers);
  if (options.backend != Backend::Cpp) return sanitizers;
  for (const char* variable : {"CXX", "CXXFLAGS"}) {
    for (const std::string& word : environment_words(variable)) {
      if (word.starts_with(kFlag)) sanitizers.push_back(word.substr(kFlag.size()));
    }
  }
  return sanitizers;
}

Manifest make_manifest(const LibraryOptions& options, const loop::Module& module, const Library& library) {
  Manifest manifest{.name = options.name,
                    .triple = module.target.triple,
                    .cpus = cpu_names(module.target),
                    .custom_ops = module.foreign_functions,
                    .files = library.files};
  for (const loop::Entry& entry : module.entries)
    manifest.functions.push_back({entry.name, entry.inputs, entry.outputs});
  manifest.sanitizers = sanitizers_of(options);
  return manifest;
}

class Compilation {
 public:
  explicit Compilation(const CompileOptions& options) : options_(options), progress_(options.quiet, options.verbose) {}

  void run() {
    OutputFolder folder(options_.folder);
    const loop::Module module = lower_program(optimize_program(import_program()));
    if (options_.max_ram) check_ram(module, lay_out_memory(module, options_.library), *options_.max_ram);
    const Library library = build_library(module, folder.staging());
    write_side_files(module);
    folder.commit(make_manifest(options_.library, module, library));
    say(summarise(options_, module, library));
  }

 private:
  // Each of these stages frees what it was given, since a model's weights may be large.
  ir::Program import_program() {
    const std::vector<Feedback> feedback = read_feedback(options_);
    progress_.show("reading the model");
    const auto model = open_model(options_.model.load);
    progress_.finished("load");
    progress_.show("importing");
    Imported imported = model->import(options_.model.import);
    take_notes(imported);
    if (!feedback.empty()) feed_back(imported.program, feedback);
    after_stage("import", imported.program);
    ir::verify(imported.program);
    return std::move(imported.program);
  }

  ir::Program optimize_program(ir::Program program) {
    progress_.show("optimising");
    optimize(program,
             {options_.weights, options_.lower.optimize_size || options_.target.bare_metal,
              options_.lower.max_iterations == 0},
             [&](std::string_view pass) {
               after_stage(pass, program);
               progress_.show(fmt::format("optimising, after {}", pass));
             });
    after_stage("optimize", program);
    if (!options_.dump_ir.empty() && !has_dumped_) {
      throw UserError(fmt::format("--dump-ir: there is no stage '{}'", options_.dump_ir)).help("--verbose lists them");
    }
    ir::verify(program);
    return program;
  }

  loop::Module lower_program(ir::Program&& given) {
    const ir::Program program = std::move(given);
    progress_.show("generating kernels");
    loop::Module module = lower(program, options_.target, options_.lower);
    progress_.finished("lower");
    return module;
  }

  Library build_library(const loop::Module& module, const std::string& folder) {
    progress_.show(fmt::format("building {} functions", module.functions.size()));
    Library library = write_library(module, options_.library, folder);
    progress_.finished("build");
    return library;
  }

  void write_side_files(const loop::Module& module) const {
    if (!options_.report.empty()) replace_file(options_.report, render_report(module, options_.library));
    if (!options_.depfile.empty()) {
      replace_file(options_.depfile,
                   format_depfile(join_path(options_.folder, options_.library.name + ".h"), sources_));
    }
  }

  void take_notes(const Imported& imported) {
    sources_ = imported.files;
    sources_.push_back(options_.initial_states);
    std::erase_if(sources_, std::not_fn(is_file));
    auto& aliases = options_.library.aliases;
    for (const auto& alias : imported.aliases) {
      const auto same_port = [&](const auto& given) { return given.first == alias.first; };
      if (std::none_of(aliases.begin(), aliases.end(), same_port)) aliases.push_back(alias);
    }
    for (const std::string& remark : imported.remarks) say(fmt::format("note: {}\n", remark));
  }

  void after_stage(std::string_view stage, const ir::Program& program) {
    progress_.finished(stage);
    if (options_.dump_ir != "all" && options_.dump_ir != stage) return;
    print_result(fmt::format("# after {}\n{}", stage, ir::print(program)));
    has_dumped_ = true;
  }

  void say(std::string_view text) const {
    if (!options_.quiet) print_message(text);
  }

  CompileOptions options_;
  Progress progress_;
  std::vector<std::string> sources_;
  bool has_dumped_ = false;
};

}  // namespace

ExitStatus compile_command(CompileOptions options) {
  for (const std::string& list : sanitizers_of(options.library)) {
    options.lower.fences |= ("," + list + ",").find(",address,") != std::string::npos;
  }
  Compilation(options).run();
  return kSuccess;
}

}  // namespace ingot
