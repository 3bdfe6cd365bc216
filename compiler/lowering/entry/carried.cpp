#include "compiler/lowering/entry/carried.h"

namespace ingot::lowering {

Carried::Carried(CallFrame& frame, const Op& op) : frame_(frame), op_(op) {
  for (size_t i = 0; i < op.results.size(); ++i) {
    variables_.push_back(op.kind == OpKind::While ? contents(op.arguments[i], op.operands[i])
                                                  : contents(op.results[i], nullptr));
    const char* name = op.results[i]->rank() == 0 ? "carried" : "size";
    for (loop::Expr& each : variables_.back()) each = frame.emitter.code.declare(name, each);
  }
}

// What goes into the variables of `target` from `source`, which may be null.
std::vector<loop::Expr> Carried::contents(const Value* target, Value* source) {
  Emitter& emitter = frame_.emitter;
  if (target->rank() == 0) return {emitter.emit(source ? load(source) : zero(target->dtype()))};
  std::vector<loop::Expr> sizes;
  for (int axis = 0; axis < target->rank(); ++axis) {
    if (target->owns_size(axis)) sizes.push_back(emitter.emit(source ? source->size(axis) : Expr(0)));
  }
  return sizes;
}

void Carried::bind(const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]->rank() == 0) frame_.define_scalar(values[i], variables_[i][0]);
    auto next = variables_[i].begin();
    for (int axis = 0; axis < values[i]->rank(); ++axis) {
      if (values[i]->owns_size(axis)) frame_.emitter.bind(values[i]->size(axis), *next++);
    }
  }
}

void Carried::assign(const Values& yields) {
  loop::Code& code = frame_.emitter.code;
  // All are read before any is assigned, since a loop's variables may swap.
  std::vector<std::pair<loop::Expr, loop::Expr>> assignments;
  for (size_t i = 0; i < op_.results.size(); ++i) {
    const std::vector<loop::Expr> values = contents(op_.results[i], yields[i]);
    for (size_t k = 0; k < values.size(); ++k) {
      assignments.emplace_back(variables_[i][k], op_.kind == OpKind::While ? code.let("next", values[k]) : values[k]);
    }
  }
  for (const auto& [variable, value] : assignments) code.assign(variable, value);
}

std::vector<loop::Expr> Carried::scalars() const {
  std::vector<loop::Expr> scalars(variables_.size());
  for (size_t i = 0; i < scalars.size(); ++i) {
    if (op_.results[i]->rank() == 0) scalars[i] = variables_[i][0];
  }
  return scalars;
}

}  // namespace ingot::lowering
