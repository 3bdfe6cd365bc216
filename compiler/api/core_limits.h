// How fast one core of this machine can compute and read, measured with kernels of Ingot's own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

struct CoreLimits {
  // Of a float32 product whose operands are in the cache.
  double gflops = 0;
  struct Level {
    int64_t bytes;
    double gigabytes_per_second;
  };
  // Of reading a tensor of that size over and over. The last lies in memory.
  std::vector<Level> levels;

  // For data that is read again after `bytes` of other data.
  double bandwidth(int64_t bytes) const;
};

// `cpus` are as --cpu takes them. Takes about a second. Throws UserError.
CoreLimits measure_core_limits(const std::vector<std::string>& cpus);

}  // namespace ingot
