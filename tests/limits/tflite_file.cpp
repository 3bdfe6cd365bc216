// Each block is a subgraph from (x, flag) to (y, flag), whose tensors have the numbers of its nodes.
#include <tflite_generated.h>

#include <map>

#include "tests/limits/network.h"

namespace ingot::test {
namespace {

namespace fb = tflite::schema;
using flatbuffers::Offset;
using Numbers = std::vector<int>;

constexpr int8_t kFloat32 = 0, kBool = 6;

const std::map<Op, int> kCodes = {{Op::Add, 0},  {Op::Concat, 2}, {Op::Softmax, 25}, {Op::Tanh, 28},
                                  {Op::Neg, 59}, {Op::Loop, 119}, {Op::MatMul, 126}, {Op::Call, 206}};

class Writer {
 public:
  explicit Writer(const Network& network) : network_(network), buffers_{fb::CreateBuffer(b_)} {}

  std::string write() {
    std::vector<Offset<fb::Subgraph>> subgraphs;
    for (const Block& block : network_.blocks)
      subgraphs.push_back(subgraph(block, subgraphs.empty() ? network_.output_nodes() : Numbers{block.last(), 1}));
    // The condition of every loop.
    subgraphs.push_back(subgraph(Block({}), {1}));
    std::vector<Offset<fb::OpCode>> codes;
    for (const auto& [op, code] : kCodes) codes.push_back(fb::CreateOpCode(b_, 0, 0, 1, code));
    fb::FinishModelBuffer(b_, fb::CreateModelDirect(b_, 3, &codes, &subgraphs, network_.producer.c_str(), &buffers_));
    return {reinterpret_cast<const char*>(b_.GetBufferPointer()), b_.GetSize()};
  }

 private:
  Offset<fb::Subgraph> subgraph(const Block& block, const Numbers& outputs) {
    std::vector<Offset<fb::Tensor>> tensors;
    std::vector<Offset<fb::Operator>> operators;
    for (const Node& node : block.nodes) {
      if (kCodes.contains(node.op))
        operators.push_back(op(node, static_cast<int>(tensors.size()), static_cast<int>(block.nodes.size())));
      tensors.push_back(tensor(node));
    }
    tensors.push_back(tensor({Op::Flag, "unused"}));
    const Numbers inputs = {0, 1};
    return fb::CreateSubgraphDirect(b_, &tensors, &inputs, &outputs, &operators);
  }

  Offset<fb::Tensor> tensor(const Node& node) {
    if (node.op == Op::Weights) {
      const std::string bytes = weight_bytes(node);
      buffers_.push_back(
          fb::CreateBuffer(b_, b_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size())));
    }
    const auto shape = b_.CreateVector(Numbers(node.shape.begin(), node.shape.end()));
    const auto name = b_.CreateString(node.name);
    return fb::CreateTensor(b_, shape, node.op == Op::Flag ? kBool : kFloat32,
                            node.op == Op::Weights ? buffers_.size() - 1 : 0, name, 0, false,
                            node.op == Op::Zeros ? no_elements() : 0);
  }

  // For a sparse matrix.
  Offset<fb::Sparsity> no_elements() {
    const Numbers order = {0, 1}, segments = {0, 0};
    const auto list = fb::CreateInt32ListDirect(b_, &segments).Union();
    const std::vector levels(2, fb::CreateSparseLevel(b_, 1, 0, fb::IndexList::Int32List, list));
    return fb::CreateSparsityDirect(b_, &order, nullptr, &levels);
  }

  Offset<fb::Operator> op(const Node& node, int output, int unused) {
    Numbers inputs = node.inputs, outputs = {output};
    if (node.op == Op::Loop || node.op == Op::Call) inputs.push_back(1), outputs.push_back(unused);
    const auto stored_inputs = b_.CreateVector(inputs), stored_outputs = b_.CreateVector(outputs);
    const auto [type, table] = options(node);
    fb::OperatorBuilder op(b_);
    op.add_op_code(std::distance(kCodes.begin(), kCodes.find(node.op)));
    op.add_inputs(stored_inputs);
    op.add_outputs(stored_outputs);
    op.add_options_type(type);
    node.op == Op::Call ? op.add_later_options(table) : op.add_options(table);
    if (node.op == Op::Call) op.add_later_options_type(fb::LaterOptions::Composite);
    return op.Finish();
  }

  std::pair<fb::Options, Offset<void>> options(const Node& node) {
    const auto condition = static_cast<int>(network_.blocks.size());
    switch (node.op) {
      case Op::Softmax: return {fb::Options::Softmax, fb::CreateSoftmax(b_, 1).Union()};
      case Op::Loop: return {fb::Options::While, fb::CreateWhile(b_, condition, node.block).Union()};
      case Op::Call: return {fb::Options::NONE, fb::CreateComposite(b_, 0, node.block).Union()};
      default: return {};
    }
  }

  const Network& network_;
  flatbuffers::FlatBufferBuilder b_;
  std::vector<Offset<fb::Buffer>> buffers_;
};

}  // namespace

std::string as_tflite(const Network& network) { return Writer(network).write(); }

}  // namespace ingot::test
