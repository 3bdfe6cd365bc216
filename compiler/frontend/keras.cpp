#include "compiler/frontend/keras.h"

#include <fmt/core.h>

#include <cstdlib>

#include "compiler/frontend/formats.h"
#include "compiler/frontend/other_formats.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/process.h"

namespace ingot {
namespace {

constexpr const char* kPythonVariable = "INGOT_PYTHON";

class KerasModel : public LoadedModel {
 public:
  explicit KerasModel(const LoadOptions& options) : path_(options.model) {
    // -P keeps the current folder's modules out.
    const ProcessResult result =
        run_process({std::getenv(kPythonVariable), "-P", "-m", "ingot._frameworks", path_, folder_.path()});
    if (result.status != 0) {
      throw UserError(fmt::format("cannot export the Keras model '{}'", path_))
          .note(is_file(folder_ / "error") ? read_file(folder_ / "error") : result.output);
    }
    exported_ = open_model({folder_ / "model", options.checkpoint, options.tags});
  }

  Imported import(const ImportOptions& options) const override {
    Imported imported = exported_->import(options);
    std::erase_if(imported.files, [&](const std::string& file) { return file.starts_with(folder_.path() + "/"); });
    imported.files.push_back(path_);
    return imported;
  }

  Inspection inspect(const ImportOptions& options) const override {
    Inspection found = exported_->inspect(options);
    found.format = "Keras, exported as " + found.format;
    found.checkpoint.reset();
    return found;
  }

 private:
  std::string path_;
  TemporaryFolder folder_;
  std::unique_ptr<LoadedModel> exported_;
};

}  // namespace

bool can_export_with_keras(std::string_view start) {
  return std::getenv(kPythonVariable) != nullptr && is_keras_file(start);
}

std::unique_ptr<LoadedModel> open_with_keras(const LoadOptions& options) {
  return std::make_unique<KerasModel>(options);
}

}  // namespace ingot
