// Lists the ops that only route values, and looks the traits of all others up in the op table.
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

#include <algorithm>

#include "compiler/frontend/tensorflow/op_table.h"

namespace ingot::tf {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

Role role_of(std::string_view op) {
  if (is_one_of(op, {"Identity", "RefIdentity", "IdentityN", "StopGradient", "PreventGradient",
                     "PlaceholderWithDefault", "Print", "GuaranteeConst", "DebugGradientIdentity"})) {
    return Role::Forward;
  }
  if (is_one_of(op, {"NoOp", "ControlTrigger", "PrintV2"})) return Role::Token;
  if (is_one_of(op, {"Snapshot", "DeepCopy"})) return Role::Read;
  if (is_one_of(op, {"Switch", "RefSwitch"})) return Role::Switch;
  if (is_one_of(op, {"Merge", "RefMerge"})) return Role::Merge;
  if (is_one_of(op, {"Enter", "RefEnter"})) return Role::Enter;
  if (is_one_of(op, {"Exit", "RefExit"})) return Role::Exit;
  if (is_one_of(op, {"NextIteration", "RefNextIteration"})) return Role::NextIteration;
  return op == "LoopCond" ? Role::LoopCond : Role::Op;
}

bool is_elementwise(std::string_view op) {
  const OpEntry* entry = op_table().find(op);
  if (!entry || is_one_of(op, {"Cross", "AddN", "AccumulateNV2", "Select", "Bitcast", "Softmax", "LogSoftmax"}))
    return false;
  if (op.starts_with("BiasAdd")) return false;
  return is_one_of(entry->family,
                   {"Elementwise maths", "Comparisons, logic and bits", "Activations", "Casts and complex numbers"});
}

bool is_placeholder(std::string_view op) { return op_table().has_traits(op, kIsPlaceholder); }
bool is_variable(std::string_view op) { return op_table().has_traits(op, kMakesVariable); }
bool writes_variable(std::string_view op) { return op_table().has_traits(op, kWritesVariable); }
bool returns_variable(std::string_view op) { return op_table().has_traits(op, kReturnsVariable); }
bool is_table(std::string_view op) { return op_table().has_traits(op, kMakesTable); }
bool has_effect(std::string_view op) { return op_table().has_traits(op, kHasEffect); }
bool reads_tensor_array(std::string_view op) { return op_table().has_traits(op, kReadsArray); }
bool writes_tensor_array(std::string_view op) { return op_table().has_traits(op, kWritesArray); }
bool touches_one_element(std::string_view op) { return op_table().has_traits(op, kOneElement); }
bool touches_listed_elements(std::string_view op) { return op_table().has_traits(op, kListedElements); }

}  // namespace ingot::tf
