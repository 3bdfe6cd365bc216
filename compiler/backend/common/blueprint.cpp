#include "compiler/backend/common/blueprint.h"

#include "compiler/target/targets.h"

namespace ingot {

// Linux maps a file in huge pages only where it is aligned to them. A model that streams its weights then misses the
// TLB and the last-level cache less. The linker may pad the program by two such pages, which small weights do not
// repay.
int64_t Blueprint::weights_alignment() const {
  constexpr int64_t kHugePage = 2 << 20;
  const bool has_huge_pages = module.target.system == System::Linux && module.target.pointer_bytes == 8;
  return has_huge_pages && !options.optimize_size && module.weights.bytes >= 8 * kHugePage ? kHugePage
                                                                                           : memory.alignment;
}

}  // namespace ingot
