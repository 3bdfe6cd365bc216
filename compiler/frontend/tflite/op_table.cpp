#include "compiler/frontend/tflite/op_table.h"

#include "compiler/support/error.h"

namespace ingot::tflite {

void OpTable::add(const std::string& name, ImportOp import, std::string limits) {
  const bool is_new = entries_.try_emplace(name, OpEntry{family_, std::move(import), std::move(limits)}).second;
  INGOT_ASSERT(is_new);
}

const OpEntry* OpTable::find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

const OpTable& op_table() {
  static const OpTable table = [] {
    OpTable all;
    for (const auto add :
         {add_activation_ops, add_arithmetic_ops, add_control_ops, add_conversion_ops, add_detection_ops, add_image_ops,
          add_indexing_ops, add_lstm_ops, add_math_ops, add_normalization_ops, add_product_ops, add_recurrent_ops,
          add_reduction_ops, add_shape_ops, add_spectrum_ops, add_stream_ops})
      add(all);
    return all;
  }();
  return table;
}

}  // namespace ingot::tflite
