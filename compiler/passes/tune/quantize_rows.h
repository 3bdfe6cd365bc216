// Dynamic quantisation of an activation: each row gets a scale of its own as the call goes.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::passes {

// A narrower range has no scale that float32 can invert.
constexpr float kTinyRange = 1e-30f;

// An activation in steps from its zero point, and the size of a step.
struct Steps {
  ir::Expr count, size;
};

// The element of `tensor` that a product reads at `position`, which `is_padded` says may lie outside it.
// A row is all that one result can read. Its largest magnitude becomes `top_level`.
Steps quantize_rows(ir::Builder& b, ir::Value* tensor, const ir::Exprs& position, bool is_padded, DType dtype,
                    int64_t top_level);

}  // namespace ingot::passes
