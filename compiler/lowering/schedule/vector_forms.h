// Which expressions can be computed on whole vectors. The rest are computed lane by lane, which is slow.
#pragma once

#include "compiler/ir/offsets.h"
#include "compiler/lowering/schedule/kernel.h"
#include "compiler/lowering/schedule/vector_types.h"

namespace ingot::lowering {

// How an expression moves along `axis`: null unless by a fixed step, which does not depend on the axis.
Expr stride_along(const Expr& expr, const Expr& axis);
// Whether a stride is known to be 0 or 1, as that of a free size that may broadcast is.
bool is_zero_or_one(const Expr& stride);

// Whether this one operator takes and gives vectors.
bool has_vector_form(const Expr& expr);
// A cast or a comparison of ramps: i64 positions that move by a fixed step along `axis`, and can be i32 lanes.
bool works_on_ramps(const Expr& expr, const Expr& axis);
// A cast to float32 of contiguous float16, bfloat16 or int8 elements.
bool is_widening_load(const Expr& expr, const Expr& axis);
// Whether a condition that holds in the first lane and the last holds in all, as inequalities on ramps do.
bool is_convex(const Expr& condition, const Expr& axis);

// 1 or 2 if the expressions only move and compare integers that narrow, along `axis`. Otherwise 4.
int lane_bytes_needed(const Exprs& exprs, const Expr& axis);

// Requantisation takes more operations than a bias and an activation do.
constexpr int kShortFloatEpilogue = 8;
constexpr int kShortIntegerEpilogue = 16;
// Whether the body, apart from its reductions, is so few operations on whole registers that a tile can repeat it for
// each accumulator.
bool has_short_epilogue(const KernelBody& body, int most_operations, int lanes);

// Whether vectors along `axis` would do most of the work on whole registers.
bool suits_vectors(const Exprs& exprs, const Expr& axis);
// Whether the results can be stored as vectors along `axis`.
bool stores_vectors(const KernelBody& body, const Expr& axis);

}  // namespace ingot::lowering
