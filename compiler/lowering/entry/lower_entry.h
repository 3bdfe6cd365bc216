// The code of an entry point: its control flow, and the calls of its kernels.
#pragma once

#include "compiler/lowering/entry/call_frame.h"

namespace ingot::lowering {

struct LoweredEntry {
  std::string function;
  std::vector<loop::Step> steps;
  // Each step's position, as Liveness numbers them.
  std::vector<int> step_positions;
  // See loop::Entry.
  std::map<int, int64_t> undo_bytes;
};

// Adds the `run` function of loop::Entry to the unit. Its timers are numbered from `first_timer`, one for each step.
LoweredEntry lower_entry(CpuCode& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory,
                         int64_t first_timer);

}  // namespace ingot::lowering
