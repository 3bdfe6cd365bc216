// Emits a kernel's outer loops: all of them, or the part that one thread was given.
#pragma once

#include "compiler/lowering/emit/emitter.h"

namespace ingot::lowering {

class Tasks {
 public:
  // On one thread.
  explicit Tasks(Emitter& emitter) : emitter_(emitter) {}
  // The code runs the tasks from `begin` to `end`: backwards where `is_reversed` holds.
  Tasks(Emitter& emitter, Expr begin, Expr end, Expr is_reversed)
      : emitter_(emitter), begin_(std::move(begin)), end_(std::move(end)), is_reversed_(std::move(is_reversed)) {}

  // `body` gets a position on each of the loops.
  void for_each(const OuterLoops& loops, FunctionRef<void(const Exprs&)> body);

 private:
  // From `begin` to `end`, in the order of the tasks. Each step is less than `count`.
  void for_steps(const Expr& begin, const Expr& end, const Expr& count, Emitter::Step body);

  Emitter& emitter_;
  Expr begin_;
  Expr end_;
  Expr is_reversed_;
};

}  // namespace ingot::lowering
