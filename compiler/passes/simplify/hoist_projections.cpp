#include "compiler/passes/simplify/hoist_projections.h"

#include "compiler/ir/polynomial.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// A loop with a counter from zero, and the part of its body that depends on nothing else that varies.
struct Sweep {
  Value* counter = nullptr;
  ValueSet inside;
  // What the counter is below: by the loop's condition, and by the checks passed so far.
  Exprs limits;
  ValueSet stepwise;
  ExprMap<Value*> over_all_steps;
};

// Then a tensor that exists bounds the number of steps, and so the memory that all their products take.
bool reads_a_row_each_step(const Expr& element, const Expr& step) {
  for (const Expr& read : collect({element}, ExprKind::Load)) {
    for (const Expr& position : read.args()) {
      const std::optional<Linear> linear = split_linear(position, step);
      if (linear && linear->slope.as_int().value_or(0) != 0) return true;
    }
  }
  return false;
}

class HoistProjections : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override { return has_loops(function); }

  static bool is_stepwise(const Sweep& sweep, const Expr& formula, const Shape& domain) {
    return !mentions_any(domain, sweep.inside) && !mentions({formula}, [&](const Value* value) {
      return value != sweep.counter && sweep.inside.contains(value) && !sweep.stepwise.contains(value);
    });
  }

  // `formula` at every step, with the step as a new first axis. Null unless that is provably safe.
  Value* compute_all_steps(Sweep& sweep, const Expr& formula, const Shape& domain) {
    if (const auto found = sweep.over_all_steps.find(formula); found != sweep.over_all_steps.end()) {
      Value* earlier = found->second;
      if (earlier && axes_from(earlier->shape(), 1) == builder().resolve(map(domain))) return earlier;
    }
    Expr steps = sweep.limits[0];
    for (const Expr& limit : sweep.limits) steps = minimum(steps, limit);
    Shape shape = map(domain);
    shape.insert(shape.begin(), maximum(map(steps), 0));
    shape = builder().resolve(shape);
    // Unlike the size, this extent lets the prover see the limits.
    const Expr step = index(0, builder().resolve(map(steps)));

    bool is_complete = true;
    const Expr element = transform(formula, [&](const Expr& expr, Recurse recurse) -> Expr {
      if (expr == cast(DType::I64, load(sweep.counter))) return step;
      if (expr.value() == sweep.counter) return cast(expr.dtype(), step);
      if (expr.is(ExprKind::Index)) return index(expr.number() + 1, shape[expr.number() + 1]);
      if (!expr.value()) return {};
      if (expr.is(ExprKind::Size)) return map(expr);
      Exprs position;
      for (const Expr& arg : expr.args()) position.push_back(recurse(arg));
      if (!sweep.inside.contains(expr.value())) return load(map(expr.value()), position);
      Value* source = compute_all_steps(sweep, formula_of(expr.value()), expr.value()->shape());
      is_complete &= source != nullptr;
      position.insert(position.begin(), step);
      return source ? load(source, position) : zero(expr.dtype());
    });
    for (const Expr& size : shape) is_complete &= size.range().low >= 0;
    const bool is_safe =
        is_complete && reads_a_row_each_step(element, step) && is_safe_anywhere({builder().resolve(element)});
    return sweep.over_all_steps[formula] = is_safe ? builder().compute_all(shape, {element})[0] : nullptr;
  }

  void hoist_from(const Op& loop, Value* counter) {
    Sweep sweep{counter, values_inside(loop)};
    sweep.limits = counter_limits(loop.condition, counter, sweep.inside);
    // A loop that may stop early could waste most of the work.
    if (sweep.limits.size() != flatten(loop.condition, ExprKind::And).size()) return;
    const Expr step = cast(DType::I64, load(counter));
    for (const Op* op : loop.regions[1].ops) {
      if (op->kind == OpKind::Check) {
        for (const Expr& limit : counter_limits(op->condition, counter, sweep.inside)) sweep.limits.push_back(limit);
      }
      if (op->kind != OpKind::Compute) continue;
      builder().set_origins(op->origins);
      for (const Expr& product :
           collect(op->exprs, [](const Expr& e) { return e.is(ExprKind::Reduce) || e.is(ExprKind::When); })) {
        if (!is_product(product) || !is_float(product.dtype()) || !is_stepwise(sweep, product, op->domain) ||
            !mentions_any({product}, sweep.inside)) {
          continue;
        }
        Value* all_steps = compute_all_steps(sweep, product, op->domain);
        if (all_steps) hoisted_[op].emplace(product, Hoisted{all_steps, step});
      }
      for (const Value* result : op->results) {
        if (is_stepwise(sweep, formula_of(result), op->domain)) sweep.stepwise.insert(result);
      }
    }
  }

  void rewrite(const Op& op) override {
    for (size_t i = 0; i < op.arguments.size(); ++i) {
      if (is_counter(op, i) && load(op.operands[i]).is_zero()) hoist_from(op, op.arguments[i]);
    }
    current_ = &op;
    copy(op);
    hoisted_.erase(&op);
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const auto products = expr.is(ExprKind::Reduce) ? hoisted_.find(current_) : hoisted_.end();
    if (products == hoisted_.end()) return {};
    const auto found = products->second.find(expr);
    if (found == products->second.end()) return {};
    Exprs position = {recurse(found->second.step)};
    for (const Expr& axis : indices(current_->domain)) position.push_back(recurse(axis));
    return load(found->second.all_steps, position);
  }

  struct Hoisted {
    Value* all_steps;
    Expr step;
  };
  std::unordered_map<const Op*, ExprMap<Hoisted>> hoisted_;
  const Op* current_ = nullptr;
};

}  // namespace

void hoist_projections(Program& program) { HoistProjections(program).run(); }

}  // namespace ingot::passes
