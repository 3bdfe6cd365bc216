#include "compiler/backend/headers.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/system_names.h"
#include "compiler/support/join.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

const char* c_type(DType type) {
  constexpr const char* kTypes[] = {"",        "uint8_t",  "int8_t",          "int16_t",     "int32_t",  "int64_t",
                                    "uint8_t", "uint16_t", "uint32_t",        "uint64_t",    "uint16_t", "uint16_t",
                                    "float",   "double",   "ingot_complex64", "ingot_string"};
  return kTypes[static_cast<int>(type)];
}

const char* cpp_type(DType type) {
  return type == DType::Bool ? "bool" : type == DType::String ? "::ingot::String" : c_type(type);
}

std::string describe(const loop::Port& port) {
  return comment_text(fmt::format("'{}': {}{}", port.name, to_string(port.dtype), describe_sizes(port)));
}

std::string c_fields(const char* macro, const std::vector<loop::Port>& ports, const std::vector<std::string>& names) {
  if (ports.empty()) return "  char none; /* C has no empty struct */\n";
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    text += fmt::format("  {}({}) {}; /* {} */\n", macro, c_type(ports[i].dtype), names[i], describe(ports[i]));
  }
  return text;
}

// Free sizes start as -1, so that one left unset is an error.
std::string initial_inputs(const std::vector<loop::Port>& ports) {
  std::vector<std::string> inputs;
  for (const loop::Port& port : ports) {
    std::vector<std::string> sizes;
    for (const loop::PortSize& size : port.sizes) sizes.push_back(std::to_string(size.fixed));
    inputs.push_back(fmt::format("{{NULL, {{{}}}}}", sizes.empty() ? "0" : join(sizes)));
  }
  return inputs.empty() ? "0" : join(inputs);
}

std::string initial_outputs(const std::vector<loop::Port>& ports) {
  return ports.empty() ? "0" : join(std::vector<std::string>(ports.size(), "{NULL, {0}, NULL, 0}"));
}

std::string quantization_constants(const std::string& prefix, const std::vector<loop::Port>& ports,
                                   const std::vector<std::string>& fields) {
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].scale == 0) continue;
    // Fields may differ in letter case alone.
    const auto is_alike = [&](const std::string& field) { return to_upper(field) == to_upper(fields[i]); };
    const std::string field = std::ranges::count_if(fields, is_alike) == 1 ? to_upper(fields[i]) : fields[i];
    text += fmt::format("#define {0}_{1}_SCALE {2:#.9g}f\n#define {0}_{1}_ZERO_POINT ({3})\n", prefix, field,
                        ports[i].scale, ports[i].zero_point);
  }
  return text;
}

std::string quantization(const std::string& prefix, const loop::Entry& entry, const EntryNames& names) {
  const std::string text = quantization_constants(prefix + "_INPUT", entry.inputs, names.inputs) +
                           quantization_constants(prefix + "_OUTPUT", entry.outputs, names.outputs);
  return text.empty() ? "" : "\n/* An integer q stands for the real number SCALE * (q - ZERO_POINT). */\n" + text;
}

std::string memory_constants(const Blueprint& blueprint) {
  const MemoryLayout& memory = blueprint.memory;
  const std::string prefix = to_upper(blueprint.options.name);
  if (memory.is_bounded) {
    return fmt::format(
        "/* Buffers of exactly these sizes serve every call, with no allocator. */\n"
        "#define {0}_STATE_BYTES {1}\n#define {0}_SCRATCH_BYTES {2}\n",
        prefix, memory.state_bytes, memory.scratch_bytes);
  }
  return fmt::format("/* There is no {0}_STATE_BYTES or {0}_SCRATCH_BYTES, since memory depends on {1}. */\n", prefix,
                     memory.needs_dynamic_bound ? "data: see --max-dynamic-bytes" : "the inputs' free sizes");
}

