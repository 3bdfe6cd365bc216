#include "compiler/api/compile.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/depfile.h"
#include "compiler/api/inputs.h"
#include "compiler/api/link.h"
#include "compiler/api/output_folder.h"
#include "compiler/api/ram_limit.h"
#include "compiler/api/report.h"
#include "compiler/api/tuning.h"
#include "compiler/api/variables.h"
#include "compiler/api/weights_file.h"
#include "compiler/frontend/formats.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verifier.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/lowering/detach_weights.h"
#include "compiler/passes/feed_back.h"
#include "compiler/passes/optimize.h"
#include "compiler/passes/tune/load_literals.h"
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

// Of the matrices that quantisation leaves. Beside int4 layers, those are int8.
DType storage_of(WeightFormat format) {
  return format == WeightFormat::F32 ? DType::F32 : format == WeightFormat::F16 ? DType::F16 : DType::I8;
}

QuantizeOptions quantize_options(const CompileOptions& options) {
  QuantizeOptions quantize = options.quantize;
  if (options.weights == WeightFormat::Int4) quantize.kind = passes::Quantize::Int4Weights;
  return quantize;
}

CompileOptions with_derived_options(CompileOptions options) {
  if (options.weights_file && resolve_target(options.triple, options.cpus).pointer_bytes == 8) {
    options.model.import.max_weight_bytes = kMaxWeightsFileBytes;
  }
  options.lower.optimize_size = options.library.optimize_size;
  if (!options.tune_feed.empty() && options.tuning_file.empty())
    options.tuning_file = join_path(options.folder, options.library.name + ".tuning.json");
  for (const std::string& list : sanitizers_of(options.library)) {
    options.lower.fences |= ("," + list + ",").find(",address,") != std::string::npos;
  }
  return options;
}

class Compilation {
 public:
  Compilation(const CompileOptions& options, CompileObserver& observer)
      : options_(with_derived_options(options)),
        target_(resolve_target(options.triple, options.cpus)),
        observer_(observer) {}

  CompileResult run() {
    choose_figures();
    if (!options_.repack.empty()) return repack();
    OutputFolder folder(options_.folder);
    make_module();
    const loop::Module& module = result_.module;
    if (options_.max_ram) check_ram(module, lay_out_memory(module, options_.library), *options_.max_ram);
    result_.library = build_library(folder.staging());
    std::ranges::copy(write_variable_files(folder.staging(), options_.library.name, links_, write_unchanged_, module),
                      std::back_inserter(result_.library.files));
    Manifest manifest = make_manifest(options_.library.name, module, result_.library.files);
    manifest.sanitizers = sanitizers_of(options_.library);
    manifest.code_id = options_.library.code_id;
    folder.refuse_to_share("--report", options_.report, manifest);
    folder.refuse_to_share("--tuning", options_.tuning_file, manifest);
    folder.refuse_to_share("--depfile", options_.depfile, manifest);
    for (const std::string& text : folder.commit(manifest, inputs_, [&] { write_side_files(); })) remark(text);
    return std::move(result_);
  }

 private:
  void choose_figures() {
    const bool searches = !options_.tune_feed.empty();
    // Reading first also keeps a search from replacing a file of another kind.
    if (!options_.tuning_file.empty() && (!searches || is_file(options_.tuning_file)))
      options_.figures = read_figures(options_.tuning_file);
    if (searches) options_.figures = search_figures(options_, observer_);
  }

  void make_module() {
    result_.module = lower_program(optimize_program(import_program()));
    add_variable_keys(links_, result_.module);
    if (!options_.weights_file) return;
    detached_ = detach_weights(result_.module);
    options_.library.code_id = code_id(result_.module, detached_.bytes);
  }

  CompileResult repack() {
    const Manifest library = read_manifest(options_.folder);
    if (library.code_id == 0) {
      throw UserError(fmt::format("the library in '{}' holds its own weights", options_.folder))
          .help("compile it with --weights-file first");
    }
    inputs_.add(files_to_link({options_.folder}, library));
    make_module();
    if (options_.library.code_id != library.code_id) {
      throw UserError(fmt::format("these weights need other code than the library in '{}' has", options_.folder))
          .note("code depends on the graph, the flags and Ingot's version, and on which weights are constant or equal")
          .help("give the flags that the library was compiled with; if you did, compile again without --repack");
    }
    const std::string path = real_path(options_.repack);
    make_folders(parent_folder(path));
    const TemporaryFolder staging(parent_folder(path));
    write_weights_file(staging / "new", detached_, library.code_id);
    move_file(staging / "new", path);
    result_.library.weight_bytes = detached_.bytes;
    return std::move(result_);
  }

