// What each scalar operator means: the definition that folding and the interpreter share.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/ir/expr.h"

namespace ingot::ir {

// An operator from Complex on, whose operands have type `dtype`. A unary one ignores `b`.
Bits evaluate_operator(ExprKind kind, DType dtype, Bits a, Bits b);
Bits evaluate_cast(DType to, DType from, Bits bits);
ExprKind reducer_operator(Reducer reducer, DType dtype);

inline bool is_comparison(ExprKind kind) { return kind >= ExprKind::Equal; }

// As in the text form: "floor_div".
std::string_view to_string(ExprKind kind);
std::string_view to_string(Reducer reducer);

}  // namespace ingot::ir
