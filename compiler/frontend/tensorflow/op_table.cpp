// Gathers the ops of every file under ops/ into one table.
#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {

#include "op_files.inc"

void OpTable::add(std::initializer_list<std::string_view> names, const ImportOp& import, const OpNotes& notes) {
  for (const std::string_view name : names) {
    insert(name, {{}, import, notes.limits, notes.outputs});
    traits_[std::string(name)] = notes.traits;
  }
}

void OpTable::add_unsupported(std::initializer_list<std::string_view> names, Traits traits) {
  for (const std::string_view name : names) traits_.emplace(name, traits);
}

bool OpTable::has_traits(std::string_view name, Traits traits) const {
  const auto found = traits_.find(name);
  return found != traits_.end() && (found->second & traits) == traits;
}

const OpTable& op_table() {
  static const OpTable table = gather_ops<OpTable>(kOpFiles);
  return table;
}

}  // namespace ingot::tf
