// A TensorFlow graph as plain data, so that only the loader sees protobuf.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/support/array.h"

namespace ingot::tf {

// TensorFlow's DataType number, with reference types reduced to their base.
enum class DataType : int { Invalid = 0, Resource = 20, Variant = 21 };

// Quantised types map to the integers that hold them. Empty for resources, variants and what Ingot lacks.
std::optional<DType> to_dtype(DataType type);
// As TensorFlow's Python spells it: "float32", "quint8".
std::string to_string(DataType type);
// The type that is not quantised.
DataType to_data_type(DType dtype);

// Empty for an unknown rank; -1 is an unknown size.
using PartialShape = std::optional<Ints>;

struct TensorAttr {
  DataType type = DataType::Invalid;
  Ints shape;
  // Decodes on demand, since most tensors of a training graph are dead. Throws UserError.
  std::function<Array()> decode;
};

struct Attr;
using Attrs = std::map<std::string, Attr, std::less<>>;

struct FunctionAttr {
  std::string name;
  Attrs attrs;
};

// Inside a function: the attribute of this name that the caller gave.
struct AttrPlaceholder {
  std::string name;
};

struct Attr {
  std::variant<std::monostate, int64_t, double, bool, std::string, DataType, PartialShape, TensorAttr, FunctionAttr,
               AttrPlaceholder, std::vector<Attr>>
      value;
  // Node::get() sets it, so that an attribute which nothing has read can be refused.
  mutable bool was_read = false;
};

struct Node {
  std::string name;
  std::string op;
  // As in the file: "node", "node:1", "^node", and in functions "argument" or "node:output_name:0".
  std::vector<std::string> inputs;
  Attrs attrs;

  bool has(std::string_view attr) const;
  // T is one of Attr's alternatives, or a std::vector of one. Throws UserError, naming the node, if the attribute
  // is missing or of another kind.
  template <typename T>
  T get(std::string_view attr) const;
  // Files often leave out attributes that equal their default.
  template <typename T>
  T get(std::string_view attr, T fallback) const {
    return has(attr) ? get<T>(attr) : fallback;
  }
};

// "node 'a/b' (Add)"
std::string describe(const Node& node);

struct FunctionArgument {
  std::string name;
  DataType type = DataType::Invalid;
  // The attributes that give its type, or make it a list of tensors.
  std::string type_attr, number_attr, type_list_attr;
};

struct FunctionDef {
  std::string name;
  std::vector<FunctionArgument> inputs, outputs;
  std::vector<Node> nodes;
  // The tensor behind each output's name.
  std::map<std::string, std::string> returns;
  // Nodes that must run although no output depends on them.
  std::vector<std::string> control_returns;
};

struct Graph {
  std::vector<Node> nodes;
  std::map<std::string, FunctionDef, std::less<>> functions;
  int producer = 0;
};

}  // namespace ingot::tf
