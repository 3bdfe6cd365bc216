// The flags of every command. docs/command-line.md describes them in full.
#include <algorithm>

#include "compiler/api/link.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/console.h"
#include "compiler/cli/parser.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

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

void add_model_flags(CLI::App& command, ModelOptions& options) {
  Flags flags(command, "Model");
  flags.positional("MODEL", options.load.model, "The model's file or folder");
  ImportOptions& import = options.import;
  flags.value("--checkpoint", "PREFIX", options.load.checkpoint,
              "The weights: a prefix, one of its files, or a folder");
  flags.value("--signature", "KEY", import.signatures, "A SavedModel's signature; repeat for several run functions");
  flags.value("--tags", "A,B", options.load.tags, "Which graph of a SavedModel (default: serve)").split_at_commas();
  flags.each(
      "--input", "NAME[=DIMS]", [&](const std::string& text) { import.inputs.push_back(parse_input_request(text)); },
      "An input; each size is 74, ?, a name, or name<=128");
  flags.value("--output", "NAME", import.outputs, "An output: a tensor, a signature key or a collection");
  flags.value("--effect", "NODE", import.effects, "A node to run in every call, such as a train op");
  flags.pairs("--function", "NAME=NODE,...", import.functions, "A run function with these outputs and effects");
  flags.value("--init", "NODE", import.init_nodes, "A node to run before the first call");
  flags.pairs("--rename", "OLD=NEW", import.renames, "Variables named OLD... are stored as NEW...");
  flags.value("--custom-op", "OP=FUNC:RESULTS", import.custom_ops, "Binds an op to a C function of yours");
  flags.value("--config", "FILE", import.config, "Inputs and outputs from tfcompile's feed and fetch file");
  flags.toggle("--allow-outside-files", import.allow_outside_files, "Let the graph read files outside its folder");
}

void add_compile_flags(CLI::App& command, CompileOptions& options, Verbosity& verbosity) {
  add_model_flags(command, options.model);
  LibraryOptions& library = options.library;
  Flags api(command, "Library");
  api.value("-o", "DIR", options.folder, "The folder to write (required)").required();
  api.value("--name", "NAME", library.name, "The prefix of files and symbols (default: model)");
  api.value("--namespace", "A::B", library.cpp_namespace, "Of the C++ wrapper (default: the name)");
  api.pairs("--alias", "NAME=FIELD", library.aliases, "The field's name for an input or output");
  api.pairs("--state", "OUT=IN", options.states, "Feed an output back to an input, inside the instance");
  api.value("--state-init", "FILE.npz", options.initial_states, "What those inputs start from (default: zeros)");
  api.toggle("--shared", library.shared, "Also link a shared library");
  api.toggle("--weights-file", options.weights_file, "Keep the weights in a file of their own");
  api.value("--repack", "FILE", options.repack, "Write only that file, for the library that DIR has");
  api.toggle("--rust", library.rust, "Also write a Rust module");
  api.action("--no-build", [&] { library.build = false; }, "Stop at the sources");
  api.toggle("--weights-as-array", library.weights_as_array, "Weights as source text, for toolchains without .incbin");

  Flags code(command, "Code");
  code.choice("--backend", library.backend, {{"cpp", Backend::Cpp}, {"llvm", Backend::Llvm}},
              "Emit C++ and build it (default), or emit LLVM IR");
  code.value("--target", "TRIPLE", options.triple, "The platform (default: this machine's)");
  code.value("--cpu", "CPU[,CPU...]", options.cpus, "CPUs to generate code for, or native").split_at_commas();
  code.choice("--weights", options.weights,
              {{"f32", WeightFormat::F32},
               {"f16", WeightFormat::F16},
               {"int8", WeightFormat::Int8},
               {"int4", WeightFormat::Int4}},
              "How large matrices are stored (default: f32)");
  code.choice("--optimize", library.optimize_size, {{"speed", false}, {"size", true}},
              "size favours flash, and drops messages and names");
  code.value("--tune", "FEED.npz", options.tune_feed, "Time several plans on this machine, and keep the fastest");
  code.value("--tuning", "FILE.json", options.tuning_file,
             "The file that --tune writes; without --tune, build from it");
  code.toggle("--profile", options.lower.profile, "Time each kernel, for `ingot bench`");
  code.toggle("--sanitize", library.sanitize, "Build with AddressSanitizer, and fence the tensors in the scratch");

  Flags integers(command, "Quantisation");
  QuantizeOptions& quantize = options.quantize;
  integers.choice("--quantize", quantize.kind,
                  {{"dynamic", passes::Quantize::Dynamic}, {"static", passes::Quantize::Static}},
                  "Run the layers in int8; static needs --calibrate, or a model trained with FakeQuant");
  integers.toggle("--int8-io", quantize.has_int8_ports, "With static: float32 inputs and outputs become int8");
  integers.value("--calibrate", "IN.npz...", quantize.feeds, "Typical inputs, for ranges and to measure the error")
      .takes_several();
  integers.value("--keep-float", "NODE", quantize.kept_nodes, "Leave this node's layer in float");
  integers.value("--tolerance", "X", quantize.tolerance, "Give layers more bits until no output's error is larger")
      .number_up_to(1);

  Flags limits(command, "Limits");
  limits.bytes("--max-ram", options.max_ram, "Fail unless state and scratch fit; takes K, M and G");
  limits.bytes("--max-dynamic-bytes", library.max_dynamic_bytes, "A bound on memory whose size depends on data");
  limits.value("--max-iterations", "N", options.lower.max_iterations, "A loop that runs longer fails the call")
      .integer_between(1, INT64_MAX);

  Flags reports(command, "Reports");
  reports.value("--report", "FILE.html", options.report, "A page on the kernels, loops and memory plan");
  reports.value("--depfile", "FILE", options.depfile, "The files that were read, for Make and Ninja");
  reports.optional_value("--dump-ir{all}", options.dump_ir, "Print the IR after each stage, or with =STAGE after one");
  reports.toggle("-v,--verbose", verbosity.verbose, "Print each stage's name and time");
  reports.toggle("-q,--quiet", verbosity.quiet, "Print only errors");
}

