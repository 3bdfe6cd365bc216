#include "compiler/lowering/schedule/schedule.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/lowering/emit/half_vectors.h"
#include "compiler/lowering/emit/operators.h"

namespace ingot::lowering {
namespace {

// Enough tasks to balance a few threads.
constexpr double kEnoughTasks = 24;
constexpr int64_t kTaskElements = 2048;
// So few elements take less time than it takes to find their position.
constexpr int64_t kTaskGrain = 128;

bool can_use_vectors(const Kernel& kernel, int lanes) {
  if (kernel.domain.empty() || lanes == 1 || kernel.domain.back().range().high < 4) return false;
  const Expr column = indices(kernel.domain).back();
  if (!stores_vectors(kernel, column)) return false;
  Exprs elements;
  for (size_t i = 0; i < kernel.targets.size(); ++i) elements.push_back(kernel.element(i));
  // A lane may read its own place in the target, or a whole number of rows away, but not what its neighbour writes.
  for (const Expr& read : collect(kernel.exprs, ExprKind::Load)) {
    if (!kernel.is_ordered || read.value() != kernel.targets[0]) continue;
    const Range distance = (kernel.offset(0) - read.arg(0)).range();
    if (!contains(read, column) || (distance.high > 0 && distance.low < lanes)) return false;
  }
  for (const Expr& reduction : collect(elements, ExprKind::Reduce)) {
    for (const Expr& read : collect({reduction}, ExprKind::Load)) {
      const Expr stride = read.is_uniform() ? Expr(0) : stride_along(read.arg(0), column);
      if (!stride || stride.range().low < 0 || stride.range().high > 1) return false;
    }
  }
  return suits_vectors(elements, column);
}

// The axis along which a copy reads contiguously, if it is a transpose of 32-bit elements. Otherwise -1.
int transposed_axis(const Kernel& kernel, int lanes) {
  if (kernel.is_ordered || kernel.domain.size() < 2 || kernel.targets.size() != 1 || lanes == 1) return -1;
  const Expr& read = kernel.element(0);
  const Exprs axes = indices(kernel.domain);
  if (!read.is(ExprKind::Load) || read.is_uniform() || byte_size(read.dtype()) != 4 ||
      estimate(kernel.domain.back()) < lanes || !stride_along(kernel.offset(0), axes.back()).is_one() ||
      stride_along(read.arg(0), axes.back()).is_one()) {
    return -1;
  }
  const auto is_contiguous = [&](const Expr& axis) { return stride_along(read.arg(0), axis).is_one(); };
  const auto found = std::find_if(axes.begin(), axes.end() - 1, is_contiguous);
  return found == axes.end() - 1 ? -1 : static_cast<int>(found - axes.begin());
}

// Reads a few of the source's rows side by side, so that each cache line is fetched once.
void schedule_transpose(Emitter& emitter, const Kernel& kernel, Tasks& tasks, int axis) {
  const int lanes = emitter.unit.cpu.lanes();
  const Expr& length = kernel.domain.back();
  Exprs outer = kernel.domain;
  outer[axis] = 1;
  outer.back() = ceil_div(length, 2 * lanes);
  tasks.for_each(outer, [&](Exprs position) {
    const Expr start = position.back() * 2 * lanes;
    const Expr count = emitter.symbol(emitter.emit(minimum(length - start, 2 * lanes)), {1, int64_t{2} * lanes});
    emitter.for_vectors(count, false, [&](const Expr& column) {
      emitter.for_range("i", 0, kernel.domain[axis], [&](const Expr& row) {
        Exprs at = position;
        at[axis] = row;
        at.back() = start + column;
        emit_stores(emitter, kernel, kernel.at(at));
      });
    });
  });
}

}  // namespace

void Tasks::for_steps(const Expr& begin, const Expr& end, const Expr& count, Emitter::Step body) {
  emitter_.for_range("task", begin, end, [&](const Expr& step) {
    const Expr task = select(is_reversed_, begin + end - 1 - step, step);
    body(emitter_.below(task, count));
  });
}

void Tasks::for_each(const Exprs& extents, FunctionRef<void(const Exprs&)> body, int64_t grain) {
  if (!is_parallel()) return emitter_.for_each(extents, body);
  const auto is_too_fine = [&](int axis) { return product(axes_from(extents, axis)).range().high <= grain; };
  Exprs shared = {maximum(extents[0], 0)};
  for (int axis = 1; axis < extents.size() && estimate_count(shared, 1) < kEnoughTasks && !is_too_fine(axis); ++axis)
    shared.push_back(maximum(extents[axis], 0));
  count_ = product(shared);
  const Expr length = shared.back();
  shared.pop_back();
  const auto run_row = [&](Exprs position, const Expr& begin, const Expr& end) {
    position.emplace_back();
    for_steps(begin, end, length, [&](const Expr& last) {
      position.back() = last;
      emitter_.for_each(extents, body, position);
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

void Tasks::branch(const Expr& condition, loop::Code::Body if_true, loop::Code::Body if_false) {
  if (condition.is_constant()) return emitter_.branch(condition, if_true, if_false);
  Expr first_count;
  emitter_.branch(
      condition,
      [&] {
        if_true();
        first_count = count_;
      },
      if_false);
  count_ = select(condition, first_count, count_);
}

bool stores_vectors(const Kernel& kernel, const Expr& axis) {
  for (size_t i = 0; i < kernel.targets.size(); ++i) {
    const DType dtype = kernel.element(i).dtype();
    if (!is_vector_type(dtype) || dtype == DType::Bool || !stride_along(kernel.offset(i), axis).is_one()) return false;
  }
  return !contains(kernel.condition(), axis);
}

void emit_stores(Emitter& emitter, const Kernel& kernel, const Exprs& exprs) {
  emitter.branch(
      exprs[0],
      [&] {
        std::vector<loop::Expr> elements;
        for (size_t i = 0; i < kernel.targets.size(); ++i) {
          const bool is_vector = exprs[1 + 2 * i].index_mask() != 0;
          elements.push_back(is_vector ? emitter.emit_wide(exprs[2 + 2 * i]) : emitter.emit(exprs[2 + 2 * i]));
        }
        for (size_t i = 0; i < kernel.targets.size(); ++i)
          emitter.store(kernel.targets[i], exprs[1 + 2 * i], elements[i]);
      },
      [] {});
}

void emit_stores(Emitter& emitter, const Kernel& kernel, const Exprs& position, const Exprs& reductions,
                 FunctionRef<Expr(size_t)> total) {
  const Exprs exprs = transform(kernel.exprs, [&](const Expr& expr, auto) -> Expr {
    if (expr.is(ExprKind::Index)) return position[expr.number()];
    const size_t which = std::find(reductions.begin(), reductions.end(), expr) - reductions.begin();
    return which == reductions.size() ? Expr() : total(which);
  });
  emit_stores(emitter, kernel, exprs);
}

void schedule_plain(Emitter& emitter, Kernel& kernel, Tasks& tasks) {
  if (emitter.unit.cpu.lanes() > 1 && !emitter.unit.options.optimize_size) kernel.exprs = with_wide_halves(kernel);
  if (const int axis = transposed_axis(kernel, emitter.unit.cpu.lanes()); axis >= 0)
    return schedule_transpose(emitter, kernel, tasks, axis);
  const int64_t grain = collect(kernel.exprs, ExprKind::Reduce).empty() ? kTaskGrain : 1;
  const bool has_vectors = can_use_vectors(kernel, emitter.unit.cpu.lanes());
  if (!has_vectors && (kernel.domain.empty() || !emitter.is_worth_unrolling(kernel.domain.back(), kernel.exprs))) {
    return tasks.for_each(
        kernel.domain, [&](const Exprs& position) { emit_stores(emitter, kernel, kernel.at(position)); }, grain);
  }
  const Expr& length = kernel.domain.back();
  Exprs outer(kernel.domain.begin(), kernel.domain.end() - 1);
  const bool splits_rows = tasks.is_parallel() && outer.empty();
  outer.push_back(splits_rows ? ceil_div(length, kTaskElements) : Expr(1));
  tasks.for_each(
      outer,
      [&](const Exprs& row) {
        const Expr start = row.back() * kTaskElements;
        const Expr count =
            splits_rows ? emitter.symbol(emitter.emit(minimum(length - start, kTaskElements)), {1, kTaskElements})
                        : length;
        const auto store_at = [&](const Expr& column) {
          Exprs position = row;
          position.back() = start + column;
          emit_stores(emitter, kernel, kernel.at(position));
        };
        has_vectors ? emitter.for_vectors(count, !kernel.is_ordered, store_at)
                    : emitter.for_unrolled("i", count, store_at);
      },
      std::max<int64_t>(1, grain / std::max<int64_t>(1, estimate(length))));
}

}  // namespace ingot::lowering
