#include "compiler/lowering/lower_entry.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/lowering/loop_strings.h"
#include "compiler/lowering/lower_kernel.h"
#include "compiler/support/error.h"

namespace ingot::lowering {
namespace {

using StepKind = loop::Step::Kind;

// The words of an rt::Tensor.
enum TensorWord : int { kAddress, kSizesAddress, kRank, kTypeCode, kBufferAddress, kTensorWords };

// With free sizes at their bound, or 1.
int64_t nominal(const Expr& count) {
  return estimate(transform(count,
                            [](const Expr& part, auto) {
                              return part.is(ExprKind::Size) && part.range().high < kMaxSize ? Expr(part.range().high)
                                                                                             : Expr();
                            }),
                  1);
}

std::string message_about(const Op& op, const std::string& text) {
  std::string message;
  for (const char c : describe_origin(op)) message.append(c == '{' ? 2 : 1, c);
  return message + ": " + text;
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

class EntryLowering {
 public:
  EntryLowering(Unit& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory,
                int64_t first_timer)
      : unit_(unit),
        function_(function),
        storages_(storages),
        frame_(unit, function, storages, memory),
        first_timer_(first_timer) {}

  LoweredEntry run() {
    frame_.begin_run();
    declare_words();
    lower(function_.body);
    lower_outputs();
    code_.return_value(loop::constant(loop::kI32, 0));
    const std::vector<loop::Parameter> parameters = {{frame_.context->name, frame_.context->type},
                                                     {frame_.scratch->name, frame_.scratch->type}};
    entry_.function = unit_.add({"run " + function_.name, {}, parameters, loop::kI32, code_.finish()});
    return std::move(entry_);
  }

 private:
  // The variables that hold a loop variable or a branch's result: the scalar, or each size that it owns.
  using Registers = std::vector<loop::Expr>;

  void declare_words() {
    int64_t most = 0;
    for (const Value* output : function_.body.yields) most = std::max<int64_t>(most, std::max(1, output->rank()));
    for_each_op(function_.body, [&](const Op& op) {
      if (op.kind != OpKind::Call) return;
      int64_t count = 1;
      for (const Values* tensors : {&op.operands, &op.results}) {
        for (const Value* tensor : *tensors) count += kTensorWords + tensor->rank();
      }
      most = std::max(most, count);
    });
    if (most > 0) words_ = code_.local("words", loop::Scalar::I64, most);
  }

  void store_word(int64_t index, const loop::Expr& word) {
    code_.store(words_, loop::i64(index), word->type.is_pointer ? loop::bitcast(loop::kU64, word) : word);
  }

  void lower_outputs() {
    const std::vector<Move>& copies = storages_.moves(function_.body);
    frame_.move(copies);
    for (size_t i = 0; i < function_.body.yields.size(); ++i) {
      const Value* output = function_.body.yields[i];
      const auto copy =
          std::find_if(copies.begin(), copies.end(), [&](const Move& move) { return move.tensor == output; });
      for (int axis = 0; axis < output->rank(); ++axis) store_word(axis, emitter_.emit(output->size(axis)));
      const loop::Expr data = copy == copies.end() ? frame_.pointer(output) : frame_.pointer(copy->to, output->dtype());
      frame_.return_unless_ok(loop::call("ingot_rt_output", loop::kI32,
                                         {frame_.context, loop::i64(static_cast<int64_t>(i)), data, words_}));
    }
  }

  loop::Step& add_step(const Op& op, StepKind kind) {
    loop::Step step{kind, depth_, op.text};
    for (const Origin& origin : op.origins) step.nodes.push_back(origin.node);
    entry_.step_positions.push_back(storages_.liveness().position(op));
    return entry_.steps.emplace_back(std::move(step));
  }

  // A step that does work, which `emit` emits.
  void timed(const Op& op, StepKind kind, const Expr& work, FunctionRef<void(loop::Step&)> emit) {
    loop::Step& step = add_step(op, kind);
    step.flops = nominal(work);
    Values touched = op.results;
    for_each_use(op, [&](Value* used, bool reads_data) {
      if (reads_data && std::find(touched.begin(), touched.end(), used) == touched.end()) touched.push_back(used);
    });
    for (const Value* tensor : touched) step.bytes += nominal(product(tensor->shape()) * byte_size(tensor->dtype()));
    if (unit_.options.profile) code_.evaluate(loop::call("ingot_rt_timer_start", {}, {frame_.context}));
    emit(step);
    if (!unit_.options.profile) return;
    const loop::Expr timer = loop::i64(first_timer_ + std::ssize(entry_.steps) - 1);
    code_.evaluate(loop::call("ingot_rt_timer_stop", {}, {frame_.context, timer, emitter_.emit(work)}));
  }

  void run_kernel(const Op& op, Kernel kernel) {
    if (is_odd_trip_ && !collect(op.exprs, ExprKind::Reduce).empty()) kernel.is_reversed = is_odd_trip_;
    timed(op, StepKind::Kernel, kernel.work(), [&](loop::Step& step) {
      step.name = call_kernel(emitter_, kernel, op.origins, frame_.context,
                              [&](const Value* tensor) { return frame_.pointer(tensor); });
    });
  }

  void lower_compute(const Op& op) {
    if (!collect(op.exprs, ExprKind::Reduce).empty() || !product(op.domain).is_true()) {
      for (const Value* result : op.results) frame_.reserve(result);
      run_kernel(op, Kernel::for_compute(op));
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
    if (!storages_.is_in_place(op)) {
      frame_.reserve(op.result());
      frame_.copy(frame_.pointer(op.result()), frame_.pointer(op.operands[0]), frame_.byte_count(op.result()));
    }
    const bool reads_itself = mentions(expressions_of(op), [&](const Value* value) { return value == op.result(); });
    if (reads_itself || !product(op.domain).is_true() || !collect(op.exprs, ExprKind::Reduce).empty()) {
      run_kernel(op, Kernel::for_update(op));
    } else {
      const Expr offset = flatten_index({op.exprs.begin() + 1, op.exprs.end()}, op.result()->shape());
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

  static bool owns_a_size(const Value* value) {
    for (int axis = 0; axis < value->rank(); ++axis) {
      if (value->owns_size(axis)) return true;
    }
    return false;
  }

  loop::Expr invoke(const Op& op) {
    const loop::Expr operands = loop::i64(std::ssize(op.operands));
    const loop::Expr results = loop::i64(std::ssize(op.results));
    const loop::Expr origin = loop::text(unit_.options.optimize_size ? "" : describe_origin(op));
    if (op.effect == Effect::Foreign) {
      add_once(unit_.module.foreign_functions, op.text);
      return loop::call("ingot_rt_foreign", loop::kI32,
                        {frame_.context, loop::address_of(op.text), words_, operands, results, origin});
    }
    add_once(unit_.module.runtime_kernels, op.text);
    return loop::call("ingot_kernel_" + op.text, loop::kI32,
                      {frame_.context, words_, operands, results, loop::i64(op.number), origin});
  }

  void lower_call(const Op& op) {
    Values tensors = op.operands;
    tensors.insert(tensors.end(), op.results.begin(), op.results.end());
    Ints first_sizes = {std::ssize(tensors) * kTensorWords};
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Value* tensor = tensors[i];
      const bool is_result = i >= op.operands.size();
      const bool is_allocated_by_kernel = is_result && owns_a_size(tensor);
      if (is_result && !is_allocated_by_kernel) frame_.reserve(tensor);
      const auto record = static_cast<int64_t>(i) * kTensorWords;
      store_word(record + kAddress, is_allocated_by_kernel ? loop::i64(0) : frame_.pointer(tensor));
      store_word(record + kSizesAddress, loop::offset(words_, loop::i64(first_sizes[i])));
      store_word(record + kRank, loop::i64(tensor->rank()));
      store_word(record + kTypeCode, loop::i64(static_cast<int64_t>(tensor->dtype())));
      store_word(record + kBufferAddress, is_allocated_by_kernel ? frame_.buffer(tensor) : loop::i64(0));
      for (int axis = 0; axis < tensor->rank(); ++axis) {
        store_word(first_sizes[i] + axis,
                   emitter_.emit(is_result && tensor->owns_size(axis) ? Expr(0) : tensor->size(axis)));
      }
      first_sizes.push_back(first_sizes[i] + tensor->rank());
    }
    timed(op, StepKind::RuntimeCall, 0, [&](loop::Step&) { frame_.return_unless_ok(invoke(op)); });
    for (size_t i = op.operands.size(); i < tensors.size(); ++i) {
      for (int axis = 0; axis < tensors[i]->rank(); ++axis) {
        if (!tensors[i]->owns_size(axis)) continue;
        emitter_.bind(tensors[i]->size(axis),
                      code_.temporary(loop::load(words_, loop::i64(first_sizes[i] + axis)), "size"));
      }
    }
    load_scalars(op);
  }

  loop::Expr state_pointer(int state) {
    return loop::call("ingot_rt_state", loop::kVoidPointer, {frame_.context, loop::i64(state)});
  }

  void lower_read_state(const Op& op) {
    Value* result = op.result();
    if (owns_a_size(result)) {
      const loop::Expr size = loop::call("ingot_rt_state_size", loop::kI64, {frame_.context, loop::i64(op.number)});
      emitter_.bind(result->size(0), code_.temporary(size, "size"));
    }
    if (storages_.storage_of(result) >= 0) {
      frame_.reserve(result);
      frame_.copy(frame_.pointer(result), state_pointer(op.number), frame_.byte_count(result));
    }
    load_scalars(op);
  }

  // What goes into the registers of `target` from `source`, which may be null.
  Registers register_values(const Value* target, Value* source) {
    if (target->rank() == 0) return {emitter_.emit(source ? load(source) : zero(target->dtype()))};
    Registers values;
    for (int axis = 0; axis < target->rank(); ++axis) {
      if (target->owns_size(axis)) values.push_back(emitter_.emit(source ? source->size(axis) : Expr(0)));
    }
    return values;
  }

  std::vector<Registers> declare_registers(const Values& targets, const Values& sources) {
    std::vector<Registers> all;
    for (size_t i = 0; i < targets.size(); ++i) {
      Registers& registers = all.emplace_back(register_values(targets[i], sources[i]));
      for (loop::Expr& each : registers) each = code_.declare(targets[i]->rank() == 0 ? "carried" : "size", each);
    }
    return all;
  }

  void bind_registers(const Values& targets, const std::vector<Registers>& registers) {
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i]->rank() == 0) frame_.define_scalar(targets[i], registers[i][0]);
      auto next = registers[i].begin();
      for (int axis = 0; axis < targets[i]->rank(); ++axis) {
        if (targets[i]->owns_size(axis)) emitter_.bind(targets[i]->size(axis), *next++);
      }
    }
  }

  void lower_yields(const Op& op, const Region& region, const std::vector<Registers>& registers) {
    frame_.move(storages_.moves(region));
    // All are read before any is assigned, since a loop's variables may swap.
    std::vector<std::pair<loop::Expr, loop::Expr>> assignments;
    for (size_t i = 0; i < op.results.size(); ++i) {
      const Registers values = register_values(op.results[i], region.yields[i]);
      for (size_t k = 0; k < values.size(); ++k) {
        assignments.emplace_back(registers[i][k], op.kind == OpKind::While ? code_.let("next", values[k]) : values[k]);
      }
    }
    for (const auto& [target, value] : assignments) code_.assign(target, value);
  }

  void lower_nested(const Region& region) {
    ++depth_;
    lower(region);
    --depth_;
  }

  void lower_if(const Op& op) {
    const std::vector<Registers> registers = declare_registers(op.results, Values(op.results.size()));
    const auto side = [&](const Region& region, StepKind kind) {
      add_step(op, kind);
      entry_.step_positions.back() =
          kind == StepKind::Branch ? entry_.step_positions.back() : storages_.liveness().end(op.regions[0]);
      lower_nested(region);
      lower_yields(op, region, registers);
    };
    code_.if_else(
        emitter_.emit(op.condition), [&] { side(op.regions[0], StepKind::Branch); },
        [&] { side(op.regions[1], StepKind::Otherwise); });
    bind_registers(op.results, registers);
  }

  // A loop whose weights just overflow the second-level cache would miss on all of them, each time. Reading them
  // backwards in every other iteration starts with those that are still there.
  static bool nearly_fits_the_cache(const Op& loop) {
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

  void lower_while(const Op& op) {
    add_step(op, StepKind::Loop);
    if (!op.origins.empty()) code_.comment(op.origins[0].node);
    frame_.move(storages_.moves(op));
    const std::vector<Registers> registers = declare_registers(op.arguments, op.operands);
    const int64_t limit = unit_.options.max_iterations;
    const bool alternates =
        nearly_fits_the_cache(op) && !unit_.module.target.bare_metal && !unit_.options.optimize_size;
    const Expr outer_is_odd_trip = is_odd_trip_;
    const loop::Expr trips = limit > 0 || alternates ? code_.declare("trips", loop::i64(0)) : nullptr;
    LoopStrings strings(frame_, op);
    std::vector<loop::Expr> scalars;
    for (size_t i = 0; i < registers.size(); ++i)
      scalars.push_back(op.arguments[i]->rank() == 0 ? registers[i][0] : nullptr);
    code_.loop([&] {
      bind_registers(op.arguments, registers);
      strings.release(scalars);
      lower_nested(op.regions[0]);
      code_.if_then(emitter_.emit(~op.condition), [&] { code_.break_loop(); });
      const loop::Expr cancelled = loop::call("ingot_rt_cancelled", loop::kI32, {frame_.context});
      code_.if_then(loop::convert(loop::Scalar::Bool, cancelled),
                    [&] { frame_.fail(Frame::kCancelled, message_about(op, "the call was cancelled")); });
      if (limit > 0) {
        code_.if_then(loop::equal(trips, loop::i64(limit)), [&] {
          frame_.fail(Frame::kCancelled, message_about(op, "the loop passed the limit of {} iterations"), {limit});
        });
      }
      if (trips) code_.assign(trips, trips + loop::i64(1));
      is_odd_trip_ =
          alternates ? equal(emitter_.symbol(code_.temporary(trips & loop::i64(1), "parity"), {0, 1}), 1) : Expr();
      lower_nested(op.regions[1]);
      is_odd_trip_ = outer_is_odd_trip;
      lower_yields(op, op.regions[1], registers);
    });
    bind_registers(op.results, registers);
  }

  void lower(const Op& op) {
    switch (op.kind) {
      case OpKind::Compute: return lower_compute(op);
      case OpKind::Update: return lower_update(op);
      case OpKind::Reshape: return load_scalars(op);
      case OpKind::Concat: return lower_concat(op);
      case OpKind::Resize: return lower_resize(op);
      case OpKind::Call: return lower_call(op);
      case OpKind::Check:
        return code_.if_then(emitter_.emit(~op.condition),
                             [&] { frame_.fail(Frame::kFailed, message_about(op, op.text), op.exprs); });
      case OpKind::ReadState: return lower_read_state(op);
      case OpKind::WriteState:
        return frame_.copy(state_pointer(op.number), frame_.pointer(op.operands[0]), frame_.byte_count(op.operands[0]));
      case OpKind::If: return lower_if(op);
      case OpKind::While: return lower_while(op);
      default: INGOT_UNREACHABLE("lists must become buffers before lowering");
    }
  }

  void lower(const Region& region) {
    for (const Op* op : region.ops) lower(*op);
  }

  Unit& unit_;
  const Function& function_;
  const StoragePlan& storages_;
  Frame frame_;
  Emitter& emitter_ = frame_.emitter;
  loop::Code& code_ = emitter_.code;
  int64_t first_timer_;
  // Room for the arguments of the runtime's functions.
  loop::Expr words_;
  int depth_ = 0;
  // Null unless the current loop alternates the order of its kernels' tasks.
  Expr is_odd_trip_;
  LoweredEntry entry_;
};

}  // namespace

LoweredEntry lower_entry(Unit& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory,
                         int64_t first_timer) {
  return EntryLowering(unit, function, storages, memory, first_timer).run();
}

}  // namespace ingot::lowering
