// What structure recovery needs to know of an op, by its name.
#pragma once

#include <string_view>

#include "compiler/frontend/tensorflow/structure/flat_graph.h"

namespace ingot::tf {

// Role::Op for all but the ops that only route values.
Role role_of(std::string_view op);

bool is_placeholder(std::string_view op);
// It makes a variable that lasts from call to call.
bool is_variable(std::string_view op);
// It changes the variable that is its input 0.
bool writes_variable(std::string_view op);
bool is_table(std::string_view op);
// It matters even if no one uses its outputs.
bool has_effect(std::string_view op);

// "TensorArrayReadV3" gives "Read", and "TensorArrayV2" gives "". Empty for other ops.
std::optional<std::string_view> tensor_array_verb(std::string_view op);
bool writes_tensor_array(std::string_view verb);
bool reads_tensor_array(std::string_view verb);

}  // namespace ingot::tf
