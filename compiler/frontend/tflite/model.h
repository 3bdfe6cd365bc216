// A .tflite file that has been verified: every index in it is in range.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/array.h"
#include "compiler/support/error.h"

namespace ingot::tflite {

namespace schema {
struct Operator;
struct Sparsity;
}  // namespace schema

// An input that an op does without.
constexpr int kAbsent = -1;

// How a constant is compressed for TFLite Micro.
struct Compression {
  enum class Method { None, Lookup, Huffman, Pruned };
  Method method = Method::None;
  // The values to look up, the Huffman table, or the values that were not pruned.
  std::string_view table = {};
  // Of an index into the table, or into its first level.
  int bits = 0;
  // Lookup: how many values each channel has. By default they share the table equally.
  std::optional<int64_t> stride = {};
  // Huffman: 2 or 4.
  int entry_bytes = 0;
};

struct Tensor {
  std::string name;
  // Empty for a resource, and for a type that Ingot lacks.
  std::optional<DType> dtype;
  // "int8", "resource"
  std::string type_name;
  // Not 0 for integers that are stored several to a byte, and unpacked to `dtype`.
  int packed_bits = 0;
  // `shape` has 1 where `free_shape` has -1.
  Ints shape, free_shape;
  // None, one, or one for each position along `quantized_axis`. There are as many zero points as scales.
  std::vector<float> scales;
  Ints zero_points;
  int quantized_axis = 0;
  // It keeps a recurrent layer's state from call to call.
  bool is_variable = false;
  // A constant's bytes.
  std::string_view data;
  const schema::Sparsity* sparsity = nullptr;
  Compression compression = {};
  // Why Ingot cannot use the tensor, if so. That matters only if an output needs it.
  std::string problem;

  bool is_resource() const { return type_name == "resource"; }
};

struct Operator {
  // "CONV_2D", or the name of a custom op.
  std::string op;
  bool is_custom = false;
  // Ops have no names in the file. This is made from that of the first output.
  std::string name;
  // Positions in the subgraph's tensors.
  std::vector<int> inputs, outputs;
  // The subgraphs that it runs: a condition and a body, the two branches, or just one.
  std::vector<int> subgraphs;
  std::string_view custom_options;
  const schema::Operator* stored = nullptr;
};

struct Subgraph {
  std::vector<Tensor> tensors;
  std::vector<int> inputs, outputs;
  // In the order in which they run.
  std::vector<Operator> operators;
};

struct Port {
  std::string name;
  int tensor = 0;
};

struct Signature {
  std::string key;
  int subgraph = 0;
  std::vector<Port> inputs, outputs;
};

struct Model {
  std::string path;
  // What the views and pointers above point into.
  std::shared_ptr<const std::string> bytes;
  int64_t version = 0;
  std::string description;
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
};

// Whether the first bytes of a file mark it as a .tflite file.
bool has_identifier(std::string_view start);
// `path` is for messages. Throws UserError.
Model parse_model(std::string bytes, const std::string& path);
// The error for a file whose parts do not fit together.
UserError damaged(const std::string& path, std::string_view problem);

}  // namespace ingot::tflite
