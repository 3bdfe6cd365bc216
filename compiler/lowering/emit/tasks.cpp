#include "compiler/lowering/emit/tasks.h"

namespace ingot::lowering {

void Tasks::for_steps(const Expr& begin, const Expr& end, const Expr& count, Emitter::Step body) {
  emitter_.for_range("task", begin, end, [&](const Expr& step) {
    const Expr task = select(is_reversed_, begin + end - 1 - step, step);
    body(emitter_.below(task, count));
  });
}

void Tasks::for_each(const OuterLoops& loops, FunctionRef<void(const Exprs&)> body) {
  if (loops.task_axes == 0) return emitter_.for_each(loops.extents, body);
  Exprs shared = loops.task_extents();
  const Expr length = shared.back();
  shared.pop_back();
  const auto run_row = [&](Exprs position, const Expr& begin, const Expr& end) {
    position.emplace_back();
    for_steps(begin, end, length, [&](const Expr& last) {
      position.back() = last;
      emitter_.for_each(loops.extents, body, position);
    });
  };
  if (product(shared).is_one()) return run_row(Exprs(shared.size(), Expr(0)), begin_, end_);
  // Finding a position takes divisions, so it is done once for a row of tasks.
  for_steps(begin_ / length, ceil_div(end_, length), product(shared), [&](const Expr& row) {
    Exprs position = unflatten_index(row, shared);
    for (size_t axis = 0; axis < position.size(); ++axis) position[axis] = emitter_.below(position[axis], shared[axis]);
    run_row(position, maximum(begin_ - row * length, 0), minimum(end_ - row * length, length));
  });
}

}  // namespace ingot::lowering