void add_link_flags(CLI::App& command, RunnerOptions& options) {
  Flags flags(command, "Linking");
  flags.positional("DIR", options.folder, "A folder that `ingot compile` wrote");
  flags.command("--cc", options.cc, "The C compiler that links the library");
  flags.value("--link", "FILE", options.link, "A source, object or library with custom ops");
}

void add_runner_flags(CLI::App& command, RunnerOptions& options) {
  constexpr int kMaxThreads = 64;
  add_link_flags(command, options);
  Flags flags(command, "Execution");
  flags.value("--threads", "N", options.threads, "Threads for a call (default: 1)").integer_between(1, kMaxThreads);
  flags.value("--seed", "N", options.seed, "Mixed into the seeds of random ops");
  flags.value("--weights-file", "FILE", options.weights_file, "Other weights than the folder's, from --repack");
  flags.command("--emulator", options.emulator, "Runs that program, if it is for another machine");
}

void add_run_flags(CLI::App& command, RunOptions& options) {
  constexpr double kMaxTolerance = 1e30;
  Flags flags(command, "Calls");
  flags.value("--feed", "IN.npz", options.feeds, "The inputs of a call; repeat for more calls");
  flags.value("--save", "OUT.npz", options.saves, "Where a call's outputs go");
  flags.value("--expect", "WANT.npz", options.expects, "Compare a call's outputs with these");
  flags.value("--rtol", "X", options.rtol, "Relative tolerance of --expect (default: 1e-4)")
      .number_up_to(kMaxTolerance);
  flags.value("--atol", "X", options.atol, "Absolute tolerance of --expect (default: 1e-5)")
      .number_up_to(kMaxTolerance);
  flags.value("--signature", "KEY", options.signatures, "The function of all calls, or of each");
  flags.toggle("--keep-going", options.keep_going, "Make the later calls after one fails");
  Flags state(command, "State");
  state.value("--load-checkpoint", "PREFIX", options.load_checkpoint, "Take the variables from a checkpoint first");
  state.pairs("--rename", "OLD=NEW", options.renames, "In that checkpoint, keys OLD... are NEW...");
  state.value("--save-checkpoint", "PREFIX", options.save_checkpoint, "Write a TensorFlow checkpoint at the end");
  state.value("--save-variables", "OUT.npz", options.save_variables, "Write the numeric variables at the end");
  state.value("--load-snapshot", "FILE", options.load_snapshot, "Start from a snapshot; with no --feed, convert it");
  state.value("--save-snapshot", "FILE", options.save_snapshot, "Write all of the state at the end");
  add_runner_flags(command, options.runner);
}

