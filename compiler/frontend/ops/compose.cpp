// An OpContext for one step of a node's import.
#include "compiler/frontend/ops/compose.h"

namespace ingot::tf {

using namespace ir;

namespace {

class StepContext : public OpContext {
 public:
  // The node keeps its name and op, so that errors speak of what is in the graph.
  StepContext(OpContext& outer, Values inputs, const Attrs& attrs)
      : outer_(outer), node_(outer.node()), inputs_(std::move(inputs)) {
    for (const auto& [name, attr] : attrs) node_.attrs[name] = attr;
  }

  Value* first_output() const { return first_output_; }

  const Node& node() const override { return node_; }
  Builder& builder() override { return outer_.builder(); }
  int producer_version() const override { return outer_.producer_version(); }
  int input_count() const override { return static_cast<int>(inputs_.size()); }
  Value* input(int index) override { return inputs_.at(index); }
  void set_output(int index, Value* tensor) override {
    if (index == 0) first_output_ = tensor;
  }
  const Table& output_table(int, const Array&) override { INGOT_UNREACHABLE("a step has no table"); }
  const Table& input_table(int) override { INGOT_UNREACHABLE("a step has no table"); }
  int random_state(const Array& initial) override { return outer_.random_state(initial); }
  std::string read_file(const std::string& name) override { return outer_.read_file(name); }

 private:
  OpContext& outer_;
  Node node_;
  Values inputs_;
  Value* first_output_ = nullptr;
};

}  // namespace

Value* import_as(OpContext& ctx, std::string_view op, const Values& inputs, const Attrs& attrs) {
  StepContext step(ctx, inputs, attrs);
  op_table().find(op)->import(step);
  return step.first_output();
}

}  // namespace ingot::tf
