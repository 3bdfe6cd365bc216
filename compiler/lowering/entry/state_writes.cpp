#include "compiler/lowering/entry/state_writes.h"

#include <algorithm>
#include <set>

#include "compiler/ir/named_sizes.h"
#include "compiler/lowering/schedule/vector_forms.h"
#include "runtime/model_table.h"

namespace ingot::lowering {
namespace {

bool holds_strings(const Value* tensor) { return tensor->dtype() == DType::String; }

bool may_run_out_of_memory(const Op& op) {
  const bool passes_strings =
      std::ranges::any_of(op.operands, holds_strings) || std::ranges::any_of(op.results, holds_strings);
  return may_take_scratch(op) || (op.effect == Effect::Foreign && passes_strings);
}

// The positions at which memory may run out or an output's size is decided, and -1.
std::set<int> uncertain_positions(const Function& function, const StoragePlan& storages, const MemoryPlan& memory) {
  const Liveness& liveness = storages.liveness();
  std::set<int> positions = {-1};
  const auto include = [&](int position) { positions.insert(position); };
  for_each_op(function.body, [&](const Op& op) { include(may_run_out_of_memory(op) ? liveness.position(op) : -1); });
  for (size_t i = 0; i < memory.placements.size(); ++i) {
    if (memory.placements[i].kind != Placement::Kind::Growing) continue;
    include(storages.storages()[i].first);
    for (const Value* tensor : storages.storages()[i].tensors) include(liveness.definition(tensor));
  }
  // A view has its owner's definition, but its sizes may come later.
  const auto include_maker = [&](const Value* value) { include(value->op ? liveness.position(*value->op) : -1); };
  for (const Value* output : function.body.yields) {
    if (has_planned_bytes(output)) continue;
    if (holds_strings(output)) include_maker(output);
    for (const ExprKind kind : {ExprKind::Size, ExprKind::Load}) {
      for (const Expr& source : collect(output->shape(), kind)) include_maker(source.value());
    }
  }
  return positions;
}

// Adds the ops of the region that nothing uncertain follows, given that nothing follows the region. Only one side of a
// branch runs, so each has a commit point of its own.
void find_final_ops(const Region& region, const Liveness& liveness, const std::set<int>& uncertain,
                    std::unordered_set<const Op*>& found) {
  const int last = *std::prev(uncertain.upper_bound(liveness.end(region)));
  for (const Op* op : region.ops) {
    if (liveness.position(*op) > last) {
      found.insert(op);
      for (const Region& nested : op->regions) for_each_op(nested, [&](const Op& inner) { found.insert(&inner); });
    } else if (op->kind == OpKind::If && last <= liveness.end(op->regions[1])) {
      for (const Region& side : op->regions) find_final_ops(side, liveness, uncertain, found);
    }
  }
}

}  // namespace

bool may_take_scratch(const Op& op) {
  constexpr std::string_view kThrifty[] = {"philox_words", "shuffle_order", "sort_rows", "truncated_normal",
                                           "unique_numbers"};
  return op.kind == OpKind::Call && op.effect != Effect::Foreign && op.effect != Effect::Draws &&
         std::ranges::count(kThrifty, op.text) == 0;
}

bool has_planned_bytes(const Value* output) {
  return follows_from_input_sizes(output->shape()) && !holds_strings(output);
}

StateWrites::StateWrites(CallFrame& frame, const Function& function, const StoragePlan& storages,
                         const MemoryPlan& memory)
    : frame_(frame), storages_(storages) {
  const Liveness& liveness = storages.liveness();
  std::set<int> uncertain = uncertain_positions(function, storages, memory);
  const auto first_final = std::ranges::find_if(
      function.body.ops, [&](const Op* op) { return liveness.position(*op) > *uncertain.rbegin(); });
  // The runtime claims planned outputs by itself, before the call starts. Others are claimed between the body's ops.
  const bool claims = !std::ranges::all_of(function.body.yields, has_planned_bytes);
  const bool ends_uncertain = first_final == function.body.ops.end();
  if (claims) uncertain.insert((ends_uncertain ? liveness.end(function.body) : liveness.position(**first_final)) - 1);
  find_final_ops(function.body, liveness, uncertain, final_ops_);
  if (claims && std::ranges::any_of(final_ops_, [](const Op* op) { return writes_state(*op); }))
    claims_before_ = *first_final;
  for_each_op(function.body, [&](const Op& op) {
    if (op.kind != OpKind::While || is_final(op) || in_loops_.contains(&op)) return;
    for (const Region& region : op.regions) for_each_op(region, [&](const Op& inner) { in_loops_.insert(&inner); });
  });
}

loop::Expr StateWrites::destination(const Op& write) {
  if (is_final(write)) return frame_.state_pointer(write.number);
  frame_.emitter.unit.module.states[write.number].has_spare = true;
  return loop::call("ingot_rt_spare_state", loop::kVoidPointer, {frame_.context, frame_.state_number(write.number)});
}

void StateWrites::log(int state, const Expr& offset, const Expr& bytes, int64_t times) {
  Emitter& emitter = frame_.emitter;
  frame_.return_unless_ok(
      loop::call("ingot_rt_log_state", loop::kI32,
                 {frame_.context, frame_.state_number(state), emitter.emit(offset), emitter.emit(bytes)}));
  const int64_t size = emitter.unit.module.states[state].initial_bytes;
  const int64_t alignment = emitter.unit.module.alignment;
  const int64_t each =
      align_up(std::clamp<int64_t>(bytes.range().high, 0, size) + rt::core::kUndoRecordBytes, alignment);
  int64_t& total = undo_bytes_[state];
  const bool stays_in_parts = times >= 0 && total >= 0 && times <= (size - total) / each;
  total = stays_in_parts ? total + times * each : -1;
}

void StateWrites::before_update(const Op& update) {
  const Value* result = update.result();
  const int state = storages_.state_of(result);
  if (state < 0 || is_final(update)) return;
  const int64_t element_bytes = byte_size(result->dtype());
  const Expr offset = flatten_index(axes_from(update.exprs, 1), result->shape());
  const Exprs places = {offset, update.condition};
  const bool is_unpredictable = mentions(places, [&](const Value* value) { return value == result; }) ||
                                !collect(places, ExprKind::Reduce).empty();
  if (is_unpredictable || product(update.domain) == product(result->shape())) {
    return log(state, 0, product(result->shape()) * element_bytes, -1);
  }

  // One record covers the last axes of the domain, as far as they write neighbouring elements.
  Shape runs = update.domain;
  Expr run_length = 1;
  for (int axis = static_cast<int>(runs.size()) - 1; axis >= 0; --axis) {
    const Expr position = index(axis, runs[axis]);
    if (uses_axis(update.condition, position) || !(stride_along(offset, position) == run_length)) break;
    run_length = run_length * runs[axis];
    runs[axis] = minimum(runs[axis], 1);
  }
  const int64_t times = in_loops_.contains(&update) ? -1 : product(runs).range().high;
  Emitter& emitter = frame_.emitter;
  emitter.for_each(runs, [&](const Exprs& at) {
    const auto log_run = [&] { log(state, substitute(offset, at) * element_bytes, run_length * element_bytes, times); };
    emitter.branch(substitute(update.condition, at), log_run, [] {});
  });
}

void StateWrites::before_compute(const Op& compute) {
  for (const Value* result : compute.results) {
    if (!storages_.overwritten_by(result) || is_final(compute)) continue;
    log(storages_.state_of(result), 0, product(result->shape()) * byte_size(result->dtype()), -1);
  }
}

void StateWrites::before_call(const Op& call) {
  if (call.number < 0 || is_final(call)) return;
  const loop::State& state = frame_.emitter.unit.module.states[call.number];
  // The kernels that write a growing state log what they overwrite.
  if (state.grows) {
    undo_bytes_[call.number] = -1;
  } else {
    log(call.number, 0, state.initial_bytes, -1);
  }
}

}  // namespace ingot::lowering
