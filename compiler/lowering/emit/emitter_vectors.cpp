// Expressions that differ from lane to lane.
#include <algorithm>

#include "compiler/lowering/emit/emitter.h"
#include "compiler/lowering/emit/lower_operator.h"
#include "compiler/lowering/schedule/double_vectors.h"

namespace ingot::lowering {

loop::Expr Emitter::emit_ramp(const Expr& position, loop::Scalar scalar) {
  const int width = lanes_.width;
  const auto narrow = [&](const Expr& part) { return loop::splat(emit(cast(DType::I32, part)), width); };
  const Expr stride = stride_along(position, lanes_.lane());
  loop::Expr ramp = narrow(at_lane(position, 0));
  if (!stride.is_zero()) {
    std::vector<loop::Expr> steps;
    for (int lane = 0; lane < width; ++lane) steps.push_back(loop::constant(loop::kI32, lane));
    const loop::Expr lanes = loop::node(loop::Op::Vector, {loop::Scalar::I32, width}, steps);
    ramp = ramp + (stride.is_one() ? lanes : lanes * narrow(stride));
  }
  return code.temporary(loop::convert(scalar, ramp));
}

loop::Expr Emitter::emit_lane_by_lane(const Expr& expr) {
  const Lanes lanes = lanes_;
  const Expr held = expr.dtype() == DType::Bool ? cast(DType::I32, expr) : expr;
  const loop::Scalar scalar = vector_type(held.dtype(), lanes.width).scalar;
  loop::Expr vector;
  if (!lanes.count && expr.is(ExprKind::Load) && expr.weight() <= 32) {
    std::vector<loop::Expr> elements;
    for (int lane = 0; lane < lanes.width; ++lane) elements.push_back(loop::convert(scalar, emit(at_lane(held, lane))));
    vector = loop::node(loop::Op::Vector, {scalar, lanes.width}, elements);
  } else {
    const loop::Expr buffer = code.local("lanes", scalar, lanes.width);
    for_range("lane", 0, lanes.count ? lanes.count : Expr(lanes.width), [&](const Expr& lane) {
      for (const Expr& reduction : collect({held}, ExprKind::Reduce))
        follow(plan_of(reduction), at_lane(reduction, lane));
      const loop::Expr element = emit(at_lane(held, lane));
      code.store(buffer, emit(lane), element);
    });
    vector = loop::load(buffer, loop::i64(0), lanes.width, lane_count());
  }
  return expr.dtype() == DType::Bool ? loop::convert(loop::Scalar::Bool, vector) : vector;
}

void Emitter::store_lane_by_lane(const Value* tensor, const Expr& offset, const loop::Expr& vector) {
  const loop::Expr buffer = code.local("lanes", vector->type.scalar, lanes_.width);
  code.store(buffer, loop::i64(0), vector);
  for_range("lane", 0, lanes_.count ? lanes_.count : Expr(lanes_.width),
            [&](const Expr& lane) { store(tensor, at_lane(offset, lane), loop::load(buffer, emit(lane))); });
}

loop::Expr Emitter::emit_vector_load(const Expr& read) {
  const Expr offset = offset_of(read);
  const Expr stride = stride_along(offset, lanes_.lane());
  if (read.dtype() == DType::Bool || !is_zero_or_one(stride)) return emit_lane_by_lane(read);
  const loop::Type type = vector_type(read.dtype(), lanes_.width);
  const auto contiguous = [&] {
    const Address from = address(read.value(), at_lane(offset, 0));
    const loop::Expr stored = loop::load(from.pointer, from.index, lanes_.width, lane_count());
    return stored->type == type ? stored : loop::node(loop::Op::LoadWiden, type, stored->args);
  };
  if (stride.is_one()) return contiguous();
  return emit_choice(equal(stride, 1), contiguous, [&] { return emit_wide(at_lane(read, 0)); }, type);
}

loop::Expr Emitter::emit_vector_when(const Expr& expr) {
  const Expr& condition = expr.arg(0);
  const Expr& guarded = expr.arg(1);
  const loop::Type type = vector_type(expr.dtype(), lanes_.width);
  const auto taken = [&] { return emit_wide(guarded); };
  if (condition.index_mask() != 0) {
    if (!is_convex(condition, lanes_.lane())) return emit_lane_by_lane(expr);
    const Expr last = (lanes_.count ? lanes_.count : Expr(lanes_.width)) - 1;
    return emit_choice(
        at_lane(condition, 0) & at_lane(condition, last), taken, [&] { return emit_lane_by_lane(expr); }, type);
  }
  // Padding chooses between two addresses, which needs no branch.
  if (guarded.is(ExprKind::Load) && expr.dtype() == DType::F32 && expr.arg(2).is_constant() &&
      collect(guarded.args(), [](const Expr& e) { return e.is(ExprKind::Load) && !e.is_uniform(); }).empty() &&
      stride_along(offset_of(guarded), lanes_.lane()).is_one()) {
    Array padding(DType::F32, {lanes_.width});
    for (int lane = 0; lane < lanes_.width; ++lane) padding.set_bits(lane, expr.arg(2).bits());
    const Address from = address(guarded.value(), at_lane(offset_of(guarded), 0));
    const loop::Expr outside = unit.weights_pointer(type.scalar, unit.weights.add(padding));
    const loop::Expr inside = loop::bitcast(outside->type, loop::offset(from.pointer, from.index));
    return loop::load(loop::select(emit(condition), inside, outside), loop::i64(0), lanes_.width, lane_count());
  }
  return emit_choice(condition, taken, [&] { return emit_wide(expr.arg(2)); }, type);
}

loop::Expr Emitter::emit_vector(const Expr& expr) {
  const Expr lane = lanes_.lane();
  if (expr.is(ExprKind::Load)) return emit_vector_load(expr);
  if (expr.is(ExprKind::When)) return emit_vector_when(expr);
  if (expr.is(ExprKind::Reduce)) {
    const bool is_ragged =
        std::any_of(expr.args().begin() + 1, expr.args().end(), [](const Expr& k) { return k.index_mask() != 0; });
    return is_ragged ? emit_lane_by_lane(expr) : emit_reduction(expr);
  }
  if (!lanes_.count && is_widening_load(expr, lane)) {
    const Address from = address(expr.arg(0).value(), at_lane(offset_of(expr.arg(0)), 0));
    const loop::Type floats{loop::Scalar::F32, lanes_.width};
    if (expr.arg(0).dtype() != DType::BF16) return loop::node(loop::Op::LoadWiden, floats, {from.pointer, from.index});
    const loop::Expr bits =
        loop::node(loop::Op::LoadWiden, {loop::Scalar::I32, lanes_.width}, {from.pointer, from.index});
    return loop::bitcast(floats, loop::binary(loop::Op::ShiftLeft, bits, loop::constant(bits->type, 16)));
  }
  if (works_on_ramps(expr, lane)) {
    if (expr.is(ExprKind::Cast)) return emit_ramp(expr.arg(0), loop::register_scalar(expr.dtype()));
    const loop::Expr first = emit_ramp(expr.arg(0), loop::Scalar::I32);
    return lower_operator(unit, code, expr, {first, emit_ramp(expr.arg(1), loop::Scalar::I32)});
  }
  return has_vector_form(expr) || has_double_form(expr) ? emit_operator(expr) : emit_lane_by_lane(expr);
}

}  // namespace ingot::lowering
