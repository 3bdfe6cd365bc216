// The IR's loop carries the trip, the condition, the body's own variables, and a list for each collected tensor.
#include "compiler/frontend/onnx/loops.h"

namespace ingot::onnx {

using namespace ir;

namespace {

constexpr size_t kFirstCarried = 2;

void add_carried(OpContext& ctx, const Items& items, Values& values) {
  for (const Item& item : items) {
    if (item.is(Item::Kind::Absent) || (item.has_value && !load(item.has_value).is_true())) {
      ctx.refuse("a loop variable is an optional that may be empty", "give the variable a first value before the loop");
    }
    values.push_back(as_value(ctx, item));
  }
}

LoopState state_of(const Values& values, size_t carried_count) {
  LoopState state{values[1]};
  for (size_t n = 0; n < carried_count; ++n) state.carried.push_back(Item::of(values[kFirstCarried + n]));
  state.collected.assign(values.begin() + static_cast<ptrdiff_t>(kFirstCarried + carried_count), values.end());
  return state;
}

}  // namespace

LoopState run_loop(OpContext& ctx, const Expr& trips, const LoopState& initial,
                   FunctionRef<LoopState(const Expr&, const LoopState&)> body, bool may_collect) {
  Builder& b = ctx.builder();
  Value* always = b.scalar(boolean(true));
  Values first = {b.scalar(0), initial.condition ? initial.condition : always};
  add_carried(ctx, initial.carried, first);
  const size_t carried_count = initial.carried.size();

  // A counted loop makes all its trips, so its lists have their length from the start.
  bool is_counted = false;
  bool may_stop_early = !load(first[1]).is_true();
  std::vector<DType> collected_types;
  const auto goes_on = [&](const Values& now) {
    const Expr is_within = trips ? less(load(now[0]), trips) : boolean(true);
    return is_counted ? is_within : is_within & load(now[1]);
  };
  const auto step = [&](const Values& now) {
    const Expr trip = load(now[0]);
    LoopState state = state_of(now, carried_count);
    // Inside the body the condition is known to hold.
    state.condition = always;
    const LoopState after = body(trip, state);
    const bool may_stop = initial.condition && !load(after.condition).is_true();
    may_stop_early |= may_stop;
    Values next = {b.scalar(trip + 1), may_stop ? after.condition : now[1]};
    add_carried(ctx, after.carried, next);
    collected_types.clear();
    for (const Value* element : after.collected) collected_types.push_back(element->dtype());
    for (size_t n = 0; n < state.collected.size(); ++n) {
      Value *list = state.collected[n], *element = after.collected[n];
      next.push_back(is_counted ? b.list_set(list, trip, element) : append_to_list(ctx, list, element));
    }
    return next;
  };

  if (!may_collect) return state_of(b.loop(first, goes_on, step), carried_count);
  // A trial, which is thrown away, finds the types of the lists. It doubles the work at each level of a nest.
  b.record({}, [&] { b.loop(first, goes_on, step); });
  is_counted = trips && !may_stop_early;
  const Expr length =
      is_counted && !collected_types.empty() ? require_size(ctx, maximum(trips, 0), "the number of trips") : 0;
  for (const DType dtype : collected_types) first.push_back(b.list_new(dtype, length, std::nullopt));
  return state_of(b.loop(first, goes_on, step), carried_count);
}

Value* build_list(OpContext& ctx, const Expr& length, FunctionRef<Value*(const Expr&)> element) {
  const auto body = [&](const Expr& position, const LoopState&) { return LoopState{.collected = {element(position)}}; };
  return run_loop(ctx, ctx.builder().uniform(length), {}, body).collected[0];
}

}  // namespace ingot::onnx
