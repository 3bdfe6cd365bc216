#include "compiler/backend/common/memory_layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/error.h"
#include "runtime/model_table.h"

namespace ingot {
namespace {

constexpr int64_t kMessageBytes = 512;
constexpr int64_t kBareMetalMessageBytes = 128;
// An output whose bounds allow more than this counts as unbounded.
constexpr int64_t kMostOutputBytes = int64_t{1} << 30;
// An rt::State: a pointer, padded, and two 64-bit sizes.
constexpr int64_t kStateRecordBytes = 24;
// An UndoLog, and a StateAtStart, with 64-bit pointers.
constexpr int64_t kUndoLogBytes = 16;
constexpr int64_t kStateAtStartBytes = 24;

bool is_string(const loop::Port& port) { return port.dtype == DType::String; }

std::optional<Ints> largest_shape(const loop::Port& port) {
  Ints shape;
  for (const loop::PortSize& size : port.sizes) {
    if (size.fixed < 0 && size.bound < 0) return std::nullopt;
    shape.push_back(size.fixed >= 0 ? size.fixed : size.bound);
  }
  return shape;
}

std::optional<int64_t> most_bytes(const loop::Port& port) {
  const auto shape = largest_shape(port);
  if (!shape || is_string(port) || element_count(*shape) > kMostOutputBytes / byte_size(port.dtype))
    return std::nullopt;
  return element_count(*shape) * byte_size(port.dtype);
}

// What one call needs at most.
struct Needs {
  bool has_bounded_plan = true;
  bool is_dynamic = false;
  int64_t scratch_bytes = 0;
  int64_t output_bytes = 0;
};

Needs needs_of(const loop::Entry& entry, int64_t alignment, int64_t dynamic_bytes) {
  Needs needs;
  needs.has_bounded_plan = entry.scratch_bytes && std::all_of(entry.inputs.begin(), entry.inputs.end(), largest_shape);
  for (const loop::Port& port : entry.outputs) {
    const auto bytes = most_bytes(port);
    needs.is_dynamic |= !bytes;
    needs.output_bytes += align_up(bytes.value_or(0), rt::core::kOutputAlignment);
  }
  if (needs.is_dynamic) needs.output_bytes += dynamic_bytes;
  needs.scratch_bytes = align_up(entry.scratch_bytes.value_or(0), alignment);
  needs.is_dynamic |= takes_dynamic_scratch(entry);
  return needs;
}

int64_t undo_scratch(const loop::Module& module, const loop::Entry& entry, const MemoryLayout& layout) {
  int64_t total = 0;
  for (const auto& [index, bytes] : entry.undo_bytes) {
    const loop::State& state = module.states[index];
    if (state.grows && layout.dynamic_bytes == 0) continue;
    const int64_t size = state.initial_bytes + (state.grows ? layout.dynamic_bytes : 0);
    // At worst, records of parts until they take as much as the state, and then one of the whole.
    total += bytes >= 0 ? bytes : align_up(2 * size + rt::core::kUndoRecordBytes, layout.alignment) + layout.alignment;
  }
  return total;
}

}  // namespace

bool has_string_ports(const loop::Entry& entry) {
  return std::any_of(entry.inputs.begin(), entry.inputs.end(), is_string) ||
         std::any_of(entry.outputs.begin(), entry.outputs.end(), is_string);
}

bool takes_dynamic_scratch(const loop::Entry& entry) {
  return entry.takes_more_scratch || std::any_of(entry.inputs.begin(), entry.inputs.end(), is_string);
}

MemoryLayout lay_out_memory(const loop::Module& module, const LibraryOptions& options) {
  MemoryLayout layout;
  layout.alignment = std::max<int64_t>(module.alignment, rt::core::kOutputAlignment);
  const int64_t limit = int64_t{1} << (module.target.pointer_bytes == 8 ? 44 : 31);
  if (options.max_dynamic_bytes && (*options.max_dynamic_bytes < 0 || *options.max_dynamic_bytes >= limit)) {
    throw UserError(fmt::format("--max-dynamic-bytes must be from 0 to {}", limit - 1));
  }
  layout.dynamic_bytes = align_up(options.max_dynamic_bytes.value_or(0), layout.alignment);

  Needs most;
  int64_t most_inputs = 0;
  int64_t most_outputs = 0;
  for (const loop::Entry& entry : module.entries) {
    Needs needs = needs_of(entry, layout.alignment, layout.dynamic_bytes);
    needs.scratch_bytes += layout.extra_scratch.emplace_back((takes_dynamic_scratch(entry) ? layout.dynamic_bytes : 0) +
                                                             undo_scratch(module, entry, layout));
    most = {most.has_bounded_plan && needs.has_bounded_plan, most.is_dynamic || needs.is_dynamic,
            std::max(most.scratch_bytes, needs.scratch_bytes), std::max(most.output_bytes, needs.output_bytes)};
    if (has_string_ports(entry)) most_inputs = std::max(most_inputs, std::ssize(entry.inputs));
    most_outputs = std::max(most_outputs, std::ssize(entry.outputs));
  }
  for (const loop::State& state : module.states) most.is_dynamic |= state.grows;
  layout.needs_dynamic_bound = most.has_bounded_plan && most.is_dynamic && !options.max_dynamic_bytes;
  layout.is_bounded = most.has_bounded_plan && !layout.needs_dynamic_bound;
  layout.scratch_bytes = layout.is_bounded ? most.scratch_bytes : 0;

  layout.state_bytes = static_cast<int64_t>(rt::core::instance_bytes(module.target.pointer_bytes));
  const auto place = [&](int64_t bytes, int64_t alignment) {
    const int64_t offset = align_up(layout.state_bytes, alignment);
    layout.state_bytes = offset + bytes;
    return MemoryLayout::Span{offset, bytes};
  };
  layout.state_records = place(std::ssize(module.states) * kStateRecordBytes, 8);
  const bool may_undo =
      std::ranges::any_of(module.states, &loop::State::has_spare) ||
      std::ranges::any_of(module.entries, [](const auto& entry) { return !entry.undo_bytes.empty(); });
  if (may_undo) layout.undo_log = place(kUndoLogBytes + std::ssize(module.states) * kStateAtStartBytes, 8);
  layout.ports = place((most_outputs + most_inputs) * 8, 8);
  layout.timers = place(2 * std::ssize(module.timers) * static_cast<int64_t>(sizeof(ingot_timer)), 8);
  layout.message = place(options.optimize_size           ? 1
                         : module.target.is_bare_metal() ? kBareMetalMessageBytes
                                                         : kMessageBytes,
                         1);
  for (const loop::State& state : module.states) {
    layout.states.push_back(place(state.initial_bytes + (state.grows ? layout.dynamic_bytes : 0), layout.alignment));
    layout.spares.push_back(state.has_spare ? place(state.initial_bytes, layout.alignment).offset : 0);
  }
  layout.outputs = place(align_up(layout.is_bounded ? most.output_bytes : 0, layout.alignment), layout.alignment);

  if (std::max({layout.state_bytes, layout.scratch_bytes, module.weights.bytes}) >= limit) {
    throw UserError(fmt::format("the model needs more memory than {} can address", module.target.triple))
        .note(fmt::format("{} bytes of weights, {} of state and {} of scratch", module.weights.bytes,
                          layout.state_bytes, layout.scratch_bytes))
        .help("give the inputs smaller sizes or bounds");
  }
  return layout;
}

}  // namespace ingot
