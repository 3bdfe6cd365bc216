// Emits a kernel as its plan says: one function for each kind of plan, and what they share.
#pragma once

#include "compiler/lowering/emit/tasks.h"

namespace ingot::lowering {

void emit_loops(Emitter& emitter, const Kernel& kernel, const PlainLoops& plan, Tasks& tasks);
void emit_loops(Emitter& emitter, const Kernel& kernel, const Transpose& plan, Tasks& tasks);
void emit_loops(Emitter& emitter, const Kernel& kernel, const RegisterTiles& plan, Tasks& tasks);
void emit_loops(Emitter& emitter, const Kernel& kernel, const DotTiles& plan, Tasks& tasks);
void emit_loops(Emitter& emitter, const Kernel& kernel, const IntegerTiles& plan, Tasks& tasks);

// The kernel's body at one position, or one vector of them, where `reductions[n]` has come to `total(n)`.
void emit_epilogue(Emitter& emitter, const Kernel& kernel, const Exprs& position, const Exprs& reductions,
                   FunctionRef<Expr(size_t)> total);
// For a body that has loop variables in place of its Indexes.
void emit_body(Emitter& emitter, const KernelBody& body);

}  // namespace ingot::lowering
