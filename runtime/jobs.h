// Cuts a kernel's tasks into the parts that the caller's threads take.
#pragma once

#include "runtime/model_table.h"
#include "runtime/processor.h"

namespace ingot::rt::core {
namespace {

using RangeFunction = void (*)(const uint64_t* arguments, int64_t begin, int64_t end);

// Where each thread's share is cut. Its last parts are small, so that a faster thread can take them and all end
// together.
constexpr int32_t kPartsInAShare = 6;
constexpr int64_t kShareLength = 16;
constexpr uint8_t kPartStarts[kPartsInAShare] = {0, 4, 8, 12, 14, 15};

struct Job {
  RangeFunction function;
  const uint64_t* arguments;
  int64_t count;
  int32_t parts;
};

inline int64_t first_task(const Job& job, int32_t part) {
  if (job.parts == job.count) return part;
  const int64_t length = job.parts / kPartsInAShare * kShareLength;
  const int64_t start = part / kPartsInAShare * kShareLength + kPartStarts[part % kPartsInAShare];
  return (job.count * start + length / 2) / length;
}

inline void run_part(void* argument, int32_t part) {
  const Job& job = *static_cast<const Job*>(argument);
  const int64_t begin = first_task(job, part);
  const int64_t end = first_task(job, part + 1);
  const CallMode mode;
  if (begin < end) job.function(job.arguments, begin, end);
}

inline void share_out(const ingot_parallel& parallel, RangeFunction function, const uint64_t* arguments,
                      int64_t count) {
  constexpr int32_t kMostThreads = 1024;
  if (parallel.run == nullptr || parallel.threads < 2 || count < 2) {
    if (count > 0) function(arguments, 0, count);
    return;
  }
  const int32_t most = kPartsInAShare * (parallel.threads < kMostThreads ? parallel.threads : kMostThreads);
  Job job{function, arguments, count, count < most ? static_cast<int32_t>(count) : most};
  parallel.run(parallel.user, run_part, &job, job.parts);
}

}  // namespace
}  // namespace ingot::rt::core
