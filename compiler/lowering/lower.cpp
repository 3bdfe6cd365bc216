#include "compiler/lowering/lower.h"

#include <algorithm>
#include <deque>

#include "compiler/ir/named_sizes.h"
#include "compiler/lowering/entry/lower_entry.h"
#include "compiler/lowering/entry/state_writes.h"
#include "runtime/context.h"

namespace ingot {
namespace {

using namespace lowering;

loop::Port describe_port(const Function& function, const std::string& name, const Value* tensor,
                         const std::map<std::string, Quantization>& quantized) {
  loop::Port port{name, tensor->dtype(), {}};
  if (const auto found = quantized.find(name); found != quantized.end()) {
    port.scale = found->second.scale;
    port.zero_point = found->second.zero_point;
  }
  for (const Expr& size : tensor->shape()) {
    loop::PortSize& described = port.sizes.emplace_back();
    described.fixed = size.as_int().value_or(-1);
    if (size.is_constant()) continue;
    if (size.range().high < kMaxSize) described.bound = std::max<int64_t>(0, size.range().high);
    for (const Input& input : function.inputs) {
      if (size.is(ExprKind::Size) && size.value() == input.value) described.name = input.sizes[size.number()].name;
    }
  }
  return port;
}

std::string add_plan_function(CpuCode& unit, const Function& function, const StoragePlan& storages,
                              const MemoryPlan& memory) {
  CallFrame frame(unit, function, storages, memory);
  const loop::Expr output_bytes = loop::variable("output_bytes", loop::pointer_to(loop::Scalar::I64));
  int64_t index = 0;
  for (const Value* output : function.body.yields) {
    frame.emitter.code.store(output_bytes, loop::i64(index++),
                             has_planned_bytes(output) ? frame.byte_count(output) : loop::i64(-1));
  }
  frame.emitter.code.return_value(frame.lay_out());
  const std::vector<loop::Parameter> parameters = {{frame.context->name, frame.context->type},
                                                   {output_bytes->name, output_bytes->type}};
  return unit.add({"plan " + function.name, {}, parameters, loop::kI64, frame.emitter.code.finish()});
}

std::vector<loop::PlannedBuffer> describe_buffers(const StoragePlan& storages, const MemoryPlan& memory,
                                                  const std::vector<int>& step_positions) {
  const auto step_at = [&](int position) {
    return std::max(0, static_cast<int>(std::upper_bound(step_positions.begin(), step_positions.end(), position) -
                                        step_positions.begin()) -
                           1);
  };
  std::vector<loop::PlannedBuffer> buffers;
  for (size_t i = 0; i < memory.placements.size(); ++i) {
    const Storage& storage = storages.storages()[i];
    const Placement& placement = memory.placements[i];
    const bool is_fixed = placement.kind == Placement::Kind::Fixed;
    if (storage.tensors.empty()) continue;
    buffers.push_back({name_of(storage.tensors[0]), is_fixed ? placement.offset.bytes : -1,
                       is_fixed ? placement.bytes : -1, step_at(storage.first), step_at(storage.last)});
    for (const Value* tensor : storage.tensors) {
      const int position = tensor->op ? storages.liveness().position(*tensor->op) : -1;
      if (std::ranges::binary_search(step_positions, position)) buffers.back().writers.push_back(step_at(position));
    }
  }
  return buffers;
}

loop::Entry lower_function(std::deque<CpuCode>& units, const Function& function) {
  loop::Module& module = units[0].module;
  const StoragePlan storages(function);
  const int margin = units[0].options.fences ? rt::kFenceBytes : 0;
  const MemoryPlan memory =
      plan_memory(function, storages.storages(), {module.alignment, margin, units[0].may_use_threads()});
  loop::Entry entry{function.name};
  entry.takes_more_scratch = memory.buffer_count > 0;
  for (const Input& input : function.inputs) {
    entry.inputs.push_back(describe_port(function, input.name, input.value, function.input_quantization));
    entry.takes_more_scratch |= input.value->dtype() == DType::String;
  }
  for (size_t i = 0; i < function.output_names.size(); ++i) {
    entry.outputs.push_back(
        describe_port(function, function.output_names[i], function.body.yields[i], function.output_quantization));
  }
  entry.takes_more_scratch |= any_op(function.body, may_take_scratch);
  if (memory.slots.empty()) entry.scratch_bytes = memory.fixed_bytes;
  entry.plan_function = add_plan_function(units[0], function, storages, memory);
  for (CpuCode& unit : units) {
    LoweredEntry lowered = lower_entry(unit, function, storages, memory, std::ssize(module.timers));
    entry.run_functions.push_back(lowered.function);
    entry.buffers = describe_buffers(storages, memory, lowered.step_positions);
    entry.steps = std::move(lowered.steps);
    entry.undo_bytes = std::move(lowered.undo_bytes);
  }
  if (units[0].options.profile) module.timers.insert(module.timers.end(), entry.steps.begin(), entry.steps.end());
  return entry;
}

}  // namespace

loop::Module lower(const Program& program, const Target& target, const LowerOptions& options) {
  loop::Module module{target};
  if (target.is_bare_metal()) module.alignment = 16;
  WeightPool weights(module.weights, module.alignment);
  std::deque<CpuCode> units;
  for (int cpu = 0; cpu < target.cpus.size(); ++cpu) units.emplace_back(module, weights, options, cpu);
  for (const State& state : program.states) {
    const Array& initial = state.initial;
    const bool is_zero = initial.size() == 0 || (initial.is_splat() && initial.bits_at(0) == 0);
    module.states.push_back({state.name, initial.dtype(), initial.shape(), is_zero ? -1 : weights.add(initial),
                             initial.byte_count(), state.grows, state.is_random});
  }
  for (const Function& function : program.functions) module.entries.push_back(lower_function(units, function));
  return module;
}

}  // namespace ingot
