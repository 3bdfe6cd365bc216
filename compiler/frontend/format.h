// What a model format gives the rest of the compiler. Each has a folder here, and a row in formats.cpp.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/import.h"
#include "compiler/frontend/inspect.h"
#include "compiler/frontend/load_options.h"
#include "compiler/frontend/op_index.h"

namespace ingot {

// A model that has been read, but not yet translated.
class LoadedModel {
 public:
  virtual ~LoadedModel() = default;
  // Throws UserError.
  virtual Imported import(const ImportOptions& options) const = 0;
  // A model that does not compile is no error here: see Inspection::problem.
  virtual Inspection inspect(const ImportOptions& options) const = 0;
};

struct Format {
  // "TensorFlow"
  std::string_view name;
  // Whether a file that starts with these bytes (its first MiB) is meant to be of this format, even if it is damaged.
  // Null for TensorFlow.
  bool (*recognises)(std::string_view start);
  // Throws UserError.
  std::unique_ptr<LoadedModel> (*load)(const LoadOptions& options);
  std::vector<SupportedOp> (*supported_ops)();
};

// For a format with no checkpoints or initialisers: refuses the flags for those. `model` is "an ONNX model".
void refuse_tensorflow_flags(const ImportOptions& options, std::string_view model);

// Throws UserError if the live weights take more than `limit` bytes.
void require_weights_within(int64_t bytes, int64_t limit);

// Names those of `ops` that are not supported, and the ways round them. There must be one.
[[noreturn]] void refuse_unsupported_ops(std::vector<OpSummary> ops);

}  // namespace ingot
