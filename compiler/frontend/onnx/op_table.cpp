// Gathers the ops of every file under ops/ into one table.
#include "compiler/frontend/onnx/op_table.h"

namespace ingot::onnx {

#define INGOT_OP_FILE(NAME) void add_##NAME##_ops(OpTable& table);
#include "op_files.inc"
#undef INGOT_OP_FILE

void OpTable::begin_family(std::string family, OpNotes usual) {
  family_ = std::move(family);
  usual_ = std::move(usual);
}

void OpTable::add(std::initializer_list<std::string_view> names, const ImportOp& import, const OpNotes& notes) {
  for (const std::string_view name : names) {
    const bool is_new = entries_.emplace(name, OpEntry{family_, import, notes}).second;
    INGOT_ASSERT(is_new);
  }
}

const OpEntry* OpTable::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

const OpTable& op_table() {
  static const OpTable table = [] {
    OpTable all;
#define INGOT_OP_FILE(NAME) add_##NAME##_ops(all);
#include "op_files.inc"  // NOLINT(readability-duplicate-include)
#undef INGOT_OP_FILE
    return all;
  }();
  return table;
}

}  // namespace ingot::onnx
