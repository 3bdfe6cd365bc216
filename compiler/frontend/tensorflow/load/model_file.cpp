#include "compiler/frontend/tensorflow/load/model_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "compiler/frontend/node_count.h"
#include "compiler/frontend/other_formats.h"
#include "compiler/frontend/tensorflow/load/text_proto.h"
#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot::tf {
namespace {

using Kind = ModelFile::Kind;

// Protobuf's own limit.
constexpr int64_t kMaxFileBytes = INT32_MAX;

// Whether field 1 is a node: a message whose field 2 is an op's name.
bool looks_like_graph(const WireOutline& message) {
  const std::string_view op = outline(message.payload[1]).payload[2];
  return !op.empty() && std::all_of(op.begin(), op.end(), [](unsigned char letter) { return letter >= ' '; });
}

// A SavedModel has a MetaGraph in field 2, and a MetaGraph has a GraphDef there. So go down until there are nodes.
std::optional<Kind> binary_kind(std::string_view bytes) {
  for (const Kind kind : {Kind::GraphDef, Kind::MetaGraph, Kind::SavedModel}) {
    const WireOutline message = outline(bytes);
    if (looks_like_graph(message)) return kind;
    bytes = message.payload[2];
  }
  return std::nullopt;
}

std::optional<Kind> text_kind(std::string_view text) {
  const std::string field = first_field_name(text);
  if (proto::Graph::descriptor()->FindFieldByName(field) != nullptr) return Kind::GraphDef;
  if (proto::MetaGraph::descriptor()->FindFieldByName(field) != nullptr) return Kind::MetaGraph;
  if (proto::SavedModel::descriptor()->FindFieldByName(field) != nullptr) return Kind::SavedModel;
  return std::nullopt;
}

[[noreturn]] void refuse_empty(const std::string& path) {
  throw UserError(fmt::format("'{}' is empty: it holds no nodes", path))
      .help("check that it was exported and copied in full");
}

[[noreturn]] void refuse_unknown(const std::string& path, std::string_view bytes, bool is_text) {
  refuse_other_format(path, bytes);
  const std::string field = is_text ? first_field_name(bytes) : "";
  const bool is_versions_alone = bytes.starts_with('\x22') && bytes.size() < 16;
  if (is_text ? field.empty() : is_versions_alone) refuse_empty(path);
  if (field == "feed" || field == "fetch") {
    throw UserError(fmt::format("'{}' is a tfcompile config, not a model", path))
        .help("pass the graph as the model, and this as --config");
  }
  UserError error(fmt::format("'{}' is not a TensorFlow GraphDef, MetaGraph or SavedModel", path));
  if (is_text) error.note(fmt::format("it is text that starts with '{}'", field.substr(0, 40)));
  if (!is_text && outline(bytes).is_truncated) error.note("if it was one, it is truncated or damaged");
  if (file_name(path) != "saved_model.pb" && is_file(join_path(parent_folder(path), "saved_model.pb"))) {
    error.help(fmt::format("pass the SavedModel's folder, '{}'", parent_folder(path)));
  }
  throw UserError(error);
}

google::protobuf::Message& message_for(Kind kind, proto::SavedModel& contents) {
  if (kind == Kind::SavedModel) return contents;
  proto::MetaGraph& meta_graph = *contents.add_meta_graphs();
  if (kind == Kind::MetaGraph) return meta_graph;
  return *meta_graph.mutable_graph_def();
}

}  // namespace

std::string ModelFile::format() const {
  constexpr std::array<std::string_view, 3> kNames = {"GraphDef", "MetaGraph", "SavedModel"};
  return fmt::format("{} ({})", kNames[static_cast<int>(kind)], is_text ? "text" : "binary");
}

ModelFile read_model_file(const std::string& path) {
  const InputFile input(path);
  if (input.size() > kMaxFileBytes) {
    refuse_other_format(path, input.read(0, 4096));
    throw UserError(fmt::format("'{}' is over 2 GiB, which no protobuf file can be", path))
        .help("export a SavedModel, which keeps its weights in a checkpoint");
  }
  std::string bytes = input.read(0, input.size());
  refuse_lfs_pointer(path, bytes);
  ModelFile file;
  file.is_text = decode_if_text(bytes);
  const std::optional<Kind> kind = file.is_text ? text_kind(bytes) : binary_kind(bytes);
  if (!kind) refuse_unknown(path, bytes, file.is_text);
  file.kind = *kind;

  google::protobuf::Message& message = message_for(file.kind, file.contents);
  if (!file.is_text) require_few_nodes(path, bytes, *message.GetDescriptor(), *proto::Node::descriptor());
  if (file.is_text) {
    parse_text(path, bytes, message);
  } else if (!message.ParseFromString(bytes)) {
    const bool is_truncated = outline(bytes).is_truncated;
    throw UserError(fmt::format("'{}' is {}: it starts as a {}, but {}", path, is_truncated ? "truncated" : "damaged",
                                file.format(), is_truncated ? "ends in the middle" : "does not parse"))
        .help("copy or download it again, as a binary file");
  }
  const auto& graphs = file.contents.meta_graphs();
  const auto is_empty = [](const proto::MetaGraph& graph) { return graph.graph_def().node().empty(); };
  if (std::all_of(graphs.begin(), graphs.end(), is_empty)) refuse_empty(path);
  return file;
}

}  // namespace ingot::tf