std::string custom_ops(const loop::Module& module) {
  std::string text = module.foreign_functions.empty() ? "" : "\n/* Custom ops, which the program must define. */\n";
  for (const std::string& name : module.foreign_functions) text += fmt::format("ingot_custom_op {};\n", name);
  return text;
}

// Each field's line, for `format` with its name, type, rank and description.
std::string for_ports(const std::vector<loop::Port>& ports, const std::vector<std::string>& names, const char* format) {
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    text += fmt::format(fmt::runtime(format), names[i], cpp_type(ports[i].dtype), ports[i].sizes.size(),
                        describe(ports[i]));
  }
  return text;
}

}  // namespace

std::string c_header(const Blueprint& blueprint) {
  const loop::Module& module = blueprint.module;
  const std::string& name = blueprint.options.name;
  std::string entries;
  for (size_t i = 0; i < module.entries.size(); ++i) {
    const loop::Entry& entry = module.entries[i];
    const EntryNames& names = blueprint.entries[i];
    const std::string macro_prefix = to_upper(names.prefix);
    entries += fill_template("entry.h.in",
                             {{"name", name},
                              {"title", names.key.empty() ? "Running" : "Running '" + comment_text(entry.name) + "'"},
                              {"prefix", names.prefix},
                              {"PREFIX", macro_prefix},
                              {"quantization", quantization(macro_prefix, entry, names)},
                              {"inputs", c_fields("INGOT_INPUT_OF", entry.inputs, names.inputs)},
                              {"outputs", c_fields("INGOT_OUTPUT_OF", entry.outputs, names.outputs)},
                              {"initial_inputs", initial_inputs(entry.inputs)},
                              {"initial_outputs", initial_outputs(entry.outputs)}});
  }
  return fill_template(
      "model.h.in",
      {{"name", name},
       {"NAME", to_upper(name)},
       {"system_header", is_rare_system_header(name) ? fill_template("system_header.h.in", {{"name", name}}) : ""},
       {"triple", module.target.triple},
       {"cpus", join(cpu_names(module.target))},
       {"alignment", std::to_string(blueprint.memory.alignment)},
       {"weight_bytes", std::to_string(module.weights.bytes)},
       {"min_state_bytes", std::to_string(blueprint.memory.state_bytes)},
       {"memory", memory_constants(blueprint)},
       {"entries", entries},
       {"custom_ops", custom_ops(module)}});
}

std::string cpp_header(const Blueprint& blueprint) {
  const LibraryOptions& options = blueprint.options;
  std::string types;
  std::string methods;
  for (size_t i = 0; i < blueprint.entries.size(); ++i) {
    const loop::Entry& entry = blueprint.module.entries[i];
    const EntryNames& names = blueprint.entries[i];
    const std::string scope = names.key.empty() ? "" : names.key + "_";
    types += fmt::format("struct {0}Inputs {{\n{1}}};\n\nstruct {0}Outputs {{\n{2}}};\n\n", scope,
                         for_ports(entry.inputs, names.inputs, "  ::ingot::View<const {1}, {2}> {0};  // {3}\n"),
                         for_ports(entry.outputs, names.outputs, "  ::ingot::Output<{1}, {2}> {0};  // {3}\n"));
    methods +=
        fill_template("entry.hpp.in", {{"scope", scope},
                                       {"suffix", names.key.empty() ? "" : "_" + names.key},
                                       {"index", std::to_string(i)},
                                       {"inputs", for_ports(entry.inputs, names.inputs, "inputs.{0}.as_input(), ")},
                                       {"outputs", for_ports(entry.outputs, names.outputs, ", outputs.{0}")}});
  }
  const bool is_taken = is_reserved(options.name) || is_global_name(options.name);
  const std::string fallback = options.name + (is_taken ? "_model" : "");
  return fill_template("model.hpp.in", {{"name", options.name},
                                        {"namespace", options.cpp_namespace.empty() ? fallback : options.cpp_namespace},
                                        {"own_header", include_own_header(options.name)},
                                        {"types", types},
                                        {"methods", methods}});
}

}  // namespace ingot
