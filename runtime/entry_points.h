// What generated code calls. `context` is what its plan and run functions were given.
// Only scalars and pointers pass, since the two sides may be compiled for different vector units.
#pragma once

#include "runtime/call.h"
#include "runtime/half.h"
#include "runtime/instance.h"
#include "runtime/jobs.h"
#include "runtime/ports.h"
#include "runtime/processor.h"
#include "runtime/string_collector.h"
#include "runtime/undo_log.h"

namespace ingot::rt::core {
namespace {

// ---- Inputs, outputs and state ----

// Only a library whose weights are in a file asks.
INGOT_ENTRY void* ingot_rt_weights(void* context) { return const_cast<uint8_t*>(weights_of(instance_of(context))); }

// Strings have been turned into handles.
INGOT_ENTRY void* ingot_rt_input(void* context, int64_t index) {
  Instance& self = instance_of(context);
  if (holds_strings(self.entry->inputs[index])) return from_word<void>(string_inputs(self)[index]);
  return const_cast<void*>(self.given_inputs[index].data);
}

// Checked against the port.
INGOT_ENTRY int64_t ingot_rt_input_size(void* context, int64_t index, int64_t axis) {
  return instance_of(context).given_inputs[index].shape[axis];
}

// `data` is in the scratch, the weights or the state, and is copied once run has returned.
INGOT_ENTRY int32_t ingot_rt_output(void* context, int64_t index, const void* data, const void* sizes) {
  Instance& self = instance_of(context);
  ingot_output& output = self.given_outputs[index];
  output.data = data;
  for (int32_t axis = 0; axis < self.entry->outputs[index].rank; ++axis) {
    __builtin_memcpy(&output.shape[axis], static_cast<const int64_t*>(sizes) + axis, sizeof(int64_t));
  }
  return INGOT_OK;
}

// Once every output whose size depends on data has been given. After it, delivering them cannot fail.
INGOT_ENTRY int32_t ingot_rt_claim_outputs(void* context) { return claim_outputs(instance_of(context), true); }

INGOT_ENTRY void* ingot_rt_state(void* context, int64_t index) { return states_of(instance_of(context))[index].data; }

INGOT_ENTRY int64_t ingot_rt_state_size(void* context, int64_t index) {
  return states_of(instance_of(context))[index].size;
}

// For writes that may have to be undone; see undo_log.h.
INGOT_ENTRY void* ingot_rt_spare_state(void* context, int64_t index) {
  return switch_to_spare(instance_of(context), static_cast<size_t>(index));
}

INGOT_ENTRY int32_t ingot_rt_log_state(void* context, int64_t index, int64_t offset, int64_t bytes) {
  Instance& self = instance_of(context);
  if (log_state(&self.context, states_of(self) + index, offset, bytes)) return INGOT_OK;
  return fail_with(self, INGOT_OUT_OF_MEMORY, "out of memory");
}

// ---- Memory ----

INGOT_ENTRY void* ingot_rt_reserve(void* context, void* buffer, int64_t bytes, int64_t kept) {
  return reserve(instance_of(context).context, *static_cast<Buffer*>(buffer), bytes, kept);
}

INGOT_ENTRY int64_t ingot_rt_multiply(int64_t a, int64_t b) { return multiply_sizes(a, b); }

INGOT_ENTRY void ingot_rt_copy(void* to, const void* from, int64_t bytes) { copy_bytes(to, from, bytes); }

INGOT_ENTRY void ingot_rt_clear(void* to, int64_t bytes) {
  if (bytes > 0) __builtin_memset(to, 0, static_cast<size_t>(bytes));
}

INGOT_ENTRY void* ingot_rt_string_mark(void* context) { return instance_of(context).context.strings.top; }

INGOT_ENTRY void ingot_rt_string_release(void* context, void* mark) {
  pop_to(instance_of(context).context.strings, static_cast<uint8_t*>(mark));
}

// See collect_strings.
INGOT_ENTRY int64_t ingot_rt_string_collect(void* context, void* mark, const void* held, int64_t variables,
                                            int64_t limit) {
  return collect_strings(instance_of(context).context, static_cast<uint8_t*>(mark),
                         static_cast<const HeldStrings*>(held), variables, limit);
}

// ---- Failing ----

// Returns `status`. See say_formatted.
INGOT_ENTRY __attribute__((cold)) int32_t ingot_rt_fail(void* context, int32_t status, const void* message, int64_t a,
                                                        int64_t b, int64_t c, int64_t d) {
  return fail_with(instance_of(context), status, static_cast<const char*>(message), a, b, c, d);
}

INGOT_ENTRY int32_t ingot_rt_cancelled(void* context) {
  const ingot_cancel& cancel = instance_of(context).options.cancel;
  return cancel.requested != nullptr && cancel.requested(cancel.user) != 0;
}

// ---- Threads ----

INGOT_ENTRY int64_t ingot_rt_threads(void* context) {
  const ingot_parallel& parallel = instance_of(context).options.parallel;
  return parallel.run == nullptr || parallel.threads < 2 ? 1 : parallel.threads;
}

// Calls the RangeFunction `task` on ranges that cover [0, count) once.
INGOT_ENTRY void ingot_rt_parallel(void* context, void* task, const void* arguments, int64_t count) {
  share_out(instance_of(context).options.parallel, reinterpret_cast<RangeFunction>(task),
            static_cast<const uint64_t*>(arguments), count);
}

// ---- Profiling. Timers do not nest. ----

inline uint64_t now(const Instance& self) {
  return self.options.clock.now != nullptr ? self.options.clock.now(self.options.clock.user) : 0;
}

INGOT_ENTRY void ingot_rt_timer_start(void* context) { instance_of(context).timer_start = now(instance_of(context)); }

INGOT_ENTRY void ingot_rt_timer_stop(void* context, int64_t index, int64_t flops) {
  Instance& self = instance_of(context);
  ingot_timer& timer = timers_of(self)[index];
  timer.time += now(self) - self.timer_start;
  timer.calls += 1;
  timer.flops += static_cast<uint64_t>(flops);
}

// The second half of the timers, which only `ingot bench` reads, counts each kernel's bytes: those of weights, those
// of other tensors, and the most that its result took.
INGOT_ENTRY void ingot_rt_count_bytes(void* context, int64_t index, int64_t weights, int64_t tensors, int64_t result) {
  ingot_timer& counts = timers_of(instance_of(context))[model().timer_count / 2 + index];
  counts.calls += static_cast<uint64_t>(weights);
  counts.time += static_cast<uint64_t>(tensors);
  if (counts.flops < static_cast<uint64_t>(result)) counts.flops = static_cast<uint64_t>(result);
}

// ---- Numbers ----

INGOT_ENTRY float ingot_rt_f16_to_float(uint32_t bits) { return f16_to_float(static_cast<uint16_t>(bits)); }
INGOT_ENTRY uint32_t ingot_rt_float_to_f16(float value) { return float_to_f16(value); }
INGOT_ENTRY uint32_t ingot_rt_float_to_bf16(float value) { return float_to_bf16(value); }

// Stands in for libm's lgamma, which writes a global. Stirling's series, after stepping up to where it is accurate.
INGOT_ENTRY double ingot_rt_lgamma(double x) {
  constexpr double kPi = 3.14159265358979323846;
  constexpr double kHalfLogTwoPi = 0.91893853320467274178;
  if (__builtin_isinf(x) || (x <= 0 && x == __builtin_floor(x))) return __builtin_inf();
  if (x == 1 || x == 2) return 0;
  if (x < 0) {
    const double sine = __builtin_sin(kPi * __builtin_fabs(x - __builtin_floor(x + 0.5)));
    return __builtin_log(kPi) - __builtin_log(sine) - ingot_rt_lgamma(1 - x);
  }
  double product = 1;
  for (; x < 16; x += 1) product *= x;
  const double r = 1 / (x * x);
  const double series = (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r / 1188)))) / x;
  return (x - 0.5) * __builtin_log(x) - x + kHalfLogTwoPi + series - __builtin_log(product);
}

