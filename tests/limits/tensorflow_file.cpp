// A binary GraphDef. Each block but the first is a function from (x, flag) to (y, same).
#include "proto/graph.pb.h"
#include "tests/limits/network.h"

namespace ingot::test {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<proto::Node>;

proto::Attr& add_attr(proto::Node& node, const char* key) {
  proto::AttrEntry& entry = *node.add_attr();
  entry.set_key(key);
  return *entry.mutable_value();
}

void set_shape(proto::Shape& shape, const Ints& sizes) {
  for (const int64_t size : sizes) shape.add_dim()->set_size(size);
}

std::string function_name(int block) { return "f" + std::to_string(block); }

// Gives the op's name.
std::string finish(const Node& source, proto::Node& node) {
  switch (source.op) {
    case Op::Neg: return "Neg";
    case Op::Tanh: return "Tanh";
    case Op::Softmax: return "Softmax";
    case Op::MatMul: return "MatMul";
    case Op::Add: return "AddV2";
    case Op::Concat: add_attr(node, "N").set_i(std::ssize(source.inputs)); return "ConcatV2";
    case Op::Call: node.add_input("flag"); return function_name(source.block);
    case Op::Loop:
      node.add_input("flag");
      add_attr(node, "cond").mutable_func()->set_name("goes_on");
      add_attr(node, "body").mutable_func()->set_name(function_name(source.block));
      return "StatelessWhile";
    case Op::Input:
    case Op::Flag:
      add_attr(node, "dtype").set_type(source.op == Op::Flag ? proto::DT_BOOL : proto::DT_FLOAT);
      set_shape(*add_attr(node, "shape").mutable_shape(), source.shape);
      return "Placeholder";
    default: break;
  }
  proto::Tensor& tensor = *add_attr(node, "value").mutable_tensor();
  tensor.set_dtype(proto::DT_FLOAT);
  set_shape(*tensor.mutable_tensor_shape(), source.shape);
  if (source.op == Op::Weights) tensor.set_tensor_content(weight_bytes(source));
  return "Const";
}

std::string tensor_name(const Block& block, int node, bool is_in_function) {
  const Node& source = block.nodes[node];
  return source.name + (!is_in_function || node < 2 ? "" : source.op == Op::Call ? ":y:0" : ":output:0");
}

void add_nodes(const Block& block, bool is_in_function, Nodes& written) {
  for (size_t n = is_in_function ? 2 : 0; n < block.nodes.size(); ++n) {
    const Node& source = block.nodes[n];
    proto::Node& node = *written.Add();
    node.set_name(source.name);
    for (const int input : source.inputs) node.add_input(tensor_name(block, input, is_in_function));
    node.set_op(finish(source, node));
    if (source.op != Op::Concat) continue;
    proto::Node& axis = *written.Add();
    axis.set_name(source.name + "/axis");
    axis.set_op("Const");
    add_attr(axis, "value").mutable_tensor()->set_dtype(proto::DT_INT32);
    node.add_input(axis.name() + (is_in_function ? ":output:0" : ""));
  }
}

proto::Function& add_function(proto::Graph& graph, const std::string& name,
                              const std::vector<std::pair<std::string, std::string>>& results) {
  proto::Function& function = *graph.mutable_library()->add_function();
  function.mutable_signature()->set_name(name);
  for (const char* input : {"x", "flag"}) function.mutable_signature()->add_input_arg()->set_name(input);
  for (const auto& [key, tensor] : results) {
    function.mutable_signature()->add_output_arg()->set_name(key);
    proto::Function::Return& result = *function.add_ret();
    result.set_key(key);
    result.set_value(tensor);
  }
  return function;
}

}  // namespace

std::string as_tensorflow(const Network& network) {
  proto::Graph graph;
  graph.mutable_versions()->set_producer(1000);
  add_nodes(network.blocks[0], false, *graph.mutable_node());
  add_function(graph, "goes_on", {{"same", "flag"}});
  for (int n = 1; n < std::ssize(network.blocks); ++n) {
    const Block& block = network.blocks[n];
    const std::string result = tensor_name(block, block.last(), true);
    add_nodes(block, true,
              *add_function(graph, function_name(n), {{"y", result}, {"same", "flag"}}).mutable_node_def());
  }
  return graph.SerializeAsString();
}

}  // namespace ingot::test
