#include "compiler/support/units.h"

#include <fmt/core.h>

namespace ingot {

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double size = static_cast<double>(bytes) / 1024;
  const char* unit = "KMG";
  for (; size >= 1024 && unit[1] != '\0'; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, *unit);
}

std::string format_microseconds(double time) {
  if (time >= 1e6) return fmt::format("{:.2f} s", time / 1e6);
  const double shown = time >= 1e3 ? time / 1e3 : time;
  return fmt::format("{:.{}f} {}", shown, (shown < 100) + (shown < 10), time >= 1e3 ? "ms" : "us");
}

}  // namespace ingot
