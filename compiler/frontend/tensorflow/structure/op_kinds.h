// What structure recovery needs to know of an op.
#pragma once

#include <string_view>

#include "compiler/frontend/tensorflow/structure/flat_graph.h"

namespace ingot::tf {

// Role::Op for all but the ops that only route values.
Role role_of(std::string_view op);

// Each tests the trait of that name; see op_table.h.
// Each element of its result depends only on that element of its operands, which broadcast.
bool is_elementwise(std::string_view op);
bool is_placeholder(std::string_view op);
bool is_variable(std::string_view op);
bool writes_variable(std::string_view op);
bool returns_variable(std::string_view op);
bool is_table(std::string_view op);
bool has_effect(std::string_view op);
bool reads_tensor_array(std::string_view op);
bool writes_tensor_array(std::string_view op);
bool touches_one_element(std::string_view op);
bool touches_listed_elements(std::string_view op);

}  // namespace ingot::tf
