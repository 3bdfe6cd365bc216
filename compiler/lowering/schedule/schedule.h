// The loops of a kernel.
#pragma once

#include "compiler/lowering/emit/emitter.h"
#include "compiler/lowering/schedule/kernel.h"

namespace ingot::lowering {

// The outer loops of a kernel, whose iterations are independent, and which threads may share.
class Tasks {
 public:
  // On one thread.
  explicit Tasks(Emitter& emitter) : emitter_(emitter) {}
  // The code runs the tasks from `begin` to `end`, of count(): backwards where `is_reversed` holds.
  Tasks(Emitter& emitter, Expr begin, Expr end, Expr is_reversed)
      : emitter_(emitter), begin_(std::move(begin)), end_(std::move(end)), is_reversed_(std::move(is_reversed)) {}

  bool is_parallel() const { return static_cast<bool>(begin_); }
  const Expr& count() const { return count_; }
  // Like Emitter::for_each. It may be called once, or once on each side of a branch().
  // Last axes of up to `grain` positions in all are too little work to be tasks.
  void for_each(const Exprs& extents, FunctionRef<void(const Exprs&)> body, int64_t grain = 1);
  void branch(const Expr& condition, loop::Code::Body if_true, loop::Code::Body if_false);

 private:
  // From `begin` to `end`, in the order of the tasks. Each step is less than `count`.
  void for_steps(const Expr& begin, const Expr& end, const Expr& count, Emitter::Step body);

  Emitter& emitter_;
  Expr begin_;
  Expr end_;
  Expr is_reversed_;
  Expr count_ = 1;
};

// Whether the kernel's results can be stored as vectors along `axis`.
bool stores_vectors(const Kernel& kernel, const Expr& axis);
// Stores the kernel's elements at one position, or at one vector of them.
void emit_stores(Emitter& emitter, const Kernel& kernel, const Exprs& exprs);
// The same at `position`, for a tile that has computed `reductions`: `total` gives what the nth came to.
void emit_stores(Emitter& emitter, const Kernel& kernel, const Exprs& position, const Exprs& reductions,
                 FunctionRef<Expr(size_t)> total);

// Vectors along the last axis where that pays, and else scalars.
void schedule_plain(Emitter& emitter, Kernel& kernel, Tasks& tasks);

// Tiles of vectors along the reduction, if the kernel is a product with few columns. Otherwise it emits nothing.
bool schedule_dots(Emitter& emitter, Kernel& kernel, Tasks& tasks);

// A register tile, if the kernel has reductions that suit one; see tiling.cpp. Otherwise it emits nothing.
bool schedule_tiled(Emitter& emitter, Kernel& kernel, Tasks& tasks);

}  // namespace ingot::lowering
