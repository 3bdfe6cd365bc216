// All that the importer of one ONNX op sees: its node's attributes and inputs, and a builder for its outputs.
#pragma once

#include <set>

#include "compiler/frontend/onnx/translator.h"
#include "compiler/tensor/op_view.h"

namespace ingot::onnx {

// ONNX's importers are written in the terms of compiler/tensor.
using namespace tensor;

// The attribute itself, or the one of the call that it refers to. Null if the call leaves that out.
const Attribute* resolve_attribute(const CallFrame& frame, const Attribute& attribute);

class OpContext final : public OpView {
 public:
  OpContext(Translator& translator, const Scope& scope, const Node& node, Items inputs);

  const Node& node() const { return node_; }
  Translator& translator() { return translator_; }
  // The version of the node's domain that the model uses.
  int64_t opset() const;
  ir::Builder& builder() override { return translator_.builder(); }
  std::string describe_node() const override;
  // Attributes the ops that follow to this node.
  void set_origin();

  // Inputs. Those that are left out in the middle count.
  int input_count() const override { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return !item(index).is(Item::Kind::Absent); }
  ir::Value* input(int index) override;
  // Absent if it is left out.
  const Item& item(int index) const;
  void replace_input(int index, Item item) { inputs_[index] = std::move(item); }

  // Outputs. Those that the node does not list are dropped.
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool wants_output(int index) const { return index < output_count() && !node_.outputs[index].empty(); }
  void set_output(int index, ir::Value* tensor) override { set_item(index, Item::of(tensor)); }
  void set_item(int index, Item item);
  const Items& outputs() const { return outputs_; }

  // Attributes. T is one of the types in Attribute::value. These fail for one of another type.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  template <typename T>
  const T& get(std::string_view name) const {
    const Attribute* attribute = find(name);
    const T* value = attribute ? std::get_if<T>(&attribute->value) : nullptr;
    if (!value) fail_attribute(name);
    return *value;
  }
  template <typename T>
  T get(std::string_view name, std::type_identity_t<T> fallback) const {
    return has(name) ? get<T>(name) : fallback;
  }
  bool flag(std::string_view name, bool fallback = false) const { return get<int64_t>(name, fallback) != 0; }
  // A string attribute, which must be one of `choices`. The first is its default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  // An axis of that rank, counted from the start.
  int axis(std::string_view name, int64_t fallback, int rank);
  // Refuses an element type that Ingot lacks.
  DType dtype(std::string_view name, std::optional<DType> fallback = std::nullopt) const;
  // A tensor, a number, a string or a list, as an array. Floats are f32.
  Array attribute_as_array(std::string_view name);
  // For attributes that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names) const;
  // Integers that older opsets give as an attribute, and newer ones as an input. Empty if the node has neither.
  std::optional<ir::Exprs> ints(std::string_view name, int index);

  // Imports the subgraph in an attribute, which must give `result_count` values.
  Items run_subgraph(std::string_view name, const Items& arguments, int result_count, Continuation rest = kEndHere);
  // The first output of another op's importer on these operands. It sees this node's attributes.
  ir::Value* import_as(std::string_view op, Items operands);
  // The state of this node's random generator.
  int random_state();

  // Refuses an attribute that the importer has not read, an output that it has not set, and too high a rank.
  void require_finished() const;

 private:
  const Attribute* find(std::string_view name) const;
  [[noreturn]] void fail_attribute(std::string_view name) const;

  Translator& translator_;
  const Scope& scope_;
  const Node& node_;
  Items inputs_, outputs_;
  mutable std::set<const Attribute*> read_attributes_;
};

}  // namespace ingot::onnx
