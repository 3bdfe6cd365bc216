#include "compiler/lowering/entry/lower_entry.h"

#include <algorithm>

#include "compiler/lowering/entry/carried.h"
#include "compiler/lowering/entry/loop_strings.h"
#include "compiler/lowering/entry/runtime_calls.h"
#include "compiler/lowering/entry/state_writes.h"
#include "compiler/lowering/entry/step_log.h"
#include "compiler/lowering/lower_kernel.h"
#include "compiler/support/error.h"
#include "compiler/support/message_text.h"

namespace ingot::lowering {
namespace {

using StepKind = loop::Step::Kind;

std::string message_about(const Op& op, const std::string& text) {
  return literal_message(describe_origin(op)) + ": " + text;
}

// A loop whose weights just overflow the second-level cache would miss on all of them, each time. Reading them
// backwards in every other iteration starts with those that are still there.
bool nearly_fits_the_cache(const Op& loop) {
  constexpr int64_t kLeastBytes = 384 << 10;
  std::unordered_set<const Value*> weights;
  int64_t largest = 0;
  int64_t total = 0;
  for (const Op* op : loop.regions[1].ops) {
    for (const Expr& read : collect(collect(op->exprs, ExprKind::Reduce), ExprKind::Load)) {
      if (!read.value()->constant || !weights.insert(read.value()).second) continue;
      largest = std::max(largest, read.value()->constant->byte_count());
      total += read.value()->constant->byte_count();
    }
  }
  return total >= kLeastBytes && 2 * largest > total;
}

class EntryLowering {
 public:
  EntryLowering(CpuCode& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory,
                int64_t first_timer)
      : unit_(unit),
        function_(function),
        storages_(storages),
        frame_(unit, function, storages, memory),
        writes_(frame_, function, storages, memory),
        steps_(frame_, storages.liveness(), first_timer) {}

  LoweredEntry run() {
    frame_.begin_run();
    calls_.declare_records(function_);
    lower(function_.body);
    lower_outputs();
    code_.return_value(loop::named_constant("INGOT_OK", loop::kI32, 0));
    const std::vector<loop::Parameter> parameters = {{frame_.context->name, frame_.context->type},
                                                     {frame_.scratch->name, frame_.scratch->type}};
    const std::string name = unit_.add({"run " + function_.name, {}, parameters, loop::kI32, code_.finish()});
    return {unit_.options.fences ? add_fenced(name, parameters) : name, steps_.steps(), steps_.positions(),
            writes_.undo_bytes()};
  }

 private:
  // The scratch may be the caller's, so no fence outlasts the call, however that ends.
  std::string add_fenced(const std::string& run, const std::vector<loop::Parameter>& parameters) {
    loop::Code code;
    code.evaluate(loop::call("ingot_rt_begin_fences", {}, {frame_.context}));
    const loop::Expr status = code.let("status", loop::call(run, loop::kI32, {frame_.context, frame_.scratch}));
    code.evaluate(loop::call("ingot_rt_end_fences", {}, {frame_.context}));
    code.return_value(status);
    return unit_.add({"fenced " + function_.name, {}, parameters, loop::kI32, code.finish()});
  }

  void claim_outputs() {
    code_.comment("Nothing after this can run out of memory, so the writes to the state that follow are final.");
    for (size_t i = 0; i < function_.body.yields.size(); ++i) {
      const Value* output = function_.body.yields[i];
      if (has_planned_bytes(output)) continue;
      // Only the bytes of strings depend on their elements.
      const bool is_read = output->dtype() == DType::String;
      calls_.give_output(static_cast<int64_t>(i), output,
                         is_read ? frame_.pointer(output) : loop::constant(loop::kVoidPointer, 0));
    }
    frame_.return_unless_ok(loop::call("ingot_rt_claim_outputs", loop::kI32, {frame_.context}));
  }

  void lower_outputs() {
    unit_.node = "output";
    const std::vector<Move>& copies = storages_.moves(function_.body);
    frame_.move(copies);
    for (size_t i = 0; i < function_.body.yields.size(); ++i) {
      const Value* output = function_.body.yields[i];
      const auto copy =
          std::find_if(copies.begin(), copies.end(), [&](const Move& move) { return move.tensor == output; });

      const loop::Expr data = copy == copies.end() ? frame_.pointer(output) : frame_.pointer(copy->to, output->dtype());
      calls_.give_output(static_cast<int64_t>(i), output, data);
    }
  }