void add_bench_flags(CLI::App& command, BenchOptions& options, bool& json) {
  constexpr double kMaxSeconds = 86400;
  Flags flags(command, "Calls");
  flags.value("--feed", "IN.npz", options.feed, "The inputs").required();
  flags.value("--signature", "KEY", options.signature, "The function to time");
  flags.value("--seconds", "S", options.seconds, "How long to measure (default: 1)").number_up_to(kMaxSeconds);
  flags.value("--report", "FILE.html", options.report, "A page with this feed's sizes and times; needs --profile");
  flags.toggle("--json", json, "Print one JSON object");
  add_runner_flags(command, options.runner);
}

}  // namespace

ExitStatus run_command_line(int argc, const char* const* argv) {
  Parser parser("Ingot compiles a machine-learning model into a standalone library.", kExamples);
  bool json = false;

  CompileOptions compile_options;
  Verbosity verbosity;
  CLI::App& compile = parser.add_command("compile", "Compile a model into a library", kCompileExamples);
  add_compile_flags(compile, compile_options, verbosity);
  RunOptions run_options;
  CLI::App& run = parser.add_command("run", "Call a compiled library on arrays from .npz files", kRunExamples);
  add_run_flags(run, run_options);
  BenchOptions bench_options;
  CLI::App& bench = parser.add_command("bench", "Time a compiled library");
  add_bench_flags(bench, bench_options, json);
  RunnerOptions link_options;
  std::string shared_library;
  CLI::App& link = parser.add_command("link", "Make a shared library of a compiled folder");
  add_link_flags(link, link_options);
  Flags(link, "Linking").value("-o", "FILE.so", shared_library, "The file to write (required)").required();
  ModelOptions inspect_options;
  CLI::App& inspect = parser.add_command("inspect", "Say what a model holds, and whether it compiles");
  add_model_flags(inspect, inspect_options);
  Flags(inspect, "Options").toggle("--json", json, "Print one JSON object");
  OpsFormat ops_format = OpsFormat::Text;
  CLI::App& ops = parser.add_command("ops", "List the supported ops");
  Flags ops_flags(ops, "Options");
  ops_flags.action("--json", [&] { ops_format = OpsFormat::Json; }, "Print one JSON object");
  ops_flags.action("--markdown", [&] { ops_format = OpsFormat::Markdown; }, "Print the page docs/ops.md");

  if (argc < 2) {
    print_message(parser.help());
    return kWrongUsage;
  }
  const CLI::App* command = nullptr;
  try {
    command = parser.parse(argc, argv);
    if (command == &compile) check_options(compile_options);
    if (command == &run) check_options(run_options);
  } catch (const UserError& error) {
    print_error(error.what());
    return kWrongUsage;
  }

  if (command == nullptr) return kSuccess;
  if (command == &compile) return compile_command(compile_options, verbosity);
  if (command == &run) return run_command(run_options);
  if (command == &bench) return bench_command(bench_options, json);
  if (command == &link) {
    link_shared(link_options, shared_library);
    return kSuccess;
  }
  if (command == &ops) return ops_command(ops_format);
  Command arguments;
  std::remove_copy(argv + 2, argv + argc, std::back_inserter(arguments), std::string("--json"));
  return inspect_command(inspect_options, arguments, json);
}

}  // namespace ingot
