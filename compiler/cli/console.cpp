#include "compiler/cli/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ingot {
namespace {

bool progress_is_on_screen = false;

void clear_progress() {
  if (std::exchange(progress_is_on_screen, false)) std::fputs("\r\33[K", stderr);
}

void print(std::FILE* stream, std::string_view text) {
  clear_progress();
  std::string safe;
  for (const unsigned char byte : text) {
    if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += static_cast<char>(byte);
    }
  }
  std::fputs(safe.c_str(), stream);
  std::fflush(stream);
}

}  // namespace

void print_result(std::string_view text) { print(stdout, text); }

void print_message(std::string_view text) { print(stderr, text); }

void print_error(std::string_view text) { print_message(fmt::format("error: {}\n", text)); }

std::string format_table(const Rows& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += indent;
    for (size_t i = 0; i < row.size(); ++i) text.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string wrap_list(const std::vector<std::string>& items, std::string_view indent) {
  constexpr size_t kColumns = 100;
  std::string text;
  size_t line_start = 0;
  for (const std::string& item : items) {
    const bool fits = !text.empty() && text.size() - line_start + item.size() + 3 <= kColumns;
    if (!text.empty()) text += fits ? ", " : ",\n";
    if (!fits) line_start = text.size();
    text.append(fits ? "" : indent).append(item);
  }
  return text + "\n";
}

Progress::Progress(bool quiet, bool log_times)
    : is_shown_(!quiet && !log_times && ::isatty(STDERR_FILENO) == 1), log_times_(log_times) {}

Progress::~Progress() { clear_progress(); }

void Progress::show(std::string_view activity) const {
  if (!is_shown_) return;
  print_message(
      fmt::format("[{:.1f} s] {}...", std::chrono::duration<double>(Clock::now() - start_).count(), activity));
  progress_is_on_screen = true;
}

void Progress::finished(std::string_view stage) {
  const Clock::time_point start = std::exchange(stage_start_, Clock::now());
  if (log_times_) {
    print_message(fmt::format("{:8.3f} s  {}\n", std::chrono::duration<double>(stage_start_ - start).count(), stage));
  }
}

}  // namespace ingot
