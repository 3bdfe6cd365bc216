// Sizes and times, for people.
#pragma once

#include <cstdint>
#include <string>

namespace ingot {

// "812 bytes", "1.5 MiB"
std::string format_bytes(int64_t bytes);
// "6.12 us", "13.4 ms"
std::string format_microseconds(double time);

}  // namespace ingot
