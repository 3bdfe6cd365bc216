#include "compiler/api/trial_build.h"

#include <fmt/core.h>

#include "compiler/api/manifest.h"
#include "compiler/backend/backend.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/optimize.h"
#include "compiler/support/error.h"

namespace ingot {

TrialBuild::TrialBuild(ir::Program program, DType weights, const std::vector<std::string>& float_nodes) {
  const Target target = resolve_target("", {"native"});
  const auto spare = [&](ir::Program&) { return float_nodes; };
  optimize(program, {.weights = weights, .target = target, .quantize = spare}, [](std::string_view) {});
  const loop::Module module = lower(program, target, {});
  if (!module.foreign_functions.empty()) {
    throw UserError("--calibrate runs the model while compiling, and its custom ops cannot run then")
        .help("use --quantize dynamic without --calibrate, or cut the graph around them with --input and --output");
  }
  LibraryOptions options;
  options.backend = Backend::Llvm;
  Manifest manifest{.name = options.name, .triple = target.triple, .cpus = cpu_names(target)};
  make_folders(folder_);
  manifest.files = write_library(module, options, folder_).files;
  for (const loop::Entry& entry : module.entries)
    manifest.functions.push_back({entry.name, entry.inputs, entry.outputs});
  write_file(join_path(folder_, kManifestName), to_json(manifest));
}

std::vector<Outputs> TrialBuild::call(const std::vector<std::string>& feeds) const {
  std::vector<Outputs> results;
  for (CallResult& call : run({.runner = {.folder = folder_}, .feeds = feeds}).calls) {
    if (!call.error.empty())
      throw UserError(fmt::format("the call with '{}' failed: {}", feeds[results.size()], call.error));
    results.push_back(std::move(call.outputs));
  }
  return results;
}

}  // namespace ingot
