// What can be refused before anything is imported: ops that Ingot does not know, and too many weights.
#pragma once

#include "compiler/frontend/custom_op.h"
#include "compiler/frontend/inspect.h"
#include "compiler/frontend/tensorflow/structure/graph_plan.h"

namespace ingot::tf {

// The live ops, sorted. A call or a functional loop counts once, as the op that the file has.
std::vector<OpSummary> count_ops(const std::vector<const FlatGraph*>& graphs, const CustomOps& custom_ops);

[[noreturn]] void refuse_unsupported_ops(const std::vector<const Plan*>& plans, const CustomOps& custom_ops);

// Whether the node is outside every branch.
bool is_sure_to_run(const Plan& plan, int id);

// Refuses at once if such an op is sure to run. One in a branch waits until the import gets there, as it may not.
void check_ops_are_supported(const std::vector<const Plan*>& plans, const CustomOps& custom_ops);

// What a constant or a variable says that it takes. 0 for other nodes.
int64_t declared_bytes(const Node& node);
void check_weight_bytes(const std::vector<const Plan*>& plans, int64_t limit);

}  // namespace ingot::tf