  void run_kernel(const Op& op, Kernel kernel) {
    if (is_odd_trip_ && !collect(op.exprs, ExprKind::Reduce).empty()) kernel.is_reversed = is_odd_trip_;
    steps_.timed(op, StepKind::Kernel, kernel.work(), [&](loop::Step& step) {
      step.name = call_kernel(emitter_, kernel, op.origins, frame_.context,
                              [&](const Value* tensor) { return frame_.pointer(tensor); });
    });
  }

  void lower_compute(const Op& op) {
    if (!collect(op.exprs, ExprKind::Reduce).empty() || !product(op.domain).is_one()) {
      for (const Value* result : op.results) frame_.reserve(result);
      writes_.before_compute(op);
      std::vector<const Value*> overwritten;
      for (const Value* result : op.results) overwritten.push_back(storages_.overwritten_by(result));
      run_kernel(op, Kernel::for_compute(op, overwritten));
      return load_scalars(op);
    }
    for (Value* result : op.results) {
      frame_.reserve(result);
      const loop::Expr value = emitter_.emit(formula_of(result));
      if (result->rank() == 0) {
        frame_.define_scalar(result, value);
      } else {
        emitter_.store(result, 0, value);
      }
    }
  }

  void load_scalars(const Op& op) {
    for (Value* result : op.results) {
      if (result->rank() == 0) frame_.load_scalar(result);
    }
  }

  void lower_update(const Op& op) {
    writes_.before_update(op);
    if (!storages_.is_in_place(op)) {
      frame_.reserve(op.result());
      frame_.copy(frame_.pointer(op.result()), frame_.pointer(op.operands[0]), frame_.byte_count(op.result()));
    }
    const bool reads_itself = mentions(expressions_of(op), [&](const Value* value) { return value == op.result(); });
    if (reads_itself || !product(op.domain).is_one() || !collect(op.exprs, ExprKind::Reduce).empty()) {
      run_kernel(op, Kernel::for_update(op));
    } else {
      const Expr offset = flatten_index(axes_from(op.exprs, 1), op.result()->shape());
      emitter_.branch(op.condition, [&] { emitter_.store(op.result(), offset, emitter_.emit(op.exprs[0])); }, [] {});
    }
    load_scalars(op);
  }

  void lower_concat(const Op& op) {
    const bool appends = storages_.is_in_place(op);
    frame_.reserve(op.result(), appends ? op.operands[0] : nullptr);
    Expr start = 0;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (i > 0 || !appends) run_kernel(op, Kernel::for_concat_piece(op, op.operands[i], start));
      start = start + op.operands[i]->size(op.number);
    }
  }

  void lower_resize(const Op& op) {
    const bool is_in_place = storages_.is_in_place(op);
    frame_.reserve(op.result(), is_in_place ? op.operands[0] : nullptr);
    const loop::Expr bytes = frame_.byte_count(op.result());
    const loop::Expr kept =
        code_.temporary(loop::binary(loop::Op::Min, bytes, frame_.byte_count(op.operands[0])), "kept");
    const loop::Expr to = loop::bitcast(loop::pointer_to(loop::Scalar::U8), frame_.pointer(op.result()));
    if (!is_in_place) frame_.copy(to, frame_.pointer(op.operands[0]), kept);
    frame_.clear(loop::offset(to, kept), bytes - kept);
  }

  void lower_call(const Op& op) {
    code_.comment(describe_origin(op));
    writes_.before_call(op);
    calls_.pass_tensors(op);
    steps_.timed(op, StepKind::RuntimeCall, 0, [&](loop::Step&) { calls_.invoke(op); });
    calls_.read_sizes(op);
    load_scalars(op);
  }

  void lower_read_state(const Op& op) {
    Value* result = op.result();
    if (result->owns_a_size()) {
      const loop::Expr size =
          loop::call("ingot_rt_state_size", loop::kI64, {frame_.context, frame_.state_number(op.number)});
      emitter_.bind(result->size(0), code_.temporary(size, "size"));
    }
    if (storages_.storage_of(result) >= 0) {
      frame_.reserve(result);
      frame_.copy(frame_.pointer(result), frame_.state_pointer(op.number), frame_.byte_count(result));
    }
    load_scalars(op);
  }

  void lower_write_state(const Op& op) {
    const Value* tensor = op.operands[0];
    if (storages_.state_of(tensor) != op.number)
      frame_.copy(writes_.destination(op), frame_.pointer(tensor), frame_.byte_count(tensor));
  }

