#include "compiler/api/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/manifest.h"
#include "compiler/backend/common/embedded.h"
#include "compiler/backend/common/memory_layout.h"
#include "compiler/support/join.h"
#include "compiler/support/units.h"
#include "compiler/target/targets.h"

namespace ingot {
namespace {

using loop::Step;

// Names come from the model, so all of them pass through here.
std::string escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == 0x7f) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else if (std::string_view("<>&\"'").find(static_cast<char>(byte)) != std::string_view::npos) {
      escaped += fmt::format("&#{};", byte);
    } else {
      escaped += static_cast<char>(byte);
    }
  }
  return escaped;
}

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
                     escape(name), escape(type));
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
  for (const auto& [node, is_quantized, error] : summary.layers) {
    rows += tensor_row(is_quantized ? "int8" : "float", node,
                       error ? fmt::format("error {:.2g} if it alone is int8", *error) : "");
  }
  return rows.empty() ? "" : fmt::format("<section><h2>Quantisation</h2>\n<table>\n{}</table></section>\n", rows);
}

std::string node_list(const std::vector<std::string>& nodes) {
  if (nodes.size() < 2) return nodes.empty() ? "" : escape(nodes[0]);
  std::string rest;
  for (size_t i = 1; i < nodes.size(); ++i) rest += escape(nodes[i]) + "<br>";
  return fmt::format("<details><summary>{} <i>+{}</i></summary>{}</details>", escape(nodes[0]), nodes.size() - 1, rest);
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
    case Step::Kind::RuntimeCall: return escape(step.name) + " <i>runtime</i>";
    default: return escape(step.name);
  }
}

std::string step_rows(const std::vector<Step>& steps) {
  int64_t most_flops = 1, most_bytes = 1;
  for (const Step& step : steps) {
    most_flops = std::max(most_flops, step.flops);
    most_bytes = std::max(most_bytes, step.bytes);
  }
  std::string rows;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    rows += fmt::format(
        "<tr><td class=quiet>{}</td><td class=step style='--depth:{}'>{}</td><td class=nodes>{}</td>{}{}</tr>\n", i,
        step.depth, step_title(step), node_list(step.nodes),
        bar_cell("flops", step.flops, most_flops, format_count(step.flops)),
        bar_cell("bytes", step.bytes, most_bytes, format_bytes(step.bytes)));
  }
  return rows;
}

// Steps run to the right, and addresses upwards. Buffers whose size comes at run time get a row each, above the others.
class MemoryChart {
 public:
  explicit MemoryChart(const loop::Entry& entry) : entry_(entry) {
    std::vector<const loop::PlannedBuffer*> unsized;
    for (const loop::PlannedBuffer& buffer : entry.buffers) {
      if (buffer.offset < 0 || buffer.bytes < 0) {
        unsized.push_back(&buffer);
      } else {
        placed_.push_back(&buffer);
        peak_ = std::max(peak_, buffer.offset + buffer.bytes);
      }
    }
    std::sort(unsized.begin(), unsized.end(),
              [](auto* a, auto* b) { return std::pair(a->first_step, a) < std::pair(b->first_step, b); });
    for (const loop::PlannedBuffer* buffer : unsized) {
      const auto is_free = [&](const auto& row) { return row.back()->last_step < buffer->first_step; };
      const auto row = std::find_if(rows_.begin(), rows_.end(), is_free);
      (row == rows_.end() ? rows_.emplace_back() : *row).push_back(buffer);
    }
  }

