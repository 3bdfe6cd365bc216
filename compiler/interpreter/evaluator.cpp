#include "compiler/interpreter/evaluator.h"

#include <fmt/core.h>

#include "compiler/ir/scalar.h"
#include "compiler/support/error.h"

namespace ingot {

using ir::ExprKind;

int Evaluator::add(const ir::Expr& expr) {
  if (const auto found = handles_.find(expr); found != handles_.end()) return found->second;
  Node node{expr.kind(), expr.dtype(), expr.dtype(), expr.is_uniform(), expr.inner_mask() != 0, expr.number(), {}};
  if (!expr.is(ExprKind::Index)) {
    for (const ir::Expr& arg : expr.args()) node.args.push_back(add(arg));
  }
  if (!expr.args().empty()) node.operand_type = expr.arg(0).dtype();
  if (expr.is(ExprKind::Load)) {
    node.tensor = &bindings_.tensor(expr.value());
    // An update may change a scalar that it also reads.
    node.is_uniform = false;
  }
  for (const int arg : node.args) node.is_uniform &= nodes_[arg].is_uniform;
  if (expr.is(ExprKind::Constant) || expr.is(ExprKind::Size)) {
    node.value = expr.is_constant() ? expr.bits() : bindings_.size(expr.value(), expr.number());
    node.stamp = 1;
  }
  nodes_.push_back(std::move(node));
  return handles_[expr] = static_cast<int>(nodes_.size()) - 1;
}

void Evaluator::move_to(const Ints& position) {
  position_ = &position;
  ++outer_stamp_;
}

Bits Evaluator::evaluate(int handle) {
  Node& node = nodes_[handle];
  const uint64_t stamp = node.is_uniform ? 1 : node.uses_inner ? inner_stamp_ : outer_stamp_;
  if (node.stamp != stamp) {
    node.value = compute(node);
    node.stamp = stamp;
  }
  return node.value;
}

Bits Evaluator::load(const Node& node) {
  const Ints& shape = node.tensor->shape();
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto at = static_cast<int64_t>(evaluate(node.args[axis]));
    if (at < 0 || at >= shape[axis]) {
      throw InternalError(fmt::format("unchecked index {} on axis {} of shape {}", at, axis, to_string(shape)));
    }
    position = position * shape[axis] + at;
  }
  return node.tensor->bits_at(position);
}

void Evaluator::accumulate(const Node& node, size_t axis, ExprKind combiner, Bits& total, double* sum) {
  if (axis == node.args.size()) {
    const Bits term = evaluate(node.args[0]);
    if (sum) {
      *sum += bits_to_double(node.dtype, term);
    } else {
      total = ir::evaluate_operator(combiner, node.dtype, total, term);
    }
    return;
  }
  const Node& inner = nodes_[node.args[axis]];
  const auto extent = static_cast<int64_t>(evaluate(inner.args[0]));
  for (int64_t k = 0; k < extent; ++k) {
    inner_[inner.number] = k;
    ++inner_stamp_;
    accumulate(node, axis + 1, combiner, total, sum);
  }
}

Bits Evaluator::compute(Node& node) {
  switch (node.kind) {
    case ExprKind::Index: return (*position_)[node.number];
    case ExprKind::Inner: return inner_[node.number];
    case ExprKind::Load: return load(node);
    case ExprKind::Reduce: {
      const auto reducer = static_cast<ir::Reducer>(node.number);
      // The reference should not depend on the order of a sum.
      const bool is_float_sum = reducer == ir::Reducer::Sum && is_float(node.dtype);
      double sum = 0;
      Bits total = is_float_sum ? 0 : ir::reducer_identity(reducer, node.dtype).bits();
      accumulate(node, 1, ir::reducer_operator(reducer, node.dtype), total, is_float_sum ? &sum : nullptr);
      return is_float_sum ? bits_from_double(node.dtype, sum) : total;
    }
    case ExprKind::When: return evaluate(node.args[evaluate(node.args[0]) ? 1 : 2]);
    case ExprKind::Select: {
      const Bits if_true = evaluate(node.args[1]);
      const Bits if_false = evaluate(node.args[2]);
      return evaluate(node.args[0]) ? if_true : if_false;
    }
    case ExprKind::Broadcast:
      for (const int arg : node.args) {
        if (evaluate(arg) != 1) return evaluate(arg);
      }
      return 1;
    case ExprKind::Cast: return ir::evaluate_cast(node.dtype, node.operand_type, evaluate(node.args[0]));
    case ExprKind::Bitcast: return wrap_bits(node.dtype, evaluate(node.args[0]));
    default: break;
  }
  Bits result = evaluate(node.args[0]);
  if (node.args.size() == 1) return ir::evaluate_operator(node.kind, node.operand_type, result, 0);
  const bool is_index_arithmetic =
      node.dtype == DType::I64 && (node.kind == ExprKind::Add || node.kind == ExprKind::Mul);
  for (size_t i = 1; i < node.args.size(); ++i) {
    const Bits next = evaluate(node.args[i]);
    result = !is_index_arithmetic         ? ir::evaluate_operator(node.kind, node.operand_type, result, next)
             : node.kind == ExprKind::Add ? result + next
                                          : result * next;
  }
  return result;
}

}  // namespace ingot
