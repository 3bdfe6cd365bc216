// All that the importer of one TFLite op sees: its options, its tensors as the file declares them, and their values.
#pragma once

#include <tflite_generated.h>

#include "compiler/frontend/tflite/model.h"
#include "compiler/tensor/op_view.h"

namespace ingot::tflite {

class Translator;

// What a tensor index holds while a subgraph is translated: a tensor, or the handle of a variable.
struct Item {
  ir::Value* value = nullptr;
  std::string variable = {};

  bool is_set() const { return value || !variable.empty(); }
};
using Items = std::vector<Item>;

class OpContext : public tensor::OpView {
 public:
  // `items` has one for each tensor of the subgraph.
  OpContext(Translator& translator, const Subgraph& graph, const Operator& op, Items& items)
      : translator_(translator), graph_(graph), op_(op), items_(items) {}

  ir::Builder& builder() override;
  std::string describe_node() const override;
  int input_count() const override { return static_cast<int>(op_.inputs.size()); }
  ir::Value* input(int index) override;
  // Fails unless the tensor has the type that the file declares.
  void set_output(int index, ir::Value* tensor) override;

  const Operator& op() const { return op_; }
  Translator& translator() const { return translator_; }
  int output_count() const { return static_cast<int>(op_.outputs.size()); }
  bool has_input(int index) const { return index < input_count() && op_.inputs[index] != kAbsent; }
  // Null if it is absent.
  ir::Value* optional_input(int index) { return has_input(index) ? input(index) : nullptr; }
  // These two also pass handles.
  Item input_item(int index);
  void set_item(int index, const Item& item);

  // A table of the schema. If the op has none, every field has its default.
  template <typename Table>
  const Table& options() const {
    const bool has_them =
        op_.stored->options_type() == schema::OptionsTraits<Table>::enum_value && op_.stored->options();
    return *static_cast<const Table*>(has_them ? op_.stored->options() : empty_table());
  }

  const Tensor& declared_input(int index) const;
  const Tensor& declared_output(int index = 0) const;
  DType output_type(int index = 0) const;
  // Whether the input has 8 or 16 bits and a scale.
  bool is_quantized(int index) const;
  // These fail unless there is one scale for the whole tensor.
  ir::Quantization input_quantization(int index) const { return only_quantization(declared_input(index)); }
  ir::Quantization output_quantization(int index = 0) const { return only_quantization(declared_output(index)); }

  // Sets an input that is a recurrent layer's state, for the next call.
  void write_input(int index, ir::Value* tensor);

  // Refuses a combination of types or options that Ingot has no formula for. `what` is "int16 weights".
  [[noreturn]] void refuse_form(std::string_view what) const;

 private:
  static const void* empty_table();
  ir::Quantization only_quantization(const Tensor& tensor) const;

  Translator& translator_;
  const Subgraph& graph_;
  const Operator& op_;
  Items& items_;
};

}  // namespace ingot::tflite
