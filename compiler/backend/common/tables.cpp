#include "compiler/backend/common/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/loop_ir/types.h"
#include "compiler/target/targets.h"
#include "runtime/model_table.h"

namespace ingot {
namespace {

using Row = std::vector<Datum>;
using Rows = std::vector<Row>;

Datum int32(int64_t number) { return {Datum::Kind::Int32, number}; }
Datum size(int64_t number) { return {Datum::Kind::Size, number}; }
Datum null() { return {Datum::Kind::Null}; }
Datum text(std::string value) { return {Datum::Kind::Text, 0, std::move(value)}; }
Datum weights(int64_t offset) { return {Datum::Kind::Weights, offset}; }
Datum function(std::string name, int64_t cpu) { return {Datum::Kind::Function, cpu, std::move(name)}; }
Datum symbol(std::string name) { return {Datum::Kind::Symbol, 0, std::move(name)}; }

Row fields(std::initializer_list<std::pair<const char*, Datum>> list) {
  Row row;
  for (const auto& [field, datum] : list) row.emplace_back(datum).field = field;
  return row;
}

// The first input and axis with a size of that name.
std::pair<int64_t, int64_t> first_with_name(const loop::Entry& entry, const std::string& name) {
  for (size_t input = 0; !name.empty() && input < entry.inputs.size(); ++input) {
    const std::vector<loop::PortSize>& sizes = entry.inputs[input].sizes;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis].name == name) return {input, axis};
    }
  }
  return {-1, -1};
}

bool is_listed_variable(const loop::State& state) { return !state.key.empty() && !state.grows; }

// The struct has two runs of 32-bit fields, each of two; all else is as wide as a pointer.
int64_t descriptor_bytes(int pointer_bytes) {
  constexpr int64_t kNarrowBytes = 4 * sizeof(int32_t);
  return kNarrowBytes + (static_cast<int64_t>(sizeof(ingot_model)) - kNarrowBytes) / sizeof(void*) * pointer_bytes;
}

bool computes_floats(const loop::Block& block) {
  const auto has_float = [](const auto& self, const loop::Expr& expr) -> bool {
    return is_float(expr->type.scalar) ||
           std::ranges::any_of(expr->args, [&](const auto& arg) { return self(self, arg); });
  };
  return std::ranges::any_of(block, [&](const loop::Statement& statement) {
    return std::ranges::any_of(statement.args, [&](const auto& arg) { return has_float(has_float, arg); }) ||
           computes_floats(statement.body) || computes_floats(statement.otherwise);
  });
}

// A microcontroller may have no floating-point unit, or leave it off for an integer model.
bool sets_float_mode(const loop::Module& module) {
  if (!module.target.is_bare_metal()) return true;
  if (module.target.cpus[0].has(kSoftFloat)) return false;
  return !module.runtime_kernels.empty() ||
         std::ranges::any_of(module.functions, [](const auto& function) { return computes_floats(function.body); });
}

class TableMaker {
 public:
  explicit TableMaker(const Blueprint& blueprint)
      : module_(blueprint.module), options_(blueprint.options), memory_(blueprint.memory) {}

  std::vector<Table> make() && {
    const Datum entries = add_entries();
    add_descriptor(entries);
    add_model(entries);
    return std::move(tables_);
  }

 private:
  // Returns its address.
  Datum add_array(std::string name, const char* type, Rows rows, Table::Form form = Table::Form::ArrayOfStructs) {
    if (rows.empty()) return null();
    tables_.push_back({name, type, form, std::move(rows)});
    return symbol(std::move(name));
  }

  Datum add_ports(const std::string& name, const loop::Entry& entry, const std::vector<loop::Port>& ports) {
    Rows rows;
    for (const loop::Port& port : ports) {
      Rows axes;
      for (const loop::PortSize& size : port.sizes) {
        auto same = first_with_name(entry, size.name);
        if (same.first >= 0 && &entry.inputs[same.first].sizes[same.second] == &size) same = {-1, -1};
        const int64_t bound = size.fixed >= 0 ? size.fixed : size.bound;
        axes.push_back({text(size.name), int32(size.fixed), int32(bound <= INT32_MAX ? bound : -1), int32(same.first),
                        int32(same.second)});
      }
      rows.push_back({text(port.name),
                      add_array(fmt::format("{}_axes{}", name, rows.size()), "ingot_axis", std::move(axes)),
                      int32(std::ssize(port.sizes)), int32(static_cast<int>(port.dtype))});
    }
    return add_array(name, "ingot_port", std::move(rows));
  }

