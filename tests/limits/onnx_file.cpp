// A block that is called becomes a local function, and a loop's body a subgraph.
#include <set>

#include "proto/onnx.pb.h"
#include "tests/limits/network.h"

namespace ingot::test {
namespace {

namespace pb = proto::onnx;
using Nodes = google::protobuf::RepeatedPtrField<pb::Node>;

constexpr int kFloat = 1, kBool = 9;
constexpr int kIntAttribute = 2, kTensorAttribute = 4, kGraphAttribute = 5;

pb::Attribute& add_attribute(pb::Node& node, const char* name, int type) {
  pb::Attribute& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

class Writer {
 public:
  explicit Writer(const Network& network) : network_(network) {}

  std::string write() {
    model_.set_ir_version(10);
    model_.set_producer_name(network_.producer);
    model_.add_opset_import()->set_version(21);
    pb::Graph& graph = *model_.mutable_graph();
    const std::vector<Node>& nodes = network_.blocks[0].nodes;
    add_input(graph, nodes[0], kFloat);
    add_input(graph, nodes[1], kBool);
    add_nodes(0, *graph.mutable_node());
    for (const int output : network_.output_nodes()) graph.add_output()->set_name(nodes[output].name);
    return model_.SerializeAsString();
  }

 private:
  void add_input(pb::Graph& graph, const Node& node, int element_type) const {
    pb::ValueInfo& input = *graph.add_input();
    input.set_name(node.name);
    input.mutable_type()->mutable_tensor_type()->set_elem_type(element_type);
    pb::Type::Shape& shape = *input.mutable_type()->mutable_tensor_type()->mutable_shape();
    for (const int64_t size : node.shape)
      size < 0 ? shape.add_dim()->set_dim_param(network_.size_name) : shape.add_dim()->set_dim_value(size);
  }

  void add_nodes(int block, Nodes& written) {
    const std::vector<Node>& nodes = network_.blocks[block].nodes;
    for (size_t n = 2; n < nodes.size(); ++n) {
      pb::Node& node = *written.Add();
      node.add_output(nodes[n].name);
      if (nodes[n].op == Op::Loop) node.add_input(""), node.add_input("flag");
      for (const int input : nodes[n].inputs) node.add_input(nodes[input].name);
      node.set_op_type(finish(nodes[n], node));
    }
  }

  // Gives the op's name.
  std::string finish(const Node& source, pb::Node& node) {
    switch (source.op) {
      case Op::Neg: return "Neg";
      case Op::Tanh: return "Tanh";
      case Op::Softmax: return "Softmax";
      case Op::MatMul: return "MatMul";
      case Op::Add: return "Add";
      case Op::Concat: add_attribute(node, "axis", kIntAttribute); return "Concat";
      case Op::Call: node.add_input("flag"); return function(source.block);
      case Op::Loop: write_body(source.block, *add_attribute(node, "body", kGraphAttribute).mutable_g()); return "Loop";
      default: break;
    }
    pb::Tensor& tensor = *add_attribute(node, "value", kTensorAttribute).mutable_t();
    tensor.set_data_type(kFloat);
    tensor.mutable_dims()->Add(source.shape.begin(), source.shape.end());
    if (source.op == Op::Weights) tensor.set_raw_data(weight_bytes(source));
    return "Constant";
  }

  const std::string& result_of(int block) const {
    return network_.blocks[block].nodes[network_.blocks[block].last()].name;
  }

  void write_body(int block, pb::Graph& graph) {
    for (const char* name : {"trip", "flag", "x"}) graph.add_input()->set_name(name);
    graph.add_output()->set_name("flag");
    graph.add_output()->set_name(result_of(block));
    add_nodes(block, *graph.mutable_node());
  }

  std::string function(int block) {
    std::string name = "F" + std::to_string(block);
    if (!written_.insert(block).second) return name;
    pb::Function& function = *model_.add_functions();
    function.set_name(name);
    function.add_input("x");
    function.add_input("flag");
    function.add_output(result_of(block));
    add_nodes(block, *function.mutable_node());
    return name;
  }

  const Network& network_;
  pb::Model model_;
  std::set<int> written_;
};

}  // namespace

std::string as_onnx(const Network& network) { return Writer(network).write(); }

}  // namespace ingot::test
