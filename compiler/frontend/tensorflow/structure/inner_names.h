// The names by which users cut a graph at nodes inside functions: "call/inner_call/node", or "node" if there is only
// one.
#pragma once

#include <optional>

#include "compiler/frontend/tensorflow/structure/flat_graph.h"
#include "compiler/frontend/tensorflow/structure/graph_index.h"

namespace ingot::tf {

// `text` may end in ":1", or as in a function's body, in ":values" or ":values:1". Of several nodes with a bare name,
// those count that `outputs` may depend on. Empty if there is none. Throws UserError if it is not one tensor where the
// graph can be cut.
std::optional<TensorName> find_inside_functions(const GraphIndex& index, const std::string& text,
                                                const std::vector<TensorName>& outputs);

// With the calls that lead to it.
std::string full_name(const FlatGraph& graph, const FlatNode& node);

// The outermost loop or functional branch that the node is in, inside which the graph cannot be cut. Empty if none.
std::optional<std::string> enclosing_control_flow(const FlatGraph& graph, const FlatNode& node);

// The node's outputs that the function uses, as its body names them: "values:0".
std::vector<std::string> used_outputs(const FunctionDef& function, std::string_view node);

}  // namespace ingot::tf
