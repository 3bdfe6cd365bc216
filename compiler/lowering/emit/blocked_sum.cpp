#include "compiler/lowering/emit/blocked_sum.h"

#include <algorithm>

#include "compiler/ir/axes.h"

namespace ingot::lowering {

BlockedSum::BlockedSum(Emitter& emitter, std::vector<loop::Expr> accumulators, int64_t block_steps)
    : emitter_(emitter), accumulators_(std::move(accumulators)), block_steps_(block_steps) {
  if (block_steps_ == 0) return;
  const loop::Type type = accumulators_[0]->type;
  running_totals_ = code_.local("running_totals", type.scalar, std::ssize(accumulators_) * type.lanes);
  has_running_totals_ = code_.declare("has_running_totals", loop::constant(loop::kBool, 0));
  steps_in_block_ = code_.declare("steps_in_block", loop::i64(0));
}

loop::Expr BlockedSum::place_of(size_t accumulator) const {
  return loop::i64(static_cast<int64_t>(accumulator) * accumulators_[0]->type.lanes);
}

loop::Expr BlockedSum::running_total(size_t accumulator) const {
  return loop::load(running_totals_, place_of(accumulator), accumulators_[0]->type.lanes);
}

void BlockedSum::end_block() {
  const loop::Expr zero = loop::number(accumulators_[0], 0);
  code_.if_then(loop::unary(loop::Op::Not, has_running_totals_), [&] {
    for (size_t n = 0; n < accumulators_.size(); ++n) code_.store(running_totals_, place_of(n), zero);
    code_.assign(has_running_totals_, loop::constant(loop::kBool, 1));
  });
  for (size_t n = 0; n < accumulators_.size(); ++n) {
    const loop::Expr before = code_.let("before", running_total(n));
    const loop::Expr after = code_.let("after", before + accumulators_[n]);
    code_.store(running_totals_, place_of(n), after);
    const loop::Expr error = code_.let("error", accumulators_[n] - (after - before));
    // An infinite total has no error to carry, and would turn into NaN.
    const loop::Expr is_finite = loop::equal(after - after, zero);  // NOLINT(misc-redundant-expression)
    code_.assign(accumulators_[n], loop::select(is_finite, error, zero));
  }
}

void BlockedSum::reserve(const Expr& steps) {
  if (block_steps_ == 0) return;
  const loop::Expr more = emitter_.emit(steps);
  code_.assign(steps_in_block_, steps_in_block_ + more);
  code_.if_then(loop::less(loop::i64(block_steps_), steps_in_block_), [&] {
    end_block();
    code_.assign(steps_in_block_, more);
  });
}

void BlockedSum::for_ranges(const Expr& count, int64_t steps, FunctionRef<void(const Expr&, const Expr&)> body) {
  const int64_t length = std::max<int64_t>(1, block_steps_ / steps);
  if (block_steps_ == 0 || count.range().high <= length) {
    reserve(count * steps);
    return body(0, count);
  }
  // Ranges of equal length, where there are such, need no test for a short last one.
  const bool divides = (count % length).is_zero();
  emitter_.for_range("block", 0, ceil_div(count, length), [&](const Expr& block) {
    const Expr begin = block * length;
    const Expr taken = divides ? Expr(length) : minimum(count - begin, length);
    reserve(taken * steps);
    body(begin, emitter_.symbol(emitter_.emit(begin + taken), {0, std::min(count.range().high, int64_t{1} << 56)}));
  });
}

void BlockedSum::for_inner(const Exprs& axes, const Exprs& exprs, int64_t steps, FunctionRef<void(const Exprs&)> body) {
  if (block_steps_ == 0) return emitter_.for_inner(axes, exprs, body);
  if (axes.empty()) {
    reserve(steps);
    return body(exprs);
  }
  const Exprs rest = axes_from(axes, 1);
  auto rest_steps = static_cast<double>(steps);
  for (const Expr& axis : rest) rest_steps *= static_cast<double>(axis.range().high) + 1;
  const auto take_step = [&](const Expr& k, bool is_reserved) {
    Exprs inner = Emitter::at_step(rest, axes[0], k);
    std::erase(inner, Expr(0));
    const Exprs now = Emitter::at_step(exprs, axes[0], k);
    is_reserved ? emitter_.for_inner(inner, now, body) : for_inner(inner, now, steps, body);
  };
  if (!rest.empty() && rest_steps > static_cast<double>(block_steps_))
    return emitter_.for_range("k", 0, axes[0].arg(0), [&](const Expr& k) { take_step(k, false); });
  for_ranges(axes[0].arg(0), static_cast<int64_t>(rest_steps), [&](const Expr& begin, const Expr& end) {
    emitter_.for_range("k", begin, end, [&](const Expr& k) { take_step(k, true); });
  });
}

void BlockedSum::finish() {
  if (block_steps_ == 0) return;
  code_.if_then(has_running_totals_, [&] {
    for (size_t n = 0; n < accumulators_.size(); ++n)
      code_.assign(accumulators_[n], running_total(n) + accumulators_[n]);
  });
}

}  // namespace ingot::lowering