  Datum add_entries() {
    Rows rows;
    for (const loop::Entry& entry : module_.entries) {
      rows.push_back({text(entry.name), add_ports(fmt::format("inputs{}", rows.size()), entry, entry.inputs),
                      add_ports(fmt::format("outputs{}", rows.size()), entry, entry.outputs),
                      int32(std::ssize(entry.inputs)), int32(std::ssize(entry.outputs))});
    }
    return add_array("entries", "ingot_entry", std::move(rows));
  }

  Datum add_quantization() {
    const auto is_quantized = [](const loop::Port& port) { return port.scale != 0; };
    const auto has_quantized = [&](const loop::Entry& entry) {
      return std::ranges::any_of(entry.inputs, is_quantized) || std::ranges::any_of(entry.outputs, is_quantized);
    };
    if (std::ranges::none_of(module_.entries, has_quantized)) return null();
    Rows entries;
    const auto add = [&](const char* kind, const std::vector<loop::Port>& ports) {
      Rows rows;
      for (const loop::Port& port : ports) {
        rows.push_back({{Datum::Kind::Float, std::bit_cast<uint32_t>(port.scale)}, int32(port.zero_point)});
      }
      return add_array(fmt::format("{}_quantization{}", kind, entries.size()), "ingot_quantization", std::move(rows));
    };
    for (const loop::Entry& entry : module_.entries) {
      entries.push_back({add("input", entry.inputs), add("output", entry.outputs)});
    }
    return add_array("quantization", "ingot_entry_quantization", std::move(entries));
  }

  Datum add_kernels() {
    Rows rows;
    for (const loop::Step& step : module_.timers) {
      std::string nodes;
      for (std::string node : step.nodes) {
        std::replace(node.begin(), node.end(), '\n', ' ');
        nodes += (nodes.empty() ? "" : "\n") + node;
      }
      rows.push_back({text(step.name), text(nodes)});
    }
    return add_array("kernels", "ingot_kernel", std::move(rows));
  }

  std::vector<loop::Port> list_variables() const {
    std::vector<loop::Port> variables;
    for (const loop::State& state : module_.states) {
      if (!is_listed_variable(state)) continue;
      loop::Port& variable = variables.emplace_back(loop::Port{state.key, state.dtype});
      for (const int64_t fixed : state.shape) variable.sizes.push_back({fixed});
    }
    return variables;
  }

  void add_descriptor(const Datum& entries) {
    Row row = fields({{"size", size(descriptor_bytes(module_.target.pointer_bytes))},
                      {"api_version", int32(INGOT_API_VERSION)},
                      {"entry_count", int32(std::ssize(module_.entries))},
                      {"name", text(options_.name)},
                      {"entries", entries},
                      {"alignment", size(memory_.alignment)},
                      {"weight_bytes", size(module_.weights.bytes)},
                      {"state_bytes", size(memory_.state_bytes)},
                      {"scratch_bytes", size(memory_.scratch_bytes)},
                      {"is_bounded", int32(memory_.is_bounded)},
                      {"kernel_count", int32(std::ssize(module_.timers))},
                      {"kernels", add_kernels()}});
    for (const char* name : {"create", "destroy", "run", "reserve", "reset", "message", "snapshot_bytes", "save",
                             "restore", "dynamic_bytes", "timers"}) {
      row.push_back(symbol(fmt::format("ingot_api_{}", name)));
    }
    row.push_back(add_quantization());
    // The portable target's pointers may be of any size.
    if (options_.backend == Backend::Cpp) row[0] = symbol("sizeof(ingot_model)");
    const std::vector<loop::Port> variables = list_variables();
    row.insert(row.end(), {add_ports("variables", {}, variables), size(std::ssize(variables)),
                           symbol("ingot_api_read_variable"), symbol("ingot_api_write_variable")});
    tables_.push_back({kDescriptorTable, "ingot_model", Table::Form::Struct, {std::move(row)}});
  }

