#include "compiler/api/ram_limit.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/error.h"

namespace ingot {

void check_ram(const loop::Module& module, const MemoryLayout& memory, int64_t limit) {
  if (!memory.is_bounded) {
    throw UserError("--max-ram cannot be met, since the model's memory has no bound")
        .help(memory.needs_dynamic_bound ? "some sizes depend on the data: bound them with --max-dynamic-bytes"
                                         : "fix or bound every free size, as in --input 'x=1,time<=128,40'");
  }
  const int64_t total = memory.state_bytes + memory.scratch_bytes;
  if (total <= limit) return;
  std::vector<std::pair<int64_t, std::string>> buffers = {{memory.outputs.bytes, "the outputs"}};
  for (size_t i = 0; i < module.states.size(); ++i) {
    buffers.emplace_back(memory.states[i].bytes, fmt::format("the state '{}'", module.states[i].name));
  }
  for (const loop::Entry& entry : module.entries) {
    for (const loop::PlannedBuffer& buffer : entry.buffers) {
      buffers.emplace_back(buffer.bytes, fmt::format("node '{}'", buffer.node));
    }
  }
  std::sort(buffers.rbegin(), buffers.rend());
  UserError error(fmt::format("the model needs {} bytes of RAM ({} of state, {} of scratch), and --max-ram allows {}",
                              total, memory.state_bytes, memory.scratch_bytes, limit));
  constexpr size_t kMostShown = 5;
  for (size_t i = 0; i < std::min(buffers.size(), kMostShown) && buffers[i].first > 0; ++i) {
    error.note(fmt::format("{} bytes for {}", buffers[i].first, buffers[i].second));
  }
  throw error.help("give the inputs smaller sizes or bounds");
}

}  // namespace ingot
