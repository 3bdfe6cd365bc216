// Sorts op names into the few kinds that shape a graph's structure.
#include "compiler/frontend/tensorflow/structure/op_kinds.h"

#include <algorithm>

namespace ingot::tf {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

Role role_of(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  if (is_one_of(op, {"Identity", "IdentityN", "StopGradient", "PreventGradient", "PlaceholderWithDefault", "Print",
                     "GuaranteeConst", "DebugGradientIdentity"})) {
    return Role::Forward;
  }
  if (is_one_of(op, {"NoOp", "ControlTrigger", "PrintV2"})) return Role::Token;
  if (is_one_of(op, {"Snapshot", "DeepCopy"})) return Role::Read;
  if (op == "Switch") return Role::Switch;
  if (op == "Merge") return Role::Merge;
  if (op == "Enter") return Role::Enter;
  if (op == "Exit") return Role::Exit;
  if (op == "NextIteration") return Role::NextIteration;
  return op == "LoopCond" ? Role::LoopCond : Role::Op;
}

bool is_placeholder(std::string_view op) {
  return is_one_of(op, {"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"});
}

bool is_variable(std::string_view op) { return is_one_of(op, {"Variable", "VariableV2", "VarHandleOp"}); }

bool writes_variable(std::string_view op) {
  if (op == "ScatterNd" || op == "ScatterNdNonAliasingAdd") return false;
  if (op.starts_with("Resource")) op.remove_prefix(8);
  return op.starts_with("Assign") || op.starts_with("Scatter") || op == "StridedSliceAssign" || op == "CountUpTo";
}

bool is_table(std::string_view op) { return op.find("HashTable") != std::string_view::npos; }

bool has_effect(std::string_view op) {
  return writes_variable(op) || op.starts_with("InitializeTable") || op.starts_with("LookupTableI") ||
         is_one_of(op, {"LookupTableRemoveV2", "Assert", "StatefulPartitionedCall", "If", "While", "Case"});
}

std::optional<std::string_view> tensor_array_verb(std::string_view op) {
  constexpr std::string_view kPrefix = "TensorArray";
  if (!op.starts_with(kPrefix)) return std::nullopt;
  op.remove_prefix(kPrefix.size());
  if (op.ends_with("V2") || op.ends_with("V3")) op.remove_suffix(2);
  return op;
}

bool writes_tensor_array(std::string_view verb) { return is_one_of(verb, {"Write", "Scatter", "Unpack", "Split"}); }

bool reads_tensor_array(std::string_view verb) { return is_one_of(verb, {"Read", "Gather", "Pack", "Concat"}); }

}  // namespace ingot::tf
