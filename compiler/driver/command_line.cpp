// The flags of every command. docs/command-line.md describes them in full.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "compiler/backend/backend.h"
#include "compiler/driver/commands.h"
#include "compiler/driver/console.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

using Strings = std::vector<std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;

constexpr const char* kExamples = R"(Examples:
  ingot inspect saved_model/                    what is in it, and will it compile?
  ingot compile saved_model/ -o out --name tagger
  ingot run out --feed in.npz --save out.npz
  ingot bench out --feed in.npz

`ingot COMMAND --help` lists a command's flags.
Exit status: 0 success, 1 the model, a file or a call was at fault, 2 wrong usage, 70 a bug in Ingot.)";

constexpr const char* kCompileExamples = R"(Examples:
  ingot compile saved_model/ -o out --name tagger
  ingot compile model.ckpt.meta -o out --input 'words=batch,time<=128' --output logits
  ingot compile frozen.pb -o out --backend llvm --target aarch64-linux-gnu --weights int8
  ingot compile stream/ -o out --state next_h=h --shared)";

constexpr const char* kRunExamples = R"(Examples:
  ingot run out --feed first.npz --save 1.npz --feed second.npz --save 2.npz
  ingot run out --feed in.npz --expect from_tensorflow.npz
  ingot run out_arm --feed in.npz --save out.npz --emulator qemu-aarch64)";

