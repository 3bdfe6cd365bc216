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

Expr bytes_in(const Value* tensor) { return product(tensor->shape()) * byte_size(tensor->dtype()); }

// What an op reads and writes, each byte once.
struct Traffic {
  Expr weights = 0;
  Expr tensors = 0;
};

// A load reaches no more elements than the axes that it uses have positions, so a lookup is charged only its rows.
Expr reach_of(const Expr& read) {
  Expr count = byte_size(read.dtype());
  const auto is_axis = [](const Expr& part) { return part.is(ExprKind::Index) || part.is(ExprKind::Inner); };
  for (const Expr& axis : collect(read.args(), is_axis)) {
    if (!axis.arg(0).is_uniform()) return bytes_in(read.value());
    count = count * axis.arg(0);
  }
  return count;
}

Traffic traffic_of(const Op& op) {
  Traffic traffic;
  const auto add = [&](const Value* tensor, const Expr& bytes) {
    Expr& total = tensor->constant ? traffic.weights : traffic.tensors;
    total = total + bytes;
  };
  if (op.kind != OpKind::Compute && op.kind != OpKind::Update) {
    for (const Value* operand : op.operands) add(operand, bytes_in(operand));
    return traffic;
  }
  const Exprs reads = collect(op.exprs, ExprKind::Load);
  std::unordered_map<const Value*, Expr> reached;
  for (const Expr& read : reads) {
    Expr& bytes = reached.try_emplace(read.value(), 0).first->second;
    bytes = bytes + reach_of(read);
  }
  for (const Expr& read : reads) {
    if (auto node = reached.extract(read.value())) add(read.value(), minimum(node.mapped(), bytes_in(read.value())));
  }
  for (const Value* result : op.results) add(result, product(op.domain) * byte_size(result->dtype()));
  return traffic;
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
  const Traffic traffic = traffic_of(op);
  step.bytes = nominal(traffic.weights + traffic.tensors);
  Emitter& emitter = frame_.emitter;
  if (!emitter.unit.options.profile) return emit(step);
  emitter.code.evaluate(loop::call("ingot_rt_timer_start", {}, {frame_.context}));
  emit(step);
  const loop::Expr timer = loop::i64(first_timer_ + std::ssize(steps_) - 1);
  emitter.code.evaluate(loop::call("ingot_rt_timer_stop", {}, {frame_.context, timer, emitter.emit(work)}));
  // A runtime kernel's results may have no size yet.
  const Expr result = op.results.empty() || op.result()->owns_a_size() ? Expr(0) : bytes_in(op.result());
  emitter.code.evaluate(loop::call(
      "ingot_rt_count_bytes", {},
      {frame_.context, timer, emitter.emit(traffic.weights), emitter.emit(traffic.tensors), emitter.emit(result)}));
}

void StepLog::nested(FunctionRef<void()> body) {
  ++depth_;
  body();
  --depth_;
}

}  // namespace ingot::lowering
