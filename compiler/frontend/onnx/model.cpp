// From the file's messages to the structs of model.h.
#include "compiler/frontend/onnx/model.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <algorithm>
#include <set>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/node_count.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "proto/onnx.pb.h"

namespace ingot::onnx {

namespace {

namespace pb = proto::onnx;
template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

enum AttributeKind : uint8_t {
  kFloat = 1,
  kInt,
  kString,
  kTensor,
  kGraph,
  kFloats,
  kInts,
  kStrings,
  kSparseTensor = 11
};

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

std::string qualified_name(const std::string& domain, const std::string& name) {
  return plain_domain(domain).empty() ? name : domain + "." + name;
}

Opsets convert_opsets(const Repeated<pb::OperatorSet>& listed) {
  Opsets opsets;
  for (const pb::OperatorSet& opset : listed) {
    int64_t& version = opsets[plain_domain(opset.domain())];
    version = std::max(version, opset.version());
  }
  return opsets;
}

// Turns the names of sizes into identifiers, keeping different ones apart.
class SizeNames {
 public:
  // Empty for the words that exporters write for "any size", which tie nothing together.
  std::string identifier(const std::string& name) {
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    if (std::ranges::none_of(name, is_letter) || name == "None" || name == "unknown") return "";
    const auto [entry, is_new] = identifiers_.try_emplace(name);
    if (!is_new) return entry->second;
    std::string word = is_letter(name[0]) ? name : "_" + name;
    std::ranges::replace_if(word, [&](char c) { return !is_letter(c) && (c < '0' || c > '9'); }, '_');
    while (!taken_.insert(word).second) word += fmt::format("_{}", taken_.size());
    return entry->second = word;
  }