  // Each of these stages frees what it was given, since a model's weights may be large.
  ir::Program import_program() {
    const std::vector<Feedback> feedback = read_feedback(options_);
    observer_.started("reading the model");
    const auto model = open_model(options_.model.load);
    observer_.started("importing");
    ImportOptions import = options_.model.import;
    import.favours_speed = !options_.lower.optimize_size && !target_.is_bare_metal();
    import.lacks_heap = target_.is_bare_metal();
    Imported imported = model->import(import);
    for (const std::string& text : imported.remarks) remark(text);
    add_aliases(imported);
    links_ = std::move(imported.links);
    write_unchanged_ = std::move(imported.write_unchanged);
    protect_inputs(imported);
    if (!feedback.empty()) feed_back(imported.program, feedback);
    after_stage("import", imported.program);
    ir::verify(imported.program);
    return std::move(imported.program);
  }

  ir::Program optimize_program(ir::Program program) {
    observer_.started("optimising");
    OptimizeOptions choices{.weights = storage_of(options_.weights),
                            .favours_memory = options_.lower.optimize_size || target_.is_bare_metal(),
                            .may_add_loops = options_.lower.max_iterations == 0,
                            .target = target_};
    if (quantize_options(options_).kind != passes::Quantize::None)
      choices.quantize = [&](ir::Program& p) { return quantize(p); };
    apply_figures(options_.figures, choices);
    if (options_.override_choices) options_.override_choices(choices);
    target_ = choices.target;
    optimize(program, choices, [&](std::string_view pass) {
      after_stage(pass, program);
      observer_.started(fmt::format("optimising, after {}", pass));
    });
    if (options_.weights_file) passes::load_literals(program);
    after_stage("optimize", program);
    if (!options_.dump_ir.empty() && !has_dumped_ && !is_dumped("lower") && !is_dumped("build")) {
      throw UserError(fmt::format("--dump-ir: there is no stage '{}'", options_.dump_ir)).help("--verbose lists them");
    }
    ir::verify(program);
    return program;
  }

  std::vector<std::string> quantize(ir::Program& program) {
    const QuantizeContext context{.other_weights = storage_of(options_.weights),
                                  .uses_fixed_point = target_.is_bare_metal() || target_.cpus.back().lanes() == 1};
    result_.quantization = quantize_program(program, quantize_options(options_), context,
                                            [&](std::string_view step) { observer_.started(step); });
    for (const std::string& line : describe(result_.quantization)) remark(line);
    return result_.quantization.nodes_in(Precision::Float);
  }

  loop::Module lower_program(ir::Program&& given) {
    const ir::Program program = std::move(given);
    observer_.started("generating kernels");
    std::string plans;
    LowerOptions choices = options_.lower;
    if (is_dumped("lower")) choices.on_plan = [&](std::string_view plan) { plans += plan; };
    loop::Module module = lower(program, target_, choices);
    after_stage("lower", [&] { return plans + loop::print(module); });
    return module;
  }

  Library build_library(const std::string& folder) {
    observer_.started(fmt::format("building {} functions", result_.module.functions.size()));
    Library library = write_library(result_.module, options_.library, folder);
    if (options_.weights_file) {
      const std::string file = library.files.emplace_back(Manifest{options_.library.name}.weights_file());
      write_weights_file(join_path(folder, file), detached_, options_.library.code_id);
      library.weight_bytes += detached_.bytes;
      // The report gives their size.
      result_.module.weights = std::move(detached_);
    }
    const std::string source = options_.library.name + (options_.library.backend == Backend::Cpp ? ".cpp" : ".ll");
    after_stage("build", [&] { return read_file(join_path(folder, source)); });
    return library;
  }

