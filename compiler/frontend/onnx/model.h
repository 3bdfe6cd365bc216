// An ONNX model as plain structs. Tensors stay undecoded until something needs them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/program.h"

namespace ingot::proto::onnx {
class Model;
class SparseTensor;
class Tensor;
}  // namespace ingot::proto::onnx

namespace ingot::onnx {

constexpr int64_t kNewestOpset = 29;

// One of the two is set. See tensor_reader.h.
struct StoredTensor {
  const proto::onnx::Tensor* dense = nullptr;
  const proto::onnx::SparseTensor* sparse = nullptr;
};

struct Graph;

struct Attribute {
  // std::monostate is a kind that no supported op takes.
  std::variant<std::monostate, int64_t, double, std::string, Ints, std::vector<double>, std::vector<std::string>,
               StoredTensor, std::shared_ptr<const Graph>>
      value;
  // In a function: the attribute of the call that stands here.
  std::string reference;
};
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  // The name of its first output, if the file gives it none.
  std::string name;
  // "Conv", or with its domain outside the standard one: "ai.onnx.ml.Scaler".
  std::string op;
  std::string domain;
  // Chooses among local functions of one name.
  std::string overload;
  // An empty name leaves an optional one out.
  std::vector<std::string> inputs, outputs;
  // The values that its subgraphs take from the graphs around them.
  std::vector<std::string> captures;
  Attributes attributes;
};

// What the file says of a value.
struct Declaration {
  std::string name;
  // ONNX's number for the element type, or 0.
  int element_type = 0;
  std::optional<std::vector<ir::InputSize>> sizes = {};
  // "sequence" or "map". Empty for a tensor, and for an optional one.
  std::string container = {};
  bool is_optional = false;
};

struct Graph {
  std::vector<Node> nodes;
  std::map<std::string, StoredTensor> initializers;
  std::vector<Declaration> inputs, outputs;
  // Often wrong, so used only where nothing can be inferred.
  std::vector<Declaration> other_declarations;
};

// Versions by domain. The standard domain is "".
using Opsets = std::map<std::string, int64_t>;

struct LocalFunction {
  Graph body;
  Attributes defaults;
  Opsets opsets;
};

struct Model {
  std::string path;
  int64_t ir_version = 0;
  // The program that wrote the file, and its version.
  std::string producer;
  Opsets opsets;
  Graph graph;
  // By op and overload.
  std::map<std::pair<std::string, std::string>, LocalFunction> functions;
  // Owns what each StoredTensor points to.
  std::shared_ptr<const proto::onnx::Model> message;

  const LocalFunction* function_of(const Node& node) const;
};

// Throws UserError.
Model read_model(const std::string& path);

std::vector<const Graph*> subgraphs_of(const Node& node);
// "node 'conv1' (Conv)"
std::string describe(const Node& node);

}  // namespace ingot::onnx