 private:
  std::map<std::string, std::string> identifiers_;
  std::set<std::string> taken_;
};

std::vector<Declaration> convert_declarations(const Repeated<pb::ValueInfo>& listed, SizeNames& names) {
  std::vector<Declaration> declarations;
  for (const pb::ValueInfo& info : listed) {
    const pb::Type& type = info.type().has_optional_type() ? info.type().optional_type().elem_type() : info.type();
    Declaration& declared = declarations.emplace_back(Declaration{info.name(), type.tensor_type().elem_type()});
    declared.is_optional = info.type().has_optional_type();
    if (type.has_sequence_type()) declared.container = "sequence";
    if (type.has_map_type()) declared.container = "map";
    if (!type.tensor_type().has_shape()) continue;
    declared.sizes.emplace();
    for (const pb::Type::Dimension& size : type.tensor_type().shape().dim()) {
      const bool is_fixed = size.has_dim_value() && size.dim_value() >= 0;
      declared.sizes->push_back(is_fixed ? ir::InputSize{size.dim_value()}
                                         : ir::InputSize{{}, names.identifier(size.dim_param())});
    }
  }
  return declarations;
}

Graph convert_graph(const pb::Graph& message);

Attributes convert_attributes(const Repeated<pb::Attribute>& listed) {
  Attributes attributes;
  for (const pb::Attribute& message : listed) {
    Attribute& attribute = attributes[message.name()];
    attribute.reference = message.ref_attr_name();
    if (!attribute.reference.empty()) continue;
    auto& value = attribute.value;
    switch (message.type()) {
      case kFloat: value = double{message.f()}; break;
      case kInt: value = int64_t{message.i()}; break;
      case kString: value = message.s(); break;
      case kTensor: value = StoredTensor{.dense = &message.t()}; break;
      case kGraph: value = std::make_shared<const Graph>(convert_graph(message.g())); break;
      case kFloats: value = std::vector<double>(message.floats().begin(), message.floats().end()); break;
      case kInts: value = Ints(message.ints().begin(), message.ints().end()); break;
      case kStrings: value = std::vector<std::string>(message.strings().begin(), message.strings().end()); break;
      case kSparseTensor: value = StoredTensor{.sparse = &message.sparse_tensor()}; break;
      default: break;
    }
  }
  return attributes;
}

// Adds the names that a graph uses and does not define.
void add_captures(const Graph& graph, std::set<std::string>& captures) {
  std::set<std::string_view> own = {""};
  for (const Declaration& input : graph.inputs) own.insert(input.name);
  for (const auto& [name, tensor] : graph.initializers) own.insert(name);
  for (const Node& node : graph.nodes) own.insert(node.outputs.begin(), node.outputs.end());
  const auto use = [&](const std::string& name) {
    if (!own.contains(name)) captures.insert(name);
  };
  for (const Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, use);
    std::ranges::for_each(node.captures, use);
  }
  for (const Declaration& output : graph.outputs) use(output.name);
}

std::vector<Node> convert_nodes(const Repeated<pb::Node>& listed) {
  std::vector<Node> nodes;
  for (const pb::Node& message : listed) {
    Node& node = nodes.emplace_back();
    node.name = message.name().empty() && message.output_size() > 0 ? message.output(0) : message.name();
    node.op = qualified_name(message.domain(), message.op_type());
    node.domain = plain_domain(message.domain());
    node.overload = message.overload();
    node.inputs.assign(message.input().begin(), message.input().end());
    node.outputs.assign(message.output().begin(), message.output().end());
    node.attributes = convert_attributes(message.attribute());
    std::set<std::string> captures;
    for (const Graph* graph : subgraphs_of(node)) add_captures(*graph, captures);
    node.captures.assign(captures.begin(), captures.end());
  }
  return nodes;
}

Graph convert_graph(const pb::Graph& message) {
  SizeNames names;
  Graph graph;
  graph.nodes = convert_nodes(message.node());
  for (const pb::Tensor& tensor : message.initializer()) graph.initializers[tensor.name()] = {.dense = &tensor};
  for (const pb::SparseTensor& tensor : message.sparse_initializer()) {
    graph.initializers[tensor.values().name()] = {.sparse = &tensor};
  }
  graph.inputs = convert_declarations(message.input(), names);
  graph.outputs = convert_declarations(message.output(), names);
  graph.other_declarations = convert_declarations(message.value_info(), names);
  return graph;
}

LocalFunction convert_function(const pb::Function& message, const Opsets& model_opsets) {
  LocalFunction function{{}, convert_attributes(message.attribute_default()), convert_opsets(message.opset_import())};
  function.opsets.insert(model_opsets.begin(), model_opsets.end());
  function.body.nodes = convert_nodes(message.node());
  for (const std::string& name : message.input()) function.body.inputs.push_back({name});
  for (const std::string& name : message.output()) function.body.outputs.push_back({name});
  return function;
}

std::shared_ptr<const pb::Model> parse(const std::string& path) {
  const InputFile file(path);
  if (file.size() > INT32_MAX) {
    throw UserError(fmt::format("'{}' is larger than the 2 GiB that an ONNX file can be", path));
  }
  const std::string bytes = file.read(0, file.size());
  require_few_nodes(path, bytes, *pb::Model::descriptor(), *pb::Node::descriptor());
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  // A subgraph lies three messages down: graph, node, attribute.
  stream.SetRecursionLimit(3 * kMaxNesting + 10);
  auto message = std::make_shared<pb::Model>();
  // The list of opsets follows the graph, so a file that is cut between two fields lacks it.
  if (!message->ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() || !message->has_graph() ||
      message->opset_import().empty()) {
    throw UserError(
        fmt::format("'{}' starts as an ONNX model, but is damaged or cut short, or nests graphs more than {} deep",
                    path, kMaxNesting))
        .help("download or export it again");
  }
  return message;
}

}  // namespace

const LocalFunction* Model::function_of(const Node& node) const {
  const auto found = functions.find({node.op, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

Model read_model(const std::string& path) {
  Model model;
  model.path = path;
  model.message = parse(path);
  const pb::Model& message = *model.message;
  model.ir_version = message.ir_version();
  model.producer =
      message.producer_name() + (message.producer_version().empty() ? "" : " " + message.producer_version());
  model.opsets = convert_opsets(message.opset_import());
  if (model.opsets[""] > kNewestOpset) {
    throw UserError(fmt::format("'{}' uses ONNX opset {}, and the newest that Ingot knows is {}", path,
                                model.opsets[""], kNewestOpset))
        .help(fmt::format("export it with opset_version={} or lower", kNewestOpset));
  }
  model.graph = convert_graph(message.graph());
  for (const pb::Function& function : message.functions()) {
    model.functions[{qualified_name(function.domain(), function.name()), function.overload()}] =
        convert_function(function, model.opsets);
  }
  return model;
}

std::vector<const Graph*> subgraphs_of(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute.value)) graphs.push_back(graph->get());
  }
  return graphs;
}

std::string describe(const Node& node) { return fmt::format("node '{}' ({})", node.name, node.op); }

}  // namespace ingot::onnx
