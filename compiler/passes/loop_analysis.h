// What the loop passes need to know: what varies, what counts, and what is safe to compute early.
#pragma once

#include <optional>
#include <unordered_set>

#include "compiler/ir/program.h"

namespace ingot::passes {

using ValueSet = std::unordered_set<const ir::Value*>;

bool has_loops(const ir::Function& function);

// The loop's arguments, and all that its regions define.
ValueSet values_inside(const ir::Op& loop);
// The tensors whose memory an op may take over. To read one later than before would turn that op into a copy.
ValueSet overwritten_values(const ir::Function& function);
bool mentions_any(const ir::Exprs& exprs, const ValueSet& values);

// Whether the argument is an integer scalar that every iteration raises by one.
bool is_counter(const ir::Op& loop, size_t index);
// The invariant bounds that `condition` puts on the counter: each is an i64 that it is less than.
ir::Exprs counter_limits(const ir::Expr& condition, ir::Value* counter, const ValueSet& inside);

// Whether every load is provably in range, so that no check is needed before them.
bool is_safe_anywhere(const ir::Exprs& formulas);

}  // namespace ingot::passes