  void write_side_files() const {
    if (!options_.tune_feed.empty()) replace_file(options_.tuning_file, to_json(options_.figures));
    if (!options_.report.empty())
      replace_file(options_.report, render_report(result_.module, options_.library, result_.quantization));
    if (!options_.depfile.empty()) {
      write_depfile(options_.depfile, join_path(options_.folder, options_.library.name + ".h"), result_.files_read);
    }
  }

  void add_aliases(const Imported& imported) {
    auto& aliases = options_.library.aliases;
    for (const auto& alias : imported.aliases) {
      const auto same_port = [&](const auto& given) { return given.first == alias.first; };
      if (std::none_of(aliases.begin(), aliases.end(), same_port)) aliases.push_back(alias);
    }
  }

  void protect_inputs(const Imported& imported) {
    std::vector<std::string>& files = result_.files_read;
    files = imported.files;
    files.push_back(options_.initial_states);
    files.insert(files.end(), options_.quantize.feeds.begin(), options_.quantize.feeds.end());
    files.push_back(options_.tune_feed.empty() ? options_.tuning_file : options_.tune_feed);
    std::erase_if(files, std::not_fn(is_file));
    inputs_.add(files);
    inputs_.add({options_.model.load.model, options_.model.load.checkpoint});
    inputs_.refuse_to_overwrite("--repack", options_.repack);
    inputs_.refuse_to_overwrite("--report", options_.report);
    inputs_.refuse_to_overwrite("--depfile", options_.depfile);
  }

  void remark(const std::string& text) { observer_.remarked(result_.remarks.emplace_back(text)); }

  bool is_dumped(std::string_view stage) const { return options_.dump_ir == "all" || options_.dump_ir == stage; }

  void after_stage(std::string_view stage, FunctionRef<std::string()> as_text) {
    observer_.finished(stage);
    if (!is_dumped(stage)) return;
    observer_.dumped(stage, as_text());
    has_dumped_ = true;
  }

  void after_stage(std::string_view stage, const ir::Program& program) {
    after_stage(stage, [&] { return ir::print(program); });
  }

  CompileOptions options_;
  Target target_;
  CompileObserver& observer_;
  InputFiles inputs_;
  CheckpointLinks links_;
  WriteUnchanged write_unchanged_;
  loop::Weights detached_;
  CompileResult result_;
  bool has_dumped_ = false;
};

}  // namespace

void check_options(const CompileOptions& options) {
  if (options.folder.empty()) throw UserError("-o needs a folder's name");
  if (!options.initial_states.empty() && options.states.empty()) throw UserError("--state-init needs --state");
  const std::pair<const char*, std::string> side_files[] = {
      {"--report", options.report}, {"--depfile", options.depfile}, {"--tuning", options.tuning_file}};
  std::map<std::string, const char*> flags;
  for (const auto& [flag, path] : side_files) {
    if (path.empty()) continue;
    const auto [other, is_new] = flags.emplace(real_path(path), flag);
    if (!is_new) throw UserError(fmt::format("{} and {} both name '{}'", other->second, flag, path));
  }
  if (!options.tune_feed.empty() && !is_host(resolve_target(options.triple, options.cpus))) {
    throw UserError("--tune times the model on this machine, so it takes no other --target")
        .help("tune on a machine of that kind, and pass the file that it writes to --tuning");
  }
  if (options.weights == WeightFormat::Int4 && options.quantize.kind != passes::Quantize::None) {
    throw UserError("--weights int4 and --quantize each choose the layers' weights")
        .help("give one of them; beside --quantize, --weights int8 narrows the tables");
  }
  check_options(quantize_options(options));
  if (!options.repack.empty()) {
    if (!options.weights_file) throw UserError("--repack needs --weights-file");
    if (!options.tune_feed.empty()) throw UserError("--repack cannot search: give the library's figures with --tuning");
    if (!options.report.empty() || !options.depfile.empty())
      throw UserError("--repack writes no --report or --depfile");
    if (path_exists(real_path(options.repack)) && !is_file(options.repack))
      throw UserError("--repack needs a file's name");
  }
  check_options(options.library, resolve_target(options.triple, options.cpus));
}

CompileResult compile(const CompileOptions& options, CompileObserver* observer) {
  check_options(options);
  CompileObserver nobody;
  return Compilation(options, observer != nullptr ? *observer : nobody).run();
}

}  // namespace ingot
