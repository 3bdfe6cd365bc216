// A small language of float32 networks, which can be written in each of the three formats.
#pragma once

#include <string>
#include <vector>

#include "compiler/support/array.h"

namespace ingot::test {

enum class Op : uint8_t {
  Input,
  // A bool scalar, which is node 1 of every block.
  Flag,
  Weights,
  // Weights of which the file holds only the shape.
  Zeros,
  Neg,
  Tanh,
  Softmax,
  MatMul,
  Add,
  // Along axis 0.
  Concat,
  // Runs a block once.
  Call,
  // Runs a block for as long as the flag is true.
  Loop,
};

struct Node {
  Op op;
  std::string name;
  std::vector<int> inputs = {};
  // Of an input, where -1 is free, or of weights.
  Ints shape = {};
  int block = 0;
};

// Node 0 is the input. The result of any block but the first is its last node.
struct Block {
  explicit Block(const Ints& shape, const std::string& input = "x")
      : nodes{{Op::Input, input, {}, shape}, {Op::Flag, "flag"}} {}

  int last() const { return nodes.size() == 2 ? 0 : static_cast<int>(nodes.size()) - 1; }
  // A node without a name gets one.
  int add(Node node) {
    if (node.name.empty()) node.name = "n" + std::to_string(nodes.size());
    nodes.push_back(std::move(node));
    return last();
  }
  int append(Op op, const std::string& name = "") { return add({op, name, {last()}}); }

  std::vector<Node> nodes;
};

struct Network {
  std::vector<Block> blocks;
  // Nodes of the first block. If there are none, its last.
  std::vector<int> outputs = {};
  // For the formats that have such names.
  std::string size_name = "rows", producer = "";

  std::vector<int> output_nodes() const { return outputs.empty() ? std::vector{blocks[0].last()} : outputs; }
};

// Seeded by the node's name, and of the order of 0.1.
std::string weight_bytes(const Node& node);

// Each gives the bytes of a file.
std::string as_tensorflow(const Network& network);
std::string as_tflite(const Network& network);
std::string as_onnx(const Network& network);
std::string as_format(const std::string& format, const Network& network);

}  // namespace ingot::test
