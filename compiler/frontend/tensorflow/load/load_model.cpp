// Puts a Model together: one MetaGraph of the file, its signatures and assets, and its checkpoint.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/tensorflow/load/graph_proto.h"
#include "compiler/frontend/tensorflow/load/locate.h"
#include "compiler/frontend/tensorflow/load/model_file.h"
#include "compiler/frontend/tensorflow/load/object_graph.h"
#include "compiler/frontend/tensorflow/model.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"

namespace ingot::tf {
namespace {

using Tags = std::vector<std::string>;

constexpr const char* kInitSignature = "__saved_model_init_op";
constexpr const char* kTrainSignature = "__saved_model_train_op";

int choose_meta_graph(const Model& model, const Tags& asked) {
  if (asked.empty() && model.all_tag_sets.size() == 1) return 0;
  const Tags wanted = asked.empty() ? Tags{"serve"} : asked;
  std::vector<std::string> choices;
  for (const Tags& tags : model.all_tag_sets) {
    if (std::set(tags.begin(), tags.end()) == std::set(wanted.begin(), wanted.end())) return std::ssize(choices);
    choices.push_back(join(tags, ","));
  }
  UserError error(fmt::format("'{}' has no graph with the tags '{}'", model.path, join(wanted, ",")));
  if (choices == Tags{""}) throw error.help("it has no tags at all: leave out --tags");
  throw error.help("pass --tags with one of " + quoted_list(choices));
}

// A sparse or ragged tensor becomes its parts, as KEY/values or KEY/0.
void add_signature_tensors(const std::string& key, const proto::TensorInfo& info, std::vector<SignatureTensor>& list) {
  const DataType type = to_data_type(info.dtype());
  if (info.has_coo_sparse()) {
    const DataType index_type = to_data_type(proto::DT_INT64);
    const int64_t rank = info.tensor_shape().dim().empty() ? -1 : info.tensor_shape().dim_size();
    list.push_back({key + "/indices", info.coo_sparse().indices_tensor_name(), index_type, Ints{-1, rank}});
    list.push_back({key + "/values", info.coo_sparse().values_tensor_name(), type, Ints{-1}});
    list.push_back({key + "/dense_shape", info.coo_sparse().dense_shape_tensor_name(), index_type, Ints{rank}});
  } else if (info.has_composite_tensor()) {
    for (int i = 0; i < info.composite_tensor().components_size(); ++i) {
      add_signature_tensors(fmt::format("{}/{}", key, i), info.composite_tensor().components(i), list);
    }
  } else {
    list.push_back(
        {key, info.name(), type, info.has_tensor_shape() ? to_partial_shape(info.tensor_shape()) : std::nullopt});
  }
}

std::vector<SignatureTensor> to_signature_tensors(
    const google::protobuf::RepeatedPtrField<proto::Signature::Entry>& entries) {
  std::vector<SignatureTensor> list;
  for (const auto& entry : entries) add_signature_tensors(entry.key(), entry.value(), list);
  std::sort(list.begin(), list.end(), [](const auto& a, const auto& b) { return a.key < b.key; });
  return list;
}

void read_signatures_and_collections(const proto::MetaGraph& source, Model& model) {
  for (const auto& entry : source.signature_def()) {
    model.signatures[entry.key()] = {to_signature_tensors(entry.value().inputs()),
                                     to_signature_tensors(entry.value().outputs())};
  }
  for (const auto& entry : source.collection_def()) {
    const auto& names = entry.value().node_list().value();
    if (!names.empty()) model.collections[entry.key()].assign(names.begin(), names.end());
  }
  if (const auto init = model.signatures.extract(kInitSignature)) {
    for (const SignatureTensor& output : init.mapped().outputs) model.init_nodes.push_back(output.tensor);
  }
  model.signatures.erase(kTrainSignature);
  for (const char* key : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    if (model.init_nodes.empty() && model.collections.contains(key)) model.init_nodes = model.collections[key];
  }
}

void read_assets(const proto::MetaGraph& source, Model& model) {
  const auto add = [&](const proto::AssetFile& asset) {
    model.assets[asset.tensor_info().name()] = real_path(model.folder) + "/assets/" + asset.filename();
  };
  for (const proto::AssetFile& asset : source.asset_file_def()) add(asset);
  for (const auto& entry : source.collection_def()) {
    if (entry.key() != "saved_model_assets") continue;
    for (const auto& packed : entry.value().any_list().value()) {
      proto::AssetFile asset;
      if (!asset.ParseFromString(packed.value())) {
        throw UserError(fmt::format("'{}' is damaged: its list of assets does not parse", model.path));
      }
      add(asset);
    }
  }
}

bool has_variables(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
    return node.op == "Variable" || node.op == "VariableV2" || node.op == "VarHandleOp" || node.op == "RestoreV2";
  });
}

}  // namespace

Model load_model(const LoadOptions& options) {
  Locator locator;
  Model model;
  model.path = options.model;
  if (!options.checkpoint.empty()) model.checkpoint = locator.open_checkpoint(options.checkpoint);
  const std::string graph_file = locator.graph_file(options.model, model.checkpoint.get());
  ModelFile file = read_model_file(graph_file);
  model.format = file.format();
  model.folder = parent_folder(graph_file);

  for (const proto::MetaGraph& graph : file.contents.meta_graphs()) {
    model.all_tag_sets.emplace_back(graph.meta_info_def().tags().begin(), graph.meta_info_def().tags().end());
  }
  const int chosen = choose_meta_graph(model, options.tags);
  proto::MetaGraph& source = *file.contents.mutable_meta_graphs(chosen);
  model.tags = model.all_tag_sets[chosen];
  model.written_by = source.meta_info_def().tensorflow_version();
  model.restore_op = source.saver_def().restore_op_name();
  model.graph = take_graph(*source.mutable_graph_def());
  read_signatures_and_collections(source, model);
  read_assets(source, model);

  if (file.kind == ModelFile::Kind::SavedModel) {
    const std::string variables = join_path(model.folder, "variables");
    if (!model.checkpoint && is_folder(variables) && !list_folder(variables).empty()) {
      model.checkpoint = locator.open_checkpoint(join_path(variables, "variables"));
    }
  } else {
    if (model.tags.empty()) model.all_tag_sets.clear();
    if (!model.checkpoint && has_variables(model.graph)) {
      model.checkpoint = locator.checkpoint_of(options.model, graph_file);
    }
  }
  model.object_paths = find_object_paths(source.object_graph_def(), model.graph, model.checkpoint.get());
  model.files = locator.files_read();
  model.files.insert(model.files.begin(), graph_file);
  return model;
}

}  // namespace ingot::tf