  Datum add_code() {
    Rows rows;
    for (const loop::Entry& entry : module_.entries) {
      Rows runs;
      for (const std::string& run : entry.run_functions) runs.push_back({function(run, std::ssize(runs))});
      rows.push_back(
          {function(entry.plan_function, 0),
           add_array(fmt::format("runs{}", rows.size()), "RunFunction", std::move(runs), Table::Form::ArrayOfValues),
           size(memory_.extra_scratch[rows.size()])});
    }
    return add_array("code", "EntryCode", std::move(rows));
  }

  Datum add_states() {
    Rows rows;
    for (const loop::State& state : module_.states) {
      const MemoryLayout::Span& span = memory_.states[rows.size()];
      rows.push_back({size(std::max<int64_t>(state.initial_offset, 0)), size(state.initial_bytes), size(span.offset),
                      size(span.bytes), size(memory_.spares[rows.size()]), int32(state.grows), int32(state.is_random),
                      is_listed_variable(state) ? text(state.key) : null()});
    }
    return add_array("states", "StateInfo", std::move(rows));
  }

  void add_model(const Datum& entries) {
    Rows levels;
    for (const Cpu& cpu : module_.target.cpus) levels.push_back({int32(processor_needs(cpu))});
    int64_t most_outputs = 0;
    for (const loop::Entry& entry : module_.entries) most_outputs = std::max(most_outputs, std::ssize(entry.outputs));
    const auto& all = module_.entries;
    const auto& states = module_.states;
    Row row = fields({
        {"entries", entries},
        {"code", add_code()},
        {"states", add_states()},
        {"cpu_levels", add_array("cpu_levels", "int32_t", std::move(levels), Table::Form::ArrayOfValues)},
        {"weights", weights(0)},
        {"alignment", size(memory_.alignment)},
        {"state_bytes", size(memory_.state_bytes)},
        {"max_dynamic_bytes", size(memory_.dynamic_bytes)},
        {"state_records_offset", size(memory_.state_records.offset)},
        {"undo_offset", size(memory_.undo_log.offset)},
        {"ports_offset", size(memory_.ports.offset)},
        {"timers_offset", size(memory_.timers.offset)},
        {"message_offset", size(memory_.message.offset)},
        {"outputs_offset", size(memory_.outputs.offset)},
        {"entry_count", int32(std::ssize(all))},
        {"state_count", int32(std::ssize(states))},
        {"cpu_count", int32(std::ssize(module_.target.cpus))},
        {"timer_count", int32(2 * std::ssize(module_.timers))},
        {"most_outputs", int32(most_outputs)},
        {"message_bytes", int32(memory_.message.bytes)},
        {"has_string_ports", int32(std::any_of(all.begin(), all.end(), has_string_ports))},
        {"takes_scratch",
         int32(std::any_of(all.begin(), all.end(), takes_dynamic_scratch) || memory_.undo_log.bytes > 0)},
        {"has_growing_state",
         int32(std::any_of(states.begin(), states.end(), [](const auto& state) { return state.grows; }))},
        {"is_bounded", int32(memory_.is_bounded)},
        {"sets_float_mode", int32(sets_float_mode(module_))},
        {"state_fingerprint", {Datum::Kind::Uint32, fingerprint_of(states)}},
        {"code_id_low", {Datum::Kind::Uint32, static_cast<uint32_t>(options_.code_id)}},
        {"code_id_high", {Datum::Kind::Uint32, static_cast<uint32_t>(options_.code_id >> 32)}},
    });
    tables_.push_back({kModelTable, "Model", Table::Form::Struct, {std::move(row)}});
  }

  const loop::Module& module_;
  const LibraryOptions& options_;
  const MemoryLayout& memory_;
  std::vector<Table> tables_;
};

}  // namespace

uint32_t fingerprint_of(const std::vector<loop::State>& states) {
  uint32_t fnv1a = 0x811c9dc5;
  for (const loop::State& state : states) {
    const std::string shape = state.grows ? "grows" : to_string(state.shape);
    for (const char c : fmt::format("{} {} {};", state.name, to_string(state.dtype), shape)) {
      fnv1a = (fnv1a ^ static_cast<uint8_t>(c)) * 0x01000193;
    }
  }
  return fnv1a;
}

std::vector<Table> make_tables(const Blueprint& blueprint) { return TableMaker(blueprint).make(); }

}  // namespace ingot