// Declares flags under one heading of the help. Each takes one value, so it never swallows the positional argument.
class Flags {
 public:
  Flags(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

  template <typename T>
  CLI::Option* value(const char* name, const char* shown, T& target, const char* help) {
    return finish(command_.add_option(name, target, help), shown);
  }

  CLI::Option* toggle(const char* name, bool& target, const char* help) {
    return command_.add_flag(name, target, help)->group(heading_);
  }

  // `take` gets each value that is given. A UserError from it is wrong usage.
  CLI::Option* each(const char* name, const char* shown, std::function<void(const std::string&)> take,
                    const char* help) {
    const auto take_all = [name, take = std::move(take)](const Strings& values) {
      try {
        for (const std::string& text : values) take(text);
      } catch (const UserError& error) {
        throw CLI::ValidationError(name, error.what());
      }
    };
    return finish(command_.add_option_function<Strings>(name, take_all, help), shown);
  }

  void pairs(const char* name, const char* shown, Pairs& target, const char* help) {
    const auto take = [&target, shown](const std::string& text) {
      const size_t equals = text.rfind('=');
      if (equals == std::string::npos) throw UserError(fmt::format("'{}' is not of the form {}", text, shown));
      target.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    };
    each(name, shown, take, help);
  }

  template <typename T>
  void choice(const char* name, T& target, const std::vector<std::pair<std::string, T>>& choices, const char* help) {
    Strings words;
    for (const auto& entry : choices) words.push_back(entry.first);
    const auto take = [&target, choices, words](const std::string& text) {
      const auto found = std::find(words.begin(), words.end(), text);
      if (found == words.end()) throw UserError(fmt::format("'{}' is not one of {}", text, quoted_list(words)));
      target = choices[found - words.begin()].second;
    };
    each(name, join(words, "|").c_str(), take, help);
  }

  void bytes(const char* name, std::optional<int64_t>& target, const char* help) {
    value(name, "BYTES", target, help)
        ->check(CLI::Range(int64_t{0}, int64_t{1} << 40))
        ->transform(CLI::AsSizeValue(false));
  }

  void command(const char* name, Command& target, const char* help) {
    each(name, "COMMAND", [&target](const std::string& text) { target = split_command(text); }, help);
  }

 private:
  CLI::Option* finish(CLI::Option* option, const char* shown) {
    return option->option_text(shown)->allow_extra_args(false)->group(heading_);
  }

  CLI::App& command_;
  std::string heading_;
};

void add_model_flags(CLI::App& command, ModelOptions& options) {
  command.add_option("MODEL", options.load.model, "A SavedModel, MetaGraph, GraphDef or training folder")
      ->required()
      ->option_text(" ");
  Flags flags(command, "Model");
  ImportOptions& import = options.import;
  flags.value("--checkpoint", "PREFIX", options.load.checkpoint,
              "The weights: a prefix, one of its files, or a folder");
  flags.value("--signature", "KEY", import.signatures, "A SavedModel's signature; repeat for several run functions");
  flags.value("--tags", "A,B", options.load.tags, "Which graph of a SavedModel (default: serve)")->delimiter(',');
  flags.each(
      "--input", "NAME[=DIMS]", [&](const std::string& text) { import.inputs.push_back(parse_input_request(text)); },
      "An input; each size is 74, ?, a name, or name<=128");
  flags.value("--output", "NAME", import.outputs, "An output: a tensor, a signature key or a collection");
  flags.value("--init", "NODE", import.init_nodes, "A node to run before the first call");
  flags.pairs("--rename", "OLD=NEW", import.renames, "Variables named OLD... are stored as NEW...");
  flags.value("--custom-op", "OP=FUNC:RESULTS", import.custom_ops, "Binds an op to a C function of yours");
  flags.value("--config", "FILE", import.config, "Inputs and outputs from tfcompile's feed and fetch file");
  flags.toggle("--allow-outside-files", import.allow_outside_files, "Let the graph read files outside its folder");
}

struct TargetFlags {
  std::string triple;
  Strings cpus;
};

void add_compile_flags(CLI::App& command, CompileOptions& options, TargetFlags& target) {
  add_model_flags(command, options.model);
  LibraryOptions& library = options.library;
  Flags api(command, "Library");
  api.value("-o", "DIR", options.folder, "The folder to write (required)")->required();
  api.value("--name", "NAME", library.name, "The prefix of files and symbols (default: model)");
  api.value("--namespace", "A::B", library.cpp_namespace, "Of the C++ wrapper (default: the name)");
  api.pairs("--alias", "NAME=FIELD", library.aliases, "The field's name for an input or output");
  api.pairs("--state", "OUT=IN", options.states, "Feed an output back to an input, inside the instance");
  api.value("--state-init", "FILE.npz", options.initial_states, "What those inputs start from (default: zeros)");
  api.toggle("--shared", library.shared, "Also link a shared library");
  command.add_flag_callback("--no-build", [&] { library.build = false; }, "Stop at the sources")->group("Library");
  api.toggle("--weights-as-array", library.weights_as_array, "Weights as source text, for toolchains without .incbin");

  Flags code(command, "Code");
  code.choice("--backend", library.backend, {{"cpp", Backend::Cpp}, {"llvm", Backend::Llvm}},
              "Emit C++ and build it (default), or emit LLVM IR");
  code.value("--target", "TRIPLE", target.triple, "The platform (default: this machine's)");
  code.value("--cpu", "CPU[,CPU...]", target.cpus, "CPUs to generate code for, or native")->delimiter(',');
  code.choice("--weights", options.weights, {{"f32", DType::F32}, {"f16", DType::F16}, {"int8", DType::I8}},
              "How large matrices are stored (default: f32)");
  code.choice("--optimize", library.optimize_size, {{"speed", false}, {"size", true}},
              "size favours flash, and drops messages and names");
  code.toggle("--profile", options.lower.profile, "Time each kernel, for `ingot bench`");
  code.toggle("--sanitize", library.sanitize, "Build with AddressSanitizer, and fence the tensors in the scratch");

  Flags limits(command, "Limits");
  limits.bytes("--max-ram", options.max_ram, "Fail unless state and scratch fit; takes K, M and G");
  limits.bytes("--max-dynamic-bytes", library.max_dynamic_bytes, "A bound on memory whose size depends on data");
  limits.value("--max-iterations", "N", options.lower.max_iterations, "A loop that runs longer fails the call")
      ->check(CLI::Range(int64_t{1}, INT64_MAX));

  Flags reports(command, "Reports");
  reports.value("--report", "FILE.html", options.report, "A page on the kernels, loops and memory plan");
  reports.value("--depfile", "FILE", options.depfile, "The files that were read, for Make and Ninja");
  command.add_flag("--dump-ir{all}", options.dump_ir, "Print the IR after each stage, or with =STAGE after one")
      ->group("Reports");
  reports.toggle("-v,--verbose", options.verbose, "Print each stage's name and time");
  reports.toggle("-q,--quiet", options.quiet, "Print only errors");
}

void settle(CompileOptions& options, const TargetFlags& target) {
  if (options.folder.empty()) throw UserError("-o needs a folder's name");
  if (!options.initial_states.empty() && options.states.empty()) throw UserError("--state-init needs --state");
  options.lower.optimize_size = options.library.optimize_size;
  options.target = resolve_target(target.triple, target.cpus);
  check_options(options.library, options.target);
}

void add_runner_flags(CLI::App& command, RunnerOptions& options) {
  constexpr int kMaxThreads = 64;
  command.add_option("DIR", options.folder, "A folder that `ingot compile` wrote")->required()->option_text(" ");
  Flags flags(command, "Execution");
  flags.value("--threads", "N", options.threads, "Threads for a call (default: 1)")->check(CLI::Range(1, kMaxThreads));
  flags.value("--seed", "N", options.seed, "Mixed into the seeds of random ops");
  flags.command("--cc", options.cc, "The C compiler that links the library into a program");
  flags.command("--emulator", options.emulator, "Runs that program, if it is for another machine");
  flags.value("--link", "FILE", options.link, "A source, object or library with custom ops");
}

// CLI::Range lets NaN through.
std::function<std::string(const std::string&)> number_up_to(double most) {
  return [most](const std::string& text) {
    const double number = std::strtod(text.c_str(), nullptr);
    return number >= 0 && number <= most ? "" : fmt::format("{} is not a number from 0 to {}", text, most);
  };
}

void add_run_flags(CLI::App& command, RunOptions& options) {
  constexpr double kMaxTolerance = 1e30;
  Flags flags(command, "Calls");
  flags.value("--feed", "IN.npz", options.feeds, "The inputs of a call; repeat for more calls")->required();
  flags.value("--save", "OUT.npz", options.saves, "Where a call's outputs go");
  flags.value("--expect", "WANT.npz", options.expects, "Compare a call's outputs with these");
  flags.value("--rtol", "X", options.rtol, "Relative tolerance of --expect (default: 1e-4)")
      ->check(number_up_to(kMaxTolerance));
  flags.value("--atol", "X", options.atol, "Absolute tolerance of --expect (default: 1e-5)")
      ->check(number_up_to(kMaxTolerance));
  flags.value("--signature", "KEY", options.signatures, "The function of all calls, or of each");
  flags.toggle("--keep-going", options.keep_going, "Make the later calls after one fails");
  add_runner_flags(command, options.runner);
}

void settle(RunOptions& options) {
  if (options.signatures.size() == 1) options.signatures.resize(options.feeds.size(), options.signatures[0]);
  for (const auto& [flag, count] : {std::pair{"--save", options.saves.size()},
                                    {"--expect", options.expects.size()},
                                    {"--signature", options.signatures.size()}}) {
    if (count != 0 && count != options.feeds.size()) {
      throw UserError(fmt::format("give one {} for each --feed, not {} for {}", flag, count, options.feeds.size()));
    }
  }
}

void add_bench_flags(CLI::App& command, BenchOptions& options) {
  constexpr double kMaxSeconds = 86400;
  Flags flags(command, "Calls");
  flags.value("--feed", "IN.npz", options.feed, "The inputs")->required();
  flags.value("--signature", "KEY", options.signature, "The function to time");
  flags.value("--seconds", "S", options.seconds, "How long to measure (default: 1)")->check(number_up_to(kMaxSeconds));
  flags.toggle("--json", options.json, "Print one JSON object");
  add_runner_flags(command, options.runner);
}

// What was left over comes first: a mistyped flag often causes the error that the parser saw.
ExitStatus report_wrong_usage(const CLI::App& app, std::string problem) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  Strings known;
  for (const CLI::App* child : command.get_subcommands({})) known.push_back(child->get_name());
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  if (const Strings unknown = command.remaining(); !unknown.empty()) {
    const Strings near = near_names(unknown[0].substr(0, unknown[0].find('=')), known, 1);
    problem =
        fmt::format("unexpected argument '{}'{}", unknown[0], near.empty() ? "" : "; did you mean " + near[0] + "?");
  }
  print_error(
      fmt::format("{}\n  help: see `ingot {}--help`", problem, &command == &app ? "" : command.get_name() + " "));
  return kWrongUsage;
}

}  // namespace

