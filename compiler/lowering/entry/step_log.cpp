#include "compiler/lowering/entry/step_log.h"

#include "compiler/ir/estimate.h"

namespace ingot::lowering {
namespace {

// With free sizes at their bound, or 1.
int64_t nominal(const Expr& count) {
  const auto bound = [](const Expr& part, auto) {
    return part.is(ExprKind::Size) && part.range().high < kMaxSize ? Expr(part.range().high) : Expr();
  };
  return estimate(transform(count, bound), 1);
}

}  // namespace

loop::Step& StepLog::add(const Op& op, loop::Step::Kind kind) {
  loop::Step step{kind, depth_, op.text};
  for (const Origin& origin : op.origins) step.nodes.push_back(origin.node);
  positions_.push_back(kind == loop::Step::Kind::Otherwise ? liveness_.end(op.regions[0]) : liveness_.position(op));
  return steps_.emplace_back(std::move(step));
}

void StepLog::timed(const Op& op, loop::Step::Kind kind, const Expr& work, FunctionRef<void(loop::Step&)> emit) {
  loop::Step& step = add(op, kind);
  step.flops = nominal(work);
  std::unordered_set<const Value*> touched(op.results.begin(), op.results.end());
  for_each_use(op, [&](Value* used, bool reads_data) {
    if (reads_data) touched.insert(used);
  });
  for (const Value* tensor : touched) step.bytes += nominal(product(tensor->shape()) * byte_size(tensor->dtype()));
  Emitter& emitter = frame_.emitter;
  if (!emitter.unit.options.profile) return emit(step);
  emitter.code.evaluate(loop::call("ingot_rt_timer_start", {}, {frame_.context}));
  emit(step);
  const loop::Expr timer = loop::i64(first_timer_ + std::ssize(steps_) - 1);
  emitter.code.evaluate(loop::call("ingot_rt_timer_stop", {}, {frame_.context, timer, emitter.emit(work)}));
}

void StepLog::nested(FunctionRef<void()> body) {
  ++depth_;
  body();
  --depth_;
}

}  // namespace ingot::lowering
