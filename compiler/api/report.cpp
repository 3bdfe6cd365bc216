#include "compiler/api/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/html.h"
#include "compiler/api/memory_chart.h"
#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/memory_layout.h"
#include "compiler/lowering/memory/offsets.h"
#include "compiler/support/join.h"
#include "compiler/support/units.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

using loop::Step;

// "950", "1.2 M"
std::string format_count(int64_t count) {
  auto scaled = static_cast<double>(count);
  std::string unit;
  for (const char prefix : std::string_view("kMGT")) {
    if (scaled < 999.5) break;
    scaled /= 1000;
    unit = {' ', prefix};
  }
  return fmt::format("{:.3g}{}", scaled, unit);
}

std::string figure(std::string_view label, const std::string& value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", label, value);
}

std::string figures(const loop::Module& module, const MemoryLayout& memory) {
  int64_t kernels = 0, loops = 0, branches = 0;
  for (const loop::Entry& entry : module.entries) {
    for (const Step& step : entry.steps) {
      kernels += step.kind == Step::Kind::Kernel || step.kind == Step::Kind::RuntimeCall;
      loops += step.kind == Step::Kind::Loop;
      branches += step.kind == Step::Kind::Branch;
    }
  }
  const char* unbounded = memory.needs_dynamic_bound ? "varies with data" : "varies with sizes";
  return figure("Weights", format_bytes(module.weights.bytes)) +
         figure(memory.is_bounded ? "State" : "State, at least", format_bytes(memory.state_bytes)) +
         figure("Scratch", memory.is_bounded ? format_bytes(memory.scratch_bytes) : unbounded) +
         figure("Kernels", std::to_string(kernels)) + figure("Loops", std::to_string(loops)) +
         figure("Branches", std::to_string(branches));
}

std::string tensor_row(std::string_view role, std::string_view name, std::string_view type) {
  return fmt::format("<tr><td class=quiet>{}</td><td><code>{}</code></td><td><code>{}</code></td></tr>\n", role,
                     escape_html(name), escape_html(type));
}

std::string port_rows(const loop::Entry& entry) {
  std::string rows;
  for (const loop::Port& port : entry.inputs) rows += tensor_row("input", port.name, describe(port));
  for (const loop::Port& port : entry.outputs) rows += tensor_row("output", port.name, describe(port));
  return rows;
}

std::string state_section(const loop::Module& module) {
  std::string rows;
  for (const loop::State& state : module.states) {
    rows += state.grows ? tensor_row("grows", state.name, "from " + format_bytes(state.initial_bytes))
                        : tensor_row(state.is_random ? "generator" : "variable", state.name,
                                     long_type_name(state.dtype) + to_string(state.shape));
  }
  return rows.empty() ? "" : fmt::format("<section><h2>Kept between calls</h2>\n<table>\n{}</table></section>\n", rows);
}

std::string quantization_section(const QuantizationSummary& summary) {
  std::string rows;
  for (const auto& [name, error] : summary.output_errors)
    rows += tensor_row("output", name, fmt::format("relative error {:.2g}", error));
  for (const auto& [node, precision, error] : summary.layers) {
    rows += tensor_row(to_string(precision), node,
                       error ? fmt::format("error {:.2g} if it alone is {}", *error, to_string(summary.usual)) : "");
  }
  return rows.empty() ? "" : fmt::format("<section><h2>Quantisation</h2>\n<table>\n{}</table></section>\n", rows);
}

std::string node_list(const std::vector<std::string>& nodes) {
  if (nodes.size() < 2) return nodes.empty() ? "" : escape_html(nodes[0]);
  std::string rest;
  for (size_t i = 1; i < nodes.size(); ++i) rest += escape_html(nodes[i]) + "<br>";
  return fmt::format("<details><summary>{} <i>+{}</i></summary>{}</details>", escape_html(nodes[0]), nodes.size() - 1,
                     rest);
}

std::string bar_cell(std::string_view style, int64_t amount, int64_t largest, const std::string& label) {
  if (amount <= 0) return "<td></td>";
  return fmt::format("<td class='bar {}' style='--share:{:.1f}%'>{}</td>", style,
                     100.0 * static_cast<double>(amount) / static_cast<double>(largest), label);
}

std::string step_title(const Step& step) {
  switch (step.kind) {
    case Step::Kind::Loop: return "<b>loop</b>";
    case Step::Kind::Branch: return "<b>if</b>";
    case Step::Kind::Otherwise: return "<b>else</b>";
    case Step::Kind::RuntimeCall: return escape_html(step.name) + " <i>runtime</i>";
    default: return escape_html(step.name);
  }
}