ExitStatus run_command_line(int argc, const char* const* argv) {
  CLI::App app("Ingot compiles a TensorFlow model into a standalone library.", "ingot");
  app.set_version_flag("--version", "ingot " INGOT_VERSION, "Print the version and exit");
  app.require_subcommand(1)->footer(kExamples)->get_formatter()->column_width(32);
  const auto add_command = [&](const char* name, const char* help, const char* examples = "") {
    return app.add_subcommand(name, help)->footer(examples)->group("Commands");
  };

  CompileOptions compile_options;
  TargetFlags target;
  CLI::App* compile = add_command("compile", "Compile a model into a library", kCompileExamples);
  add_compile_flags(*compile, compile_options, target);
  RunOptions run_options;
  CLI::App* run = add_command("run", "Call a compiled library on arrays from .npz files", kRunExamples);
  add_run_flags(*run, run_options);
  BenchOptions bench_options;
  CLI::App* bench = add_command("bench", "Time a compiled library");
  add_bench_flags(*bench, bench_options);
  InspectOptions inspect_options;
  CLI::App* inspect = add_command("inspect", "Say what a model holds, and whether it compiles");
  add_model_flags(*inspect, inspect_options.model);
  inspect->add_flag("--json", inspect_options.json, "Print one JSON object");
  OpsFormat ops_format = OpsFormat::Text;
  CLI::App* ops = add_command("ops", "List the supported TensorFlow ops");
  ops->add_flag_callback("--json", [&] { ops_format = OpsFormat::Json; }, "Print one JSON object");
  ops->add_flag_callback("--markdown", [&] { ops_format = OpsFormat::Markdown; }, "Print the page docs/ops.md");

  if (argc < 2) {
    print_message(app.help());
    return kWrongUsage;
  }
  try {
    app.parse(argc, argv);
    if (compile->parsed()) settle(compile_options, target);
    if (run->parsed()) settle(run_options);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    return report_wrong_usage(app, error.what());
  } catch (const UserError& error) {
    print_error(error.what());
    return kWrongUsage;
  }

  if (compile->parsed()) return compile_command(std::move(compile_options));
  if (run->parsed()) return run_command(run_options);
  if (bench->parsed()) return bench_command(bench_options);
  if (ops->parsed()) return ops_command(ops_format);
  std::remove_copy(argv + 2, argv + argc, std::back_inserter(inspect_options.arguments), std::string("--json"));
  return inspect_command(std::move(inspect_options));
}

}  // namespace ingot