  void lower_nested(const Region& region) {
    steps_.nested([&] { lower(region); });
  }

  void lower_yields(const Region& region, Carried& carried) {
    frame_.move(storages_.moves(region));
    carried.assign(region.yields);
  }

  void lower_if(const Op& op) {
    Carried carried(frame_, op);
    const auto side = [&](const Region& region, StepKind kind) {
      steps_.add(op, kind);
      lower_nested(region);
      lower_yields(region, carried);
    };
    code_.if_else(
        emitter_.emit(op.condition), [&] { side(op.regions[0], StepKind::Branch); },
        [&] { side(op.regions[1], StepKind::Otherwise); });
    carried.bind(op.results);
  }

  void lower_while(const Op& op) {
    steps_.add(op, StepKind::Loop);
    if (!op.origins.empty()) code_.comment(op.origins[0].node);
    frame_.move(storages_.moves(op));
    Carried carried(frame_, op);
    const int64_t limit = unit_.options.max_iterations;
    const bool alternates = nearly_fits_the_cache(op) && unit_.may_use_threads();
    const Expr outer_is_odd_trip = is_odd_trip_;
    const loop::Expr trips = limit > 0 || alternates ? code_.declare("trips", loop::i64(0)) : nullptr;
    LoopStrings strings(frame_, op);

    code_.loop([&] {
      carried.bind(op.arguments);
      strings.release(carried.scalars());
      lower_nested(op.regions[0]);
      code_.if_then(emitter_.emit(~op.condition), [&] { code_.break_loop(); });
      const loop::Expr cancelled = loop::call("ingot_rt_cancelled", loop::kI32, {frame_.context});
      code_.if_then(loop::convert(loop::Scalar::Bool, cancelled),
                    [&] { frame_.fail(CallFrame::kCancelled, message_about(op, "the call was cancelled")); });
      if (limit > 0) {
        code_.if_then(loop::equal(trips, loop::i64(limit)), [&] {
          frame_.fail(CallFrame::kCancelled, message_about(op, "the loop passed the limit of {} iterations"), {limit});
        });
      }
      if (trips) code_.assign(trips, trips + loop::i64(1));
      is_odd_trip_ =
          alternates ? equal(emitter_.symbol(code_.temporary(trips & loop::i64(1), "parity"), {0, 1}), 1) : Expr();
      lower_nested(op.regions[1]);
      is_odd_trip_ = outer_is_odd_trip;
      lower_yields(op.regions[1], carried);
    });
    carried.bind(op.results);
  }

  void lower(const Op& op) {
    if (&op == writes_.claims_outputs_before()) claim_outputs();
    unit_.node = op.origins.empty() ? "constant" : op.origins[0].node;
    if (op.kind != OpKind::Reshape) {
      for (const Value* result : op.results) frame_.name_memory(result);
      for (const Value* argument : op.arguments) frame_.name_memory(argument);
    }
    switch (op.kind) {
      case OpKind::Compute: return lower_compute(op);
      case OpKind::Update: return lower_update(op);
      case OpKind::Reshape: return load_scalars(op);
      case OpKind::Concat: return lower_concat(op);
      case OpKind::Resize: return lower_resize(op);
      case OpKind::Allocate: return frame_.reserve(op.result());
      case OpKind::Call: return lower_call(op);
      case OpKind::Check:
        return code_.if_then(emitter_.emit(~op.condition),
                             [&] { frame_.fail(CallFrame::kFailed, message_about(op, op.text), op.exprs); });
      case OpKind::ReadState: return lower_read_state(op);
      case OpKind::WriteState: return lower_write_state(op);
      case OpKind::If: return lower_if(op);
      case OpKind::While: return lower_while(op);
      default: INGOT_UNREACHABLE("lists must become buffers before lowering");
    }
  }

  void lower(const Region& region) {
    for (const Op* op : region.ops) lower(*op);
  }

  CpuCode& unit_;
  const Function& function_;
  const StoragePlan& storages_;
  CallFrame frame_;
  Emitter& emitter_ = frame_.emitter;
  loop::Code& code_ = emitter_.code;
  RuntimeCalls calls_{frame_};
  StateWrites writes_;
  StepLog steps_;
  // Null unless the current loop alternates the order of its kernels' tasks.
  Expr is_odd_trip_;
};

}  // namespace

LoweredEntry lower_entry(CpuCode& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory,
                         int64_t first_timer) {
  return EntryLowering(unit, function, storages, memory, first_timer).run();
}

}  // namespace ingot::lowering
