#include "compiler/driver/config.h"

#include <algorithm>

#include "compiler/frontend/tensorflow/load/tfcompile_config.h"

namespace ingot {

std::vector<std::pair<std::string, std::string>> apply_config(ModelOptions& options) {
  if (options.config.empty()) return {};
  const tf::TfcompileConfig config = tf::read_tfcompile_config(options.config);
  std::vector<std::pair<std::string, std::string>> aliases;
  auto& inputs = options.import.inputs;
  for (const auto& feed : config.feeds) {
    if (!feed.name.empty()) aliases.emplace_back(feed.tensor, feed.name);
    if (std::any_of(inputs.begin(), inputs.end(), [&](const auto& input) { return input.name == feed.tensor; }))
      continue;
    inputs.push_back({feed.tensor});
    if (!feed.shape) continue;
    auto& sizes = inputs.back().sizes.emplace();
    for (const int64_t size : *feed.shape) sizes.push_back(size < 0 ? ir::InputSize() : ir::InputSize{size});
  }
  auto& outputs = options.import.outputs;
  for (const auto& fetch : config.fetches) {
    if (!fetch.name.empty()) aliases.emplace_back(fetch.tensor, fetch.name);
    if (std::find(outputs.begin(), outputs.end(), fetch.tensor) == outputs.end()) outputs.push_back(fetch.tensor);
  }
  return aliases;
}

}  // namespace ingot
