#include "compiler/frontend/formats.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/keras.h"
#include "compiler/frontend/onnx/format.h"
#include "compiler/frontend/tensorflow/format.h"
#include "compiler/frontend/tflite/format.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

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

std::unique_ptr<LoadedModel> open_model(const LoadOptions& options) {
  constexpr int64_t kStartBytes = 1 << 20;
  if (!is_file(options.model)) return formats().front().load(options);
  const InputFile file(options.model);
  const std::string start = file.read(0, std::min(file.size(), kStartBytes));
  if (can_export_with_keras(start)) return open_with_keras(options);
  for (const Format& format : formats().subspan(1)) {
    if (!format.recognises(start)) continue;
    if (!options.checkpoint.empty() || !options.tags.empty()) {
      throw UserError(fmt::format("{} does not apply to '{}', which is in the {} format",
                                  options.tags.empty() ? "--checkpoint" : "--tags", options.model, format.name))
          .help("leave it out");
    }
    return format.load(options);
  }
  return formats().front().load(options);
}

}  // namespace ingot
