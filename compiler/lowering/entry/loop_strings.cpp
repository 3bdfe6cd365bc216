#include "compiler/lowering/entry/loop_strings.h"

#include <algorithm>

namespace ingot::lowering {
namespace {

int64_t count_strings(const Values& values) {
  return std::count_if(values.begin(), values.end(),
                       [](const Value* value) { return value->dtype() == DType::String; });
}

}  // namespace

LoopStrings::LoopStrings(CallFrame& frame, const Op& loop) : frame_(frame), loop_(loop) {
  bool makes_strings = false;
  for (const Region& region : loop.regions) {
    for_each_op(region,
                [&](const Op& op) { makes_strings |= op.kind == OpKind::Call && count_strings(op.results) > 0; });
  }
  if (!makes_strings) return;
  loop::Code& code = frame.emitter.code;
  mark_ = code.let("strings", loop::call("ingot_rt_string_mark", loop::kVoidPointer, {frame.context}));
  if (count_strings(loop.arguments) > 0) limit_ = code.declare("string_limit", loop::i64(0));
}

void LoopStrings::release(const std::vector<loop::Expr>& scalars) {
  loop::Code& code = frame_.emitter.code;
  if (!mark_) return;
  if (!limit_) return code.evaluate(loop::call("ingot_rt_string_release", {}, {frame_.context, mark_}));
  // An rt::HeldStrings for each variable, then a place in memory for each scalar.
  const int64_t variables = count_strings(loop_.arguments);
  const loop::Expr held = code.local("held", loop::Scalar::U64, 3 * variables);
  std::vector<std::pair<size_t, loop::Expr>> places;
  int64_t number = 0;
  for (size_t i = 0; i < scalars.size(); ++i) {
    const Value* argument = loop_.arguments[i];
    if (argument->dtype() != DType::String) continue;
    const loop::Expr place = loop::i64(2 * variables + number);
    if (scalars[i]) code.store(held, places.emplace_back(i, place).second, scalars[i]);
    code.store(held, loop::i64(2 * number),
               loop::bitcast(loop::kU64, scalars[i] ? loop::offset(held, place) : frame_.pointer(argument)));
    code.store(held, loop::i64(2 * number++ + 1), frame_.emitter.emit(product(argument->shape())));
  }
  code.assign(limit_, loop::call("ingot_rt_string_collect", loop::kI64,
                                 {frame_.context, mark_, held, loop::i64(variables), limit_}));
  code.if_then(loop::less(limit_, loop::i64(0)), [&] { frame_.fail(CallFrame::kOutOfMemory, "out of memory"); });
  for (const auto& [i, place] : places) {
    code.assign(scalars[i], loop::load(held, place));
    frame_.define_scalar(loop_.arguments[i], scalars[i]);
  }
}

}  // namespace ingot::lowering
