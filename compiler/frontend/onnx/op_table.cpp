// Gathers the ops of every file under ops/ into one table.
#include "compiler/frontend/onnx/op_table.h"

namespace ingot::onnx {

#include "op_files.inc"

void OpTable::begin_family(std::string family, OpNotes usual) {
  OpIndex::begin_family(std::move(family));
  usual_ = std::move(usual);
}

void OpTable::add(std::initializer_list<std::string_view> names, const ImportOp& import, const OpNotes& notes) {
  for (const std::string_view name : names) insert(name, {notes, {}, import});
}

const OpTable& op_table() {
  static const OpTable table = gather_ops<OpTable>(kOpFiles);
  return table;
}

}  // namespace ingot::onnx