  std::string draw() const {
    if (peak_ == 0 && rows_.empty()) return "<p>No tensor needs scratch memory.</p>\n";
    const double row_height = std::min(14.0, kPlotHeight / static_cast<double>(rows_.size() + 1));
    const double top = kMargin + (rows_.empty() ? 0 : row_height * static_cast<double>(rows_.size()) + kMargin);
    const double bottom = top + (peak_ > 0 ? kPlotHeight : 0);
    std::string shapes = step_axis(bottom);
    if (!rows_.empty()) shapes += label(kLeft - 8, kMargin + 10, "end", "run-time size");
    for (size_t row = 0; row < rows_.size(); ++row) {
      for (const loop::PlannedBuffer* buffer : rows_[row]) {
        shapes +=
            box(*buffer, kMargin + row_height * static_cast<double>(row), row_height, "unsized", "sized at run time");
      }
    }
    if (peak_ > 0) {
      const auto height = [&](int64_t bytes) {
        return kPlotHeight * static_cast<double>(bytes) / static_cast<double>(peak_);
      };
      for (const int64_t mark : {int64_t{0}, peak_ / 2, peak_}) {
        shapes += label(kLeft - 8, bottom - height(mark) + 4, "end", format_bytes(mark));
      }
      for (size_t i = 0; i < placed_.size(); ++i) {
        const loop::PlannedBuffer& buffer = *placed_[i];
        shapes += box(buffer, bottom - height(buffer.offset + buffer.bytes), height(buffer.bytes),
                      fmt::format("tone{}", i % 4), format_bytes(buffer.bytes));
      }
    }
    return fmt::format("<svg viewBox='0 0 {} {:.0f}' role=img aria-label='Scratch memory by step'>\n{}</svg>\n",
                       kLeft + kPlotWidth + kMargin, bottom + 2 * kMargin, shapes);
  }

 private:
  static constexpr double kLeft = 96, kPlotWidth = 860, kPlotHeight = 260, kMargin = 14;

  double x_of(size_t step) const {
    return kLeft + kPlotWidth * static_cast<double>(step) / static_cast<double>(entry_.steps.size() + 1);
  }

  static std::string label(double x, double y, std::string_view anchor, const std::string& text) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor={}>{}</text>\n", x, y, anchor, text);
  }

  // The steps' numbers, and a shade behind each loop.
  std::string step_axis(double bottom) const {
    const std::vector<Step>& steps = entry_.steps;
    std::string shapes;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (i % (steps.size() / 16 + 1) == 0)
        shapes += label((x_of(i) + x_of(i + 1)) / 2, bottom + 18, "middle", std::to_string(i));
      if (steps[i].kind != Step::Kind::Loop) continue;
      size_t end = i + 1;
      while (end < steps.size() && steps[end].depth > steps[i].depth) ++end;
      shapes += fmt::format("<rect class=loop x='{:.1f}' y='0' width='{:.1f}' height='{:.1f}'/>\n", x_of(i),
                            x_of(end) - x_of(i), bottom + 4);
    }
    return shapes + label(kLeft - 8, bottom + 18, "end", "step");
  }

  std::string box(const loop::PlannedBuffer& buffer, double y, double height, std::string_view style,
                  std::string_view size) const {
    const double left = x_of(buffer.first_step),
                 right = x_of(std::min<size_t>(buffer.last_step, entry_.steps.size()) + 1);
    return fmt::format(
        "<rect class='buffer {}' x='{:.1f}' y='{:.1f}' width='{:.2f}' height='{:.2f}'><title>{}: {}, steps {} to "
        "{}</title></rect>\n",
        style, left, y, right - left, std::max(height, 1.0), escape(buffer.node), size, buffer.first_step,
        buffer.last_step);
  }

  const loop::Entry& entry_;
  std::vector<const loop::PlannedBuffer*> placed_;
  std::vector<std::vector<const loop::PlannedBuffer*>> rows_;
  int64_t peak_ = 0;
};

}  // namespace

std::string render_report(const loop::Module& module, const LibraryOptions& options,
                          const QuantizationSummary& quantization) {
  std::string entries;
  for (const loop::Entry& entry : module.entries) {
    entries += fill_template("report_entry.html.in", {{"name", escape(entry.name)},
                                                      {"ports", port_rows(entry)},
                                                      {"memory", MemoryChart(entry).draw()},
                                                      {"steps", step_rows(entry.steps)}});
  }
  return fill_template(
      "report.html.in",
      {{"name", escape(options.name)},
       {"target", escape(fmt::format("{} ({})", module.target.triple, join(cpu_names(module.target))))},
       {"figures", figures(module, lay_out_memory(module, options))},
       {"state", quantization_section(quantization) + state_section(module)},
       {"entries", entries}});
}

}  // namespace ingot
