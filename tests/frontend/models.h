// Small models, built in memory.
#pragma once

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/verifier.h"

namespace ingot::tf::test {

// TensorFlow's numbers.
constexpr auto kFloat = static_cast<DataType>(1);
constexpr auto kInt = static_cast<DataType>(3);
constexpr auto kString = static_cast<DataType>(7);
constexpr auto kLong = static_cast<DataType>(9);
constexpr auto kBool = static_cast<DataType>(10);

inline Array floats(const std::vector<double>& values) {
  return Array::from_doubles(DType::F32, {std::ssize(values)}, values);
}

inline Node placeholder(const std::string& name, const PartialShape& shape = Ints{-1}, DataType type = kFloat) {
  return {name, "Placeholder", {}, {{"dtype", {type}}, {"shape", {shape}}}};
}

inline Node constant(const std::string& name, const Array& value, DataType type = kFloat) {
  return {name, "Const", {}, {{"value", {TensorAttr{type, value.shape(), [=] { return value; }}}}}};
}

inline Node variable(const std::string& name, const Ints& shape) {
  return {name, "VariableV2", {}, {{"dtype", {kFloat}}, {"shape", {PartialShape(shape)}}}};
}

class FakeCheckpoint : public Checkpoint {
 public:
  explicit FakeCheckpoint(const std::map<std::string, Array>& arrays) : arrays_(arrays) {
    for (const auto& [key, array] : arrays) entries_[key] = {kFloat, array.shape()};
  }
  const std::string& path() const override { return path_; }
  const std::map<std::string, Entry>& entries() const override { return entries_; }
  Array read(const std::string& key, const std::optional<Box>&) const override { return arrays_.at(key); }
  std::vector<std::string> files() const override { return {}; }

 private:
  std::string path_ = "model.ckpt";
  std::map<std::string, Array> arrays_;
  std::map<std::string, Entry> entries_;
};

inline Model model_of(std::vector<Node> nodes) {
  Model model;
  model.graph.nodes = std::move(nodes);
  model.graph.producer = 1000;
  return model;
}

// From the float "x" to the float `result`.
inline void add_function(Model& model, const std::string& name, std::vector<Node> nodes, const std::string& result) {
  model.graph.functions[name] = {name, {{"x", kFloat}}, {{"y", kFloat}}, std::move(nodes), {{"y", result}}};
}

inline ir::Program imported(const Model& model, const ImportOptions& options = {}) {
  ir::Program program = import_model(model, options).program;
  ir::verify(program);
  return program;
}

inline std::vector<Array> call(const ir::Program& program, const std::vector<Array>& inputs) {
  return Interpreter(program).run(program.functions[0], inputs);
}

inline int count(const ir::Region& region, ir::OpKind kind) {
  int total = 0;
  for (const ir::Op* op : region.ops) {
    total += op->kind == kind;
    for (const ir::Region& inner : op->regions) total += count(inner, kind);
  }
  return total;
}

inline std::string refusal(const Model& model, const ImportOptions& options = {}) {
  try {
    import_model(model, options);
  } catch (const UserError& error) {
    return error.what();
  }
  return "it was not refused";
}

}  // namespace ingot::tf::test
