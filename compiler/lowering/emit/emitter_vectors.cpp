// Expressions that differ from lane to lane.
#include <algorithm>

#include "compiler/ir/range.h"
#include "compiler/ir/scalar.h"
#include "compiler/lowering/emit/emitter.h"
#include "compiler/lowering/emit/operators.h"
#include "compiler/lowering/emit/vector_math.h"

namespace ingot::lowering {
namespace {

// An i64 that moves by a fixed step, and whose lanes can be i32 for the use that `user` makes of it.
bool is_ramp(const Expr& user, const Expr& position, const Expr& axis) {
  const bool wraps = user.dtype() == DType::I32 || user.dtype() == DType::U32;
  return position.dtype() == DType::I64 && (wraps || fits(position.range(), DType::I32)) &&
         stride_along(position, axis);
}

bool works_on_ramps(const Expr& expr, const Expr& axis) {
  if (!(expr.is(ExprKind::Cast) && is_vector_type(expr.dtype())) && !is_comparison(expr.kind())) return false;
  return std::all_of(expr.args().begin(), expr.args().end(), [&](const Expr& arg) { return is_ramp(expr, arg, axis); });
}

bool is_widening_load(const Expr& expr, const Expr& axis) {
  if (!expr.is(ExprKind::Cast) || expr.dtype() != DType::F32 || !expr.arg(0).is(ExprKind::Load)) return false;
  const DType from = expr.arg(0).dtype();
  return (from == DType::F16 || from == DType::I8) && stride_along(offset_of(expr.arg(0)), axis).is_one();
}

// A conjunction of inequalities on ramps holds in all lanes if it holds in the first and the last.
bool is_convex(const Expr& condition, const Expr& axis) {
  const Exprs tests = flatten(condition, ExprKind::And);
  return std::all_of(tests.begin(), tests.end(), [&](const Expr& test) {
    if (!contains(test, axis)) return true;
    return (test.is(ExprKind::Less) || test.is(ExprKind::LessEqual)) && test.arg(0).dtype() == DType::I64 &&
           stride_along(test.arg(0), axis) && stride_along(test.arg(1), axis);
  });
}

bool is_zero_or_one(const Expr& stride) { return stride && stride.range().low >= 0 && stride.range().high <= 1; }

}  // namespace

bool suits_vectors(const Exprs& exprs, const Expr& axis) {
  int gain = 1;
  visit(exprs, [&](const Expr& expr) {
    if (!uses_axis(expr, axis)) return false;
    if (works_on_ramps(expr, axis) || is_widening_load(expr, axis)) return false;
    if (expr.is(ExprKind::When) && is_convex(expr.arg(0), axis)) {
      gain += suits_vectors({expr.arg(1), expr.arg(2)}, axis) ? 1 : -3;
      return false;
    }
    if (expr.is(ExprKind::Load)) {
      gain += expr.dtype() != DType::Bool && is_zero_or_one(stride_along(offset_of(expr), axis)) ? 1 : -2;
      return false;
    }
    const bool is_vector =
        expr.is(ExprKind::Reduce) ? is_vector_type(expr.dtype()) : !expr.is(ExprKind::When) && has_vector_form(expr);
    gain += !is_vector                                          ? -4
            : has_vector_math(expr.kind())                      ? 12
            : expr.is(ExprKind::Div) || expr.is(ExprKind::Sqrt) ? 3
                                                                : 1;
    return is_vector;
  });
  return gain > 0;
}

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
  const loop::Scalar scalar = loop::register_scalar(held.dtype());
  loop::Expr vector;
  if (!lanes.count && expr.is(ExprKind::Load) && expr.weight() <= 32) {
    std::vector<loop::Expr> elements;
    for (int lane = 0; lane < lanes.width; ++lane) elements.push_back(emit(at_lane(held, lane)));
    vector = loop::node(loop::Op::Vector, {scalar, lanes.width}, elements);
  } else {
    const loop::Expr buffer = code.local("lanes", scalar, lanes.width);
    for_range("lane", 0, lanes.count ? lanes.count : Expr(lanes.width), [&](const Expr& lane) {
      const loop::Expr element = emit(at_lane(held, lane));
      code.store(buffer, emit(lane), element);
    });
    vector = loop::load(buffer, loop::i64(0), lanes.width, lane_count());
  }
  return loop::convert(loop::register_scalar(expr.dtype()), vector);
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
  const auto contiguous = [&] {
    const Address from = address(read.value(), at_lane(offset, 0));
    return loop::load(from.pointer, from.index, lanes_.width, lane_count());
  };
  if (stride.is_one()) return contiguous();
  return emit_choice(equal(stride, 1), contiguous, [&] { return emit_wide(at_lane(read, 0)); },
                     {loop::register_scalar(read.dtype()), lanes_.width});
}

loop::Expr Emitter::emit_vector_when(const Expr& expr) {
  const Expr& condition = expr.arg(0);
  const Expr& guarded = expr.arg(1);
  const loop::Type type{loop::register_scalar(expr.dtype()), lanes_.width};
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
    return loop::node(loop::Op::LoadWiden, {loop::Scalar::F32, lanes_.width}, {from.pointer, from.index});
  }
  if (works_on_ramps(expr, lane)) {
    if (expr.is(ExprKind::Cast)) return emit_ramp(expr.arg(0), loop::register_scalar(expr.dtype()));
    const loop::Expr first = emit_ramp(expr.arg(0), loop::Scalar::I32);
    return lower_operator(unit, code, expr, {first, emit_ramp(expr.arg(1), loop::Scalar::I32)});
  }
  return has_vector_form(expr) ? emit_operator(expr) : emit_lane_by_lane(expr);
}

}  // namespace ingot::lowering
