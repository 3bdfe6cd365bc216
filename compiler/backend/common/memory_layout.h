// How much memory an instance needs, and where things lie in its state buffer.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/backend/common/options.h"
#include "compiler/loop_ir/module.h"

namespace ingot {

struct MemoryLayout {
  // Whether `state_bytes` and `scratch_bytes` serve every call. If not, the first is the least, and the second is 0.
  bool is_bounded = false;
  // Whether it is unbounded for want of LibraryOptions::max_dynamic_bytes alone.
  bool needs_dynamic_bound = false;
  int64_t state_bytes = 0;
  int64_t scratch_bytes = 0;

  // Of both buffers.
  int64_t alignment = 0;
  // LibraryOptions::max_dynamic_bytes, aligned, or 0.
  int64_t dynamic_bytes = 0;

  struct Span {
    int64_t offset = 0;
    int64_t bytes = 0;
  };
  // The parts of the state buffer that follow the rt::Instance; see runtime/model_table.h.
  Span state_records, undo_log, ports, timers, message, outputs;
  std::vector<Span> states;
  // The offset of each state's second copy, or 0.
  std::vector<int64_t> spares;
  // For each entry, the scratch that is set aside beyond its plan: for sizes that depend on data, and for the undo log.
  std::vector<int64_t> extra_scratch;
};

bool has_string_ports(const loop::Entry& entry);
// Whether a call takes scratch beyond what its plan says.
bool takes_dynamic_scratch(const loop::Entry& entry);

MemoryLayout lay_out_memory(const loop::Module& module, const LibraryOptions& options);

}  // namespace ingot