INGOT_ENTRY float ingot_rt_lgammaf(float x) { return static_cast<float>(ingot_rt_lgamma(x)); }

// ---- Custom ops ----

// `tensors` are a kernel's, with every result's sizes and memory set.
INGOT_ENTRY int32_t ingot_rt_foreign(void* context, void* function, void* tensors, int64_t operand_count,
                                     int64_t result_count, const void* origin) {
  Instance& self = instance_of(context);
  const auto* node = static_cast<const char*>(origin);
  const auto* records = static_cast<const Tensor*>(tensors);
  const int64_t count = operand_count + result_count;
  // Not from the scratch, so that a custom op does not make a model's memory depend on data.
  auto* views = static_cast<ingot_tensor*>(__builtin_alloca(static_cast<size_t>(count + 1) * sizeof(ingot_tensor)));
  for (int64_t index = 0; index < count; ++index) {
    const Tensor& record = records[index];
    views[index] = {record.data<void>(), record.sizes(), static_cast<int32_t>(record.rank),
                    static_cast<ingot_type>(record.type_code)};
    if (record.type() != Type::String) continue;
    const int64_t bytes = multiply_sizes(record.count(), sizeof(ingot_string));
    auto* strings = static_cast<ingot_string*>(push_temporary(self.context, bytes));
    if (strings == nullptr) return fail_about(self, INGOT_OUT_OF_MEMORY, "", node, ": out of memory");
    for (int64_t i = 0, size = record.count(); i < size; ++i) {
      const Text text = index < operand_count ? text_of(self.context, record.data<String>()[i]) : Text{"", 0};
      strings[i] = {text.data, static_cast<size_t>(text.size)};
    }
    views[index].data = strings;
  }

  ingot_custom_call call{sizeof call,
                         node,
                         views,
                         views + operand_count,
                         static_cast<int32_t>(operand_count),
                         static_cast<int32_t>(result_count),
                         nullptr};
  if (reinterpret_cast<ingot_custom_op*>(function)(&call) != INGOT_OK) {
    fail_about(self, INGOT_FAILED, "", node, ": ");
    say(self.context, call.message != nullptr ? call.message : "the custom op failed");
    return INGOT_FAILED;
  }

  for (int64_t index = operand_count; index < count; ++index) {
    const Tensor& record = records[index];
    if (record.type() != Type::String) continue;
    const auto* strings = static_cast<const ingot_string*>(views[index].data);
    const auto size = static_cast<size_t>(record.count());
    if (const ingot_status status = copy_strings_in(self, strings, size, record.data<String>())) return status;
  }
  pop_to(self.context.temporaries, nullptr);
  return INGOT_OK;
}

}  // namespace
}  // namespace ingot::rt::core
