// Text for people. Control characters in it, which may come from a model, never reach the terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/units.h"

namespace ingot {

// To standard output.
void print_result(std::string_view text);
// To standard error.
void print_message(std::string_view text);
void print_error(std::string_view text);

using Rows = std::vector<std::vector<std::string>>;
// Lines with their columns lined up.
std::string format_table(const Rows& rows, std::string_view indent = "  ");
// With commas, in lines that fit a screen.
std::string wrap_list(const std::vector<std::string>& items, std::string_view indent = "  ");

// On a terminal, one line that says what Ingot is doing. If `log_times`, a line for each stage instead.
class Progress {
 public:
  Progress(bool quiet, bool log_times);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view activity) const;
  void finished(std::string_view stage);

 private:
  using Clock = std::chrono::steady_clock;

  bool is_shown_;
  bool log_times_;
  Clock::time_point start_ = Clock::now(), stage_start_ = start_;
};

}  // namespace ingot
