// TensorFlow behind the interface that all formats share.
#include "compiler/frontend/tensorflow/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/tensorflow/load/tfcompile_config.h"
#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {
namespace {

using Aliases = std::vector<std::pair<std::string, std::string>>;

// Adds tfcompile's feeds and fetches to the options, where a flag for the same tensor wins.
Aliases apply_config(ImportOptions& options) {
  if (options.config.empty()) return {};
  const TfcompileConfig config = read_tfcompile_config(options.config);
  Aliases aliases;
  auto& inputs = options.inputs;
  for (const auto& feed : config.feeds) {
    if (!feed.name.empty()) aliases.emplace_back(feed.tensor, feed.name);
    if (std::ranges::find(inputs, feed.tensor, &InputRequest::name) != inputs.end()) continue;
    inputs.push_back({feed.tensor});
    if (!feed.shape) continue;
    auto& sizes = inputs.back().sizes.emplace();
    for (const int64_t size : *feed.shape) sizes.push_back(size < 0 ? ir::InputSize() : ir::InputSize{size});
  }
  auto& outputs = options.outputs;
  for (const auto& fetch : config.fetches) {
    if (!fetch.name.empty()) aliases.emplace_back(fetch.tensor, fetch.name);
    if (std::ranges::find(outputs, fetch.tensor) == outputs.end()) outputs.push_back(fetch.tensor);
  }
  return aliases;
}

std::vector<TensorSummary> summaries(const std::vector<SignatureTensor>& tensors) {
  std::vector<TensorSummary> list;
  for (const SignatureTensor& tensor : tensors) list.push_back({tensor.key, to_string(tensor.type), tensor.shape});
  return list;
}

class TensorFlowModel : public LoadedModel {
 public:
  explicit TensorFlowModel(const LoadOptions& options)
      : model_(load_model(options)), is_checkpoint_given_(!options.checkpoint.empty()) {}

  Imported import(const ImportOptions& given) const override {
    ImportOptions options = given;
    Aliases aliases = apply_config(options);
    Imported imported = import_model(model_, options);
    imported.aliases = std::move(aliases);
    std::vector<std::string>& files = imported.files;
    files.insert(files.begin(), model_.files.begin(), model_.files.end());
    if (!options.config.empty()) files.push_back(options.config);
    if (!model_.checkpoint) return imported;
    std::ranges::copy(model_.checkpoint->files(), std::back_inserter(files));
    if (!is_checkpoint_given_ && !model_.format.starts_with("SavedModel")) {
      imported.remarks.insert(imported.remarks.begin(),
                              fmt::format("using the checkpoint '{}'", model_.checkpoint->path()));
    }
    return imported;
  }

  Inspection inspect(const ImportOptions& given) const override {
    ImportOptions options = given;
    apply_config(options);
    Inspection found = inspect_model(model_, options);
    found.format = model_.format;
    found.version = model_.graph.producer;
    found.producer = fmt::format("graph version {}{}", model_.graph.producer,
                                 model_.written_by.empty() ? "" : ", TensorFlow " + model_.written_by);
    found.tensorflow_version = model_.written_by;
    if (model_.checkpoint) found.checkpoint = {model_.checkpoint->path(), std::ssize(model_.checkpoint->entries())};
    found.tags = model_.tags;
    found.all_tag_sets = model_.all_tag_sets;
    for (const auto& [key, signature] : model_.signatures) {
      found.all_signatures[key] = {summaries(signature.inputs), summaries(signature.outputs)};
    }
    return found;
  }

 private:
  Model model_;
  bool is_checkpoint_given_;
};

std::unique_ptr<LoadedModel> load(const LoadOptions& options) { return std::make_unique<TensorFlowModel>(options); }

std::vector<SupportedOp> supported_ops() { return op_table().supported_ops(); }

}  // namespace

Format format() { return {.name = "TensorFlow", .load = load, .supported_ops = supported_ops}; }

}  // namespace ingot::tf
