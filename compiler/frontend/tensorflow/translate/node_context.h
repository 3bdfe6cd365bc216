// The OpContext that the translator gives to ops. Ops on handles and lists use more of it than the interface has.
#pragma once

#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/frontend/tensorflow/translate/translator.h"

namespace ingot::tf {

class NodeContext final : public OpContext {
 public:
  NodeContext(Translator& translator, int id, const Node& def, const std::vector<Item>& inputs)
      : translator_(translator), id_(id), def_(def), inputs_(inputs), read_inputs_(inputs.size()) {}

  const Node& node() const override { return def_; }
  ir::Builder& builder() override { return translator_.builder(); }
  int input_count() const override { return static_cast<int>(inputs_.size()); }
  ir::Value* input(int index) override;
  void set_output(int index, ir::Value* tensor) override { set_item(index, Item::tensor(tensor)); }
  const Table& output_table(int index, const Array& empty) override;
  const Table& input_table(int index) override;
  int random_state(const Array& initial) override { return translator_.random_state(id_, initial); }
  std::string read_file(const std::string& name) override;
  ir::Value* import_as(std::string_view op, const ir::Values& operands, const Attrs& attrs = {}) override;

  // Runs the op's importer or, with `follows_xla`, its variant for XLA if it has one.
  void run(std::string_view op, bool follows_xla);
  // For such a variant: runs the op's ordinary importer with one input replaced.
  void run_ordinary(int index, ir::Value* replacement);

  Translator& translator() { return translator_; }
  int id() const { return id_; }
  const FlatNode& flat_node() const { return translator_.plan().graph[id_]; }
  const Item& item(int index) const;
  // Refuses an input of another kind. `what` names the kind: "a TensorList".
  const Item& item(int index, Item::Kind kind, std::string_view what) const;
  void set_item(int index, Item item);
  const std::vector<Item>& outputs() const { return outputs_; }
  std::vector<Item> take_outputs() { return std::move(outputs_); }

 private:
  Translator& translator_;
  int id_;
  const Node& def_;
  const std::vector<Item>& inputs_;
  // A variable is read once, however often the op asks.
  ir::Values read_inputs_;
  std::vector<Item> outputs_;
  std::string_view op_;
  // Whether import_as() takes XLA's variants.
  bool follows_xla_ = false;
};

// For the op table: every OpContext is a NodeContext.
inline ImportOp with_items(std::function<void(NodeContext&)> import) {
  return [import = std::move(import)](OpContext& ctx) { import(static_cast<NodeContext&>(ctx)); };
}

}  // namespace ingot::tf