// `kernels` has one for each step, or none.
std::string step_rows(const std::vector<Step>& steps, std::span<const Timing::Kernel> kernels, int64_t calls) {
  int64_t most_flops = 1, most_bytes = 1, most_time = 1;
  for (const Timing::Kernel& kernel : kernels) most_time = std::max(most_time, kernel.nanoseconds);
  for (const Step& step : steps) {
    most_flops = std::max(most_flops, step.flops);
    most_bytes = std::max(most_bytes, step.bytes);
  }
  std::string rows;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    rows +=
        fmt::format("<tr><td class=quiet>{}</td><td class=step style='--depth:{}'>{}</td><td class=nodes>{}</td>{}{}",
                    i, step.depth, step_title(step), node_list(step.nodes),
                    bar_cell("flops", step.flops, most_flops, format_count(step.flops)),
                    bar_cell("bytes", step.bytes, most_bytes, format_bytes(step.bytes)));
    if (!kernels.empty()) {
      const Timing::Kernel& kernel = kernels[i];
      rows += bar_cell("flops", kernel.nanoseconds, most_time,
                       format_microseconds(static_cast<double>(kernel.nanoseconds) / 1e3 / static_cast<double>(calls)));
      rows += fmt::format("<td>{}</td>", describe_limit(kernel));
    }
    rows += "</tr>\n";
  }
  return rows;
}

// The function with the sizes that its kernels met. Its buffers are packed anew, for those sizes.
loop::Entry as_measured(const Manifest::Function& function, std::span<const Timing::Kernel> kernels, int64_t calls) {
  loop::Entry entry{
      .name = function.name, .inputs = function.inputs, .outputs = function.outputs, .steps = function.steps};
  for (size_t i = 0; i < kernels.size(); ++i) {
    entry.steps[i].flops = kernels[i].flops / calls;
    entry.steps[i].bytes = (kernels[i].weight_bytes + kernels[i].tensor_bytes) / calls;
  }
  std::vector<lowering::Block> blocks;
  for (loop::PlannedBuffer buffer : function.buffers) {
    if (!buffer.writers.empty()) buffer.bytes = 0;
    for (const size_t step : buffer.writers) {
      if (step < kernels.size()) buffer.bytes = std::max(buffer.bytes, kernels[step].result_bytes);
    }
    if (buffer.bytes <= 0) continue;
    blocks.push_back({buffer.first_step, buffer.last_step, buffer.bytes});
    entry.buffers.push_back(buffer);
  }
  lowering::pack_blocks(blocks, 1, false);
  for (size_t i = 0; i < blocks.size(); ++i) entry.buffers[i].offset = blocks[i].offset;
  return entry;
}

std::string entry_section(const loop::Entry& entry, std::span<const Timing::Kernel> kernels = {}, int64_t calls = 1) {
  return fill_template(
      "report_entry.html.in",
      {{"name", escape_html(entry.name)},
       {"ports", port_rows(entry)},
       {"memory", draw_memory_chart(entry)},
       {"basis",
        kernels.empty()
            ? "Estimates for one execution of each step, with free sizes at their bound, or 1 if they have none."
            : "Measured over one call with the feed."},
       {"columns", kernels.empty() ? "" : "<th>Time</th><th>Of its limit</th>"},
       {"steps", step_rows(entry.steps, kernels, calls)}});
}

std::string page(const std::string& name, const std::string& triple, const std::vector<std::string>& cpus,
                 const std::string& figures, const std::string& state, const std::string& entries) {
  return fill_template("report.html.in", {{"name", escape_html(name)},
                                          {"target", escape_html(fmt::format("{} ({})", triple, join(cpus)))},
                                          {"figures", figures},
                                          {"state", state},
                                          {"entries", entries}});
}

}  // namespace

std::string describe_limit(const Timing::Kernel& kernel) {
  if (kernel.share_of_limit <= 0) return "";
  return fmt::format("{:.0f}% of {}", 100 * kernel.share_of_limit, kernel.is_bound_by_memory ? "bandwidth" : "peak");
}

std::string render_report(const loop::Module& module, const LibraryOptions& options,
                          const QuantizationSummary& quantization) {
  std::string entries;
  for (const loop::Entry& entry : module.entries) entries += entry_section(entry);
  return page(options.name, module.target.triple, cpu_names(module.target),
              figures(module, lay_out_memory(module, options)),
              quantization_section(quantization) + state_section(module), entries);
}

std::string render_report(const Manifest& manifest, const Timing& timing) {
  std::string entries;
  std::span<const Timing::Kernel> rest = timing.kernels;
  for (const Manifest::Function& function : manifest.functions) {
    const std::span<const Timing::Kernel> kernels = rest.first(std::min(function.steps.size(), rest.size()));
    rest = rest.subspan(kernels.size());
    const bool has_run = std::ranges::any_of(kernels, [](const Timing::Kernel& kernel) { return kernel.calls > 0; });
    if (has_run && kernels.size() == function.steps.size())
      entries += entry_section(as_measured(function, kernels, timing.calls), kernels, timing.calls);
  }
  std::string measured =
      figure("Median call", format_microseconds(timing.microseconds[timing.microseconds.size() / 2])) +
      figure("Memory", format_bytes(timing.memory_bytes));
  if (timing.limits) {
    measured +=
        figure("Core's peak", fmt::format("{:.0f} GFLOP/s", timing.limits->gflops)) +
        figure("Memory bandwidth", fmt::format("{:.0f} GB/s", timing.limits->levels.back().gigabytes_per_second));
  }
  return page(manifest.name, manifest.triple, manifest.cpus, measured, "", entries);
}

}  // namespace ingot
