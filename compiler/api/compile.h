// From a model's files to a library's folder. Like all of api/, it prints nothing.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/api/model_options.h"
#include "compiler/api/quantization.h"
#include "compiler/backend/backend.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/optimize.h"

namespace ingot {

// Values that replace those of the target table, by the names in tuning.cpp.
using TunedFigures = std::map<std::string, int64_t>;

enum class WeightFormat : uint8_t { F32, F16, Int8, Int4 };

// docs/command-line.md describes each, as a flag.
struct CompileOptions {
  ModelOptions model;
  std::string folder;
  // Empty for this machine's.
  std::string triple;
  // Empty for the triple's default.
  std::vector<std::string> cpus;
  WeightFormat weights = WeightFormat::F32;
  QuantizeOptions quantize;
  // compile() sets `optimize_size` and `fences` from `library`.
  LowerOptions lower;
  LibraryOptions library;
  // An output, and the input that it feeds in the next call.
  std::vector<std::pair<std::string, std::string>> states;
  std::string initial_states;
  std::optional<int64_t> max_ram;
  std::string tune_feed;
  std::string tuning_file;
  // compile() sets these from the two above, if either is given.
  TunedFigures figures;
  // If set, it has the last word on the passes and on the figures that plans are chosen by. No flag leads to it.
  std::function<void(OptimizeOptions&)> override_choices;
  // Keeps the weights in NAME.weights, out of the library.
  bool weights_file = false;
  // If set, only the weights are written, to this file, for the library that `folder` has.
  std::string repack;
  std::string depfile;
  std::string report;
  // The stage whose result goes to CompileObserver::dumped(), or "all".
  std::string dump_ir;
};

// Hears of a compile while it runs.
class CompileObserver {
 public:
  virtual ~CompileObserver() = default;
  // What it is busy with, for people.
  virtual void started(std::string_view /*activity*/) {}
  virtual void finished(std::string_view /*stage*/) {}
  virtual void dumped(std::string_view /*stage*/, std::string_view /*text*/) {}
  // One of CompileResult::remarks, as soon as it is known.
  virtual void remarked(std::string_view /*remark*/) {}
};

struct CompileResult {
  // The target, and each function with its inputs and outputs.
  loop::Module module;
  // The files that were written, and the sizes of code, weights and memory.
  Library library;
  // What Ingot chose or did on the user's behalf.
  std::vector<std::string> remarks;
  std::vector<std::string> files_read;
  // Empty unless the options ask for it.
  QuantizationSummary quantization;
};

// Throws UserError for options that no model could be compiled with. compile() checks this too.
void check_options(const CompileOptions& options);

// Throws UserError, and then leaves the folder as it was.
CompileResult compile(const CompileOptions& options, CompileObserver* observer = nullptr);

}  // namespace ingot
