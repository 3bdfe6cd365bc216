#include "compiler/frontend/tensorflow/load/tfcompile_config.h"

#include <fmt/core.h>

#include "compiler/frontend/tensorflow/load/graph_proto.h"
#include "compiler/frontend/tensorflow/load/text_proto.h"
#include "compiler/support/error.h"
#include "proto/model.pb.h"

namespace ingot::tf {

TfcompileConfig read_tfcompile_config(const std::string& path) {
  proto::TfcompileConfig source;
  read_text_file(path, source);
  if (source.fetch().empty()) {
    throw UserError(fmt::format("'{}' is not a tfcompile config: it has no fetch", path))
        .help("list each output as fetch { id { node_name: \"NAME\" } }");
  }
  const auto to_port = [&](const proto::TfcompileConfig::Port& port) {
    std::string tensor = port.id().node_name();
    if (tensor.empty()) throw UserError(fmt::format("a feed or fetch in '{}' has no id {{ node_name }}", path));
    if (port.id().output_index() != 0) tensor += fmt::format(":{}", port.id().output_index());
    return TfcompileConfig::Port{tensor, port.name(), port.has_shape() ? to_partial_shape(port.shape()) : std::nullopt};
  };
  TfcompileConfig config;
  for (const auto& feed : source.feed()) config.feeds.push_back(to_port(feed));
  for (const auto& fetch : source.fetch()) config.fetches.push_back(to_port(fetch));
  return config;
}

}  // namespace ingot::tf
