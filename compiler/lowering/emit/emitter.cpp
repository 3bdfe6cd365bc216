// Scalars, addresses and loops.
#include "compiler/lowering/emit/emitter.h"

#include <algorithm>
#include <map>

#include "compiler/lowering/emit/lower_operator.h"
#include "compiler/support/error.h"

namespace ingot::lowering {

const Emitter::Known* Emitter::recall(const Expr& expr) const {
  const auto found = known_.find(expr);
  if (found == known_.end()) return nullptr;
  const Known& known = found->second;
  return known.depth <= code.depth() && code.block_id(known.depth) == known.block ? &known : nullptr;
}

void Emitter::remember(int depth, const Expr& expr, const loop::Expr& value) {
  known_[expr] = {value, depth, code.block_id(depth)};
}

Expr Emitter::symbol(const loop::Expr& value, Range range) {
  Value* stand_in = symbols_.new_value({DType::I64, {}}, nullptr, 0);
  stand_in->range = range;
  bind(load(stand_in), value);
  return load(stand_in);
}

Expr Emitter::below(const Expr& number, const Expr& end) {
  if (end.is_one()) return 0;
  return number.is_constant() ? number : symbol(emit(number), {0, std::min(end.range().high, int64_t{1} << 56) - 1});
}

Value* Emitter::local_tensor(std::string_view hint, DType dtype, int64_t count) {
  Value* tensor = stand_in(dtype);
  locals_[tensor] = code.local(hint, loop::memory_scalar(dtype), count);
  local_depths_[tensor] = code.depth();
  return tensor;
}

Value* Emitter::view_local(const Value* local, DType dtype) {
  Value* view = stand_in(dtype);
  locals_[view] = code.let("elements", loop::bitcast(loop::pointer_to(loop::memory_scalar(dtype)), locals_.at(local)));
  local_depths_[view] = code.depth();
  return view;
}

loop::Type Emitter::vector_type(DType dtype, int width) const {
  return {width == 1 ? loop::register_scalar(dtype) : lane_scalar(dtype, lanes_.lane_bytes), width};
}

loop::Expr Emitter::spread(const loop::Expr& value, DType dtype, int width) const {
  if (value->type.lanes == width) return value;
  const loop::Type type = vector_type(dtype, width);
  const bool is_literal = value->op == loop::Op::Constant && type.scalar != value->type.scalar;
  return is_literal ? loop::constant(type, value->bits) : loop::splat(loop::convert(type.scalar, value), width);
}

loop::Expr Emitter::emit_wide(const Expr& expr) { return spread(emit(expr), expr.dtype(), lanes_.width); }

loop::Expr Emitter::pointer(const Value* tensor) {
  const auto found = locals_.find(tensor);
  return found == locals_.end() ? environment_.pointer(tensor) : found->second;
}

int Emitter::depth_of(const Expr& expr) {
  int depth = 0;
  visit({expr}, [&](const Expr& part) {
    if (part.is(ExprKind::Add) || part.is(ExprKind::Mul) || part.is_constant()) return true;
    const Known* known = recall(part);
    depth = std::max(depth, known ? known->depth : part.value() && part.is_uniform() ? 0 : code.depth());
    return false;
  });
  return depth;
}

void Emitter::prepare_indices(const Exprs& terms, bool is_guarded) {
  visit(terms, [&](const Expr& part) {
    if (part.is(ExprKind::When) && !is_guarded) {
      prepare_indices(part.args(), true);
      return false;
    }
    const bool is_atom = part.dtype() == DType::I64 && !part.is(ExprKind::Add) && !part.is(ExprKind::Mul);
    const bool is_invariant = is_guarded ? part.is_uniform() : part.index_mask() == 0 && part.inner_mask() == 0;
    if (is_atom && is_invariant) emit(part);
    return !is_atom;
  });
}

// Sums and products are written out in the block at `depth`. Null if some atom is not ready there.
loop::Expr Emitter::emit_index_at(int depth, const Expr& expr) {
  if (depth == code.depth() || expr.is_constant()) return emit(expr);
  if (const Known* known = recall(expr); known && known->depth <= depth) return known->value;
  if (expr.value()) return expr.is_uniform() && !recall(expr) ? environment_.scalar(expr) : nullptr;
  if (!expr.is(ExprKind::Add) && !expr.is(ExprKind::Mul)) return nullptr;
  std::vector<loop::Expr> args;
  for (const Expr& arg : expr.args()) {
    if (!args.emplace_back(emit_index_at(depth, arg))) return nullptr;
  }
  return lower_operator(unit, code, expr, args);
}

// The terms of the offset go to the pointer loop by loop, outermost first. What the innermost loop changes, and the
// constant, stay in the index, where they fit an addressing mode.
Emitter::Address Emitter::address(const Value* tensor, const Expr& offset) {
  std::map<int, Expr> by_depth;
  const int first_depth = local_depths_.contains(tensor)         ? local_depths_[tensor]
                          : environment_.pointers_are_parameters ? 0
                                                                 : code.depth();
  loop::Expr base = pointer(tensor);
  Expr fixed = 0;
  for (const Expr& term : offset.is(ExprKind::Add) ? offset.args() : Exprs{offset}) {
    const int depth = base->op == loop::Op::Variable ? std::max(first_depth, depth_of(term)) : code.depth();
    Expr& sum = term.is_constant() ? fixed : by_depth[depth];
    sum = sum ? sum + term : term;
  }
  Expr done = 0;
  loop::Expr index = loop::i64(0);
  for (const auto& [depth, part] : by_depth) {
    const loop::Expr step = depth < code.depth() ? emit_index_at(depth, part) : nullptr;
    if (!step) {
      index = index + emit(part);
      continue;
    }
    done = done + part;
    const Expr key = Expr::make(ExprKind::Size, DType::U64, {done}, 0, const_cast<Value*>(tensor));
    if (!recall(key)) remember(depth, key, code.temporary_at(depth, loop::offset(base, step), "row"));
    base = recall(key)->value;
  }
  return {base, index + emit(fixed)};
}

void Emitter::store(const Value* tensor, const Expr& offset, const loop::Expr& value) {
  const bool is_vector = value->type.lanes > 1;
  if (is_vector && is_half(tensor->dtype())) return store_lane_by_lane(tensor, offset, value);
  const Address to = address(tensor, is_vector ? at_lane(offset, 0) : offset);
  code.store(to.pointer, to.index, value, is_vector ? lane_count() : nullptr);
}

void Emitter::prefetch(const Expr& read, int64_t count, loop::PrefetchFor use) {
  for (int64_t element = 0; element < count; element += kCacheLineBytes / byte_size(read.dtype())) {
    const Address from = address(read.value(), offset_of(read) + element);
    code.evaluate(
        loop::node(loop::Op::Prefetch, {}, {loop::offset(from.pointer, from.index)}, static_cast<uint64_t>(use)));
  }
}

loop::Expr Emitter::emit(const Expr& expr) {
  if (expr.is_constant()) {
    const Bits bits = expr.dtype() == DType::String ? unit.weights.add_string(expr.bits()) : expr.bits();
    return loop::constant({loop::register_scalar(expr.dtype())}, bits);
  }
  if (const Known* known = recall(expr)) return known->value;
  if (expr.value() && expr.is_uniform()) return environment_.scalar(expr);
  loop::Expr value = code.temporary(expr.index_mask() != 0 ? emit_vector(expr) : emit_scalar(expr));
  bind(expr, value);
  return value;
}

loop::Expr Emitter::emit_choice(const Expr& condition, FunctionRef<loop::Expr()> if_true,
                                FunctionRef<loop::Expr()> if_false, loop::Type type) {
  loop::Expr chosen = code.declare("chosen", loop::splat(loop::constant({type.scalar}, 0), type.lanes));
  branch(condition, [&] { code.assign(chosen, if_true()); }, [&] { code.assign(chosen, if_false()); });
  return chosen;
}

loop::Expr Emitter::emit_scalar(const Expr& expr) {
  // One instruction on most CPUs, where a cast from float16 is a call.
  if (expr.is(ExprKind::Cast) && expr.dtype() == DType::F32 && expr.arg(0).is(ExprKind::Load) &&
      expr.arg(0).dtype() == DType::F16 && !expr.arg(0).is_uniform()) {
    const Address from = address(expr.arg(0).value(), offset_of(expr.arg(0)));
    return loop::node(loop::Op::LoadWiden, {loop::Scalar::F32}, {from.pointer, from.index});
  }
  switch (expr.kind()) {
    case ExprKind::Load: {
      const Address from = address(expr.value(), offset_of(expr));
      return loop::convert(loop::register_scalar(expr.dtype()), loop::load(from.pointer, from.index));
    }
    case ExprKind::When:
      return emit_choice(
          expr.arg(0), [&] { return emit(expr.arg(1)); }, [&] { return emit(expr.arg(2)); },
          {loop::register_scalar(expr.dtype())});
    case ExprKind::Reduce: return emit_reduction(expr);
    default: return emit_operator(expr);
  }
}

loop::Expr Emitter::emit_operator(const Expr& expr) {
  const auto operand = [&](const Expr& arg) {
    return expr.index_mask() != 0 ? code.temporary(emit_wide(arg)) : emit(arg);
  };
  if (fuses_multiply_add && unit.cpu.has(kFma) && expr.is(ExprKind::Add) && expr.dtype() == DType::F32) {
    for (int side = 0; side < 2; ++side) {
      const Expr& product = expr.arg(side);
      if (!product.is(ExprKind::Mul) || product.index_mask() != expr.index_mask()) continue;
      const loop::Expr a = operand(product.arg(0));
      const loop::Expr b = operand(product.arg(1));
      return loop::mul_add(a, b, operand(expr.arg(1 - side)));
    }
  }
  std::vector<loop::Expr> args;
  for (const Expr& arg : expr.args()) {
    args.push_back(args.empty() && expr.is(ExprKind::Select) ? emit(arg) : operand(arg));
  }
  return lower_operator(unit, code, expr, args);
}

void Emitter::for_range(std::string_view hint, const Expr& begin, const Expr& end, Step body) {
  if (less(begin, end).is_false()) return;
  if ((end - begin).is_one()) return body(begin);
  const Range range{begin.range().low, std::min(end.range().high, int64_t{1} << 56) - 1};
  const loop::Expr first = emit(begin);
  code.for_loop(hint, first, emit(end), 1, [&](const loop::Expr& counter) { body(symbol(counter, range)); });
}

void Emitter::for_unrolled(std::string_view hint, const Expr& count, int steps, Step body) {
  const Expr groups = maximum(count, 0) / steps;
  for_range(hint, 0, groups, [&](const Expr& group) {
    // A step may store what an earlier one loaded.
    for (int step = 0; step < steps; ++step) code.scope([&] { body(group * steps + step); });
  });
  for_range(hint, groups * steps, count, [&](const Expr& step) { code.scope([&] { body(step); }); });
}

void Emitter::for_each(const Exprs& extents, FunctionRef<void(const Exprs&)> body, Exprs outer) {
  if (outer.size() == extents.size()) return body(outer);
  outer.emplace_back();
  for_range("i", 0, extents[outer.size() - 1], [&](const Expr& position) {
    outer.back() = position;
    for_each(extents, body, outer);
  });
}

void Emitter::branch(const Expr& condition, loop::Code::Body if_true, loop::Code::Body if_false) {
  if (condition.is_constant()) return condition.is_true() ? if_true() : if_false();
  code.if_else(emit(condition), if_true, if_false);
}

void Emitter::with_lanes(Lanes lanes, Step body) {
  if (lanes.width == 1 || lanes.count == Expr(lanes.width)) lanes.count = Expr();
  std::swap(lanes_, lanes);
  body(lanes_.lane());
  lanes_ = lanes;
}

void Emitter::for_vectors(const Expr& extent, Vectors vectors, bool may_overlap, Step body) {
  const int width = vectors.lanes;
  const auto vector_at = [&](const Expr& start, const Expr& count) {
    with_lanes({width, count, vectors.lane_bytes}, [&](const Expr& lane) { body(start + lane); });
  };
  if (may_overlap && extent.as_int().value_or(0) >= width) {
    return for_range("v", 0, ceil_div(extent, width),
                     [&](const Expr& v) { vector_at(minimum(v * width, extent - width), {}); });
  }
  const Expr whole = maximum(extent, 0) / width;
  const Expr rest = maximum(extent, 0) % width;
  for_range("v", 0, whole, [&](const Expr& v) { vector_at(v * width, {}); });
  branch(less(0, rest), [&] { vector_at(whole * width, rest); }, [] {});
}

}  // namespace ingot::lowering
