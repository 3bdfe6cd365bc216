// The supported TFLite ops: the one table behind the importer, `ingot ops` and docs/ops.md.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace ingot::tflite {

class OpContext;
using ImportOp = std::function<void(OpContext&)>;

struct OpEntry {
  std::string family;
  ImportOp import;
  // What TFLite accepts and Ingot refuses or does differently, for the docs.
  std::string limits;
};

class OpTable {
 public:
  // Later ops are listed under this heading.
  void begin_family(std::string family) { family_ = std::move(family); }
  void add(const std::string& name, ImportOp import, std::string limits = {});

  const OpEntry* find(const std::string& name) const;
  const std::map<std::string, OpEntry>& entries() const { return entries_; }

 private:
  std::string family_;
  std::map<std::string, OpEntry> entries_;
};

const OpTable& op_table();

// Each is defined by the file of that name in ops/.
void add_activation_ops(OpTable& table);
void add_arithmetic_ops(OpTable& table);
void add_control_ops(OpTable& table);
void add_conversion_ops(OpTable& table);
void add_detection_ops(OpTable& table);
void add_image_ops(OpTable& table);
void add_indexing_ops(OpTable& table);
void add_lstm_ops(OpTable& table);
void add_math_ops(OpTable& table);
void add_normalization_ops(OpTable& table);
void add_product_ops(OpTable& table);
void add_recurrent_ops(OpTable& table);
void add_reduction_ops(OpTable& table);
void add_shape_ops(OpTable& table);
void add_spectrum_ops(OpTable& table);
void add_stream_ops(OpTable& table);

}  // namespace ingot::tflite
