#include "compiler/api/memory_chart.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/api/html.h"
#include "compiler/support/units.h"

namespace ingot {
namespace {

using loop::Step;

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
        style, left, y, right - left, std::max(height, 1.0), escape_html(buffer.node), size, buffer.first_step,
        buffer.last_step);
  }

  const loop::Entry& entry_;
  std::vector<const loop::PlannedBuffer*> placed_;
  std::vector<std::vector<const loop::PlannedBuffer*>> rows_;
  int64_t peak_ = 0;
};

}  // namespace

std::string draw_memory_chart(const loop::Entry& entry) { return MemoryChart(entry).draw(); }

}  // namespace ingot
