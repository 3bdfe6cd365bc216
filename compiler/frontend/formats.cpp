#include "compiler/frontend/formats.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/keras.h"
#include "compiler/frontend/onnx/format.h"
#include "compiler/frontend/tensorflow/format.h"
#include "compiler/frontend/tflite/format.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/near_names.h"

namespace ingot {

std::span<const Format> formats() {
  // TensorFlow comes first. Its models may be folders or checkpoint prefixes, so it gets what no other recognises.
  static const std::vector<Format> table = {
      tf::format(),
      tflite::format(),
      onnx::format(),
  };
  return table;
}

namespace {

std::string start_of(const std::string& path) {
  constexpr int64_t kStartBytes = 1 << 20;
  const InputFile file(path);
  return file.read(0, std::min(file.size(), kStartBytes));
}

const Format& format_of(std::string_view start) {
  for (const Format& format : formats().subspan(1)) {
    if (format.recognises(start)) return format;
  }
  return formats().front();
}

// Only TensorFlow's models are folders, but people pass the folder that they downloaded another into.
std::unique_ptr<LoadedModel> open_folder(const LoadOptions& options) {
  try {
    return formats().front().load(options);
  } catch (UserError& error) {
    std::vector<std::string> models;
    for (const std::string& name : list_folder(options.model)) {
      const std::string path = join_path(options.model, name);
      if (is_file(path) && &format_of(start_of(path)) != &formats().front()) models.push_back(path);
    }
    if (!models.empty()) error.help("for a model of another format, pass its file: " + quoted_list(models));
    throw;
  }
}

}  // namespace

std::unique_ptr<LoadedModel> open_model(const LoadOptions& options) {
  if (is_folder(options.model)) return open_folder(options);
  const std::string start = is_file(options.model) ? start_of(options.model) : "";
  if (can_export_with_keras(start)) return open_with_keras(options);
  const Format& format = format_of(start);
  if (&format != &formats().front() && (!options.checkpoint.empty() || !options.tags.empty())) {
    throw UserError(fmt::format("{} does not apply to '{}', which is in the {} format",
                                options.tags.empty() ? "--checkpoint" : "--tags", options.model, format.name))
        .help("leave it out");
  }
  return format.load(options);
}

}  // namespace ingot
