#include "compiler/frontend/tflite/op_table.h"

namespace ingot::tflite {

#include "op_files.inc"

void OpTable::add(const std::string& name, ImportOp import, std::string limits) {
  insert(name, {{}, std::move(import), std::move(limits)});
}

const OpTable& op_table() {
  static const OpTable table = gather_ops<OpTable>(kOpFiles);
  return table;
}

}  // namespace ingot::tflite
