// Places each storage in the scratch memory. Storages that are never needed together share bytes.
//
//   Fixed:   its size has a constant bound. It is at a constant offset.
//   Sized:   its size follows from the inputs' sizes. It is in a slot, and slots are laid out when a call begins.
//   Growing: its size depends on data. It has a rt::Buffer, which grows on demand and is reused by later storages.
#pragma once

#include <vector>

#include "compiler/lowering/memory/storage.h"

namespace ingot::lowering {

// A byte count as a product. The factors are multiplied at run time, with saturation.
struct ByteCount {
  int64_t bytes = 0;
  Exprs factors;

  bool operator==(const ByteCount&) const = default;
};

ByteCount bytes_of(const Value* tensor);

struct Placement {
  enum class Kind : uint8_t { Fixed, Sized, Growing };
  Kind kind = Kind::Fixed;
  // Which slot or buffer.
  int number = 0;
  // From the start of the scratch, or of the slot.
  ByteCount offset;
  // If fixed.
  int64_t bytes = 0;
};

struct MemoryPlan {
  // By storage.
  std::vector<Placement> placements;
  // The rt::Buffer records come first, then the fixed storages up to `fixed_bytes`, then the slots.
  int buffer_count = 0;
  int64_t fixed_bytes = 0;
  // A slot is as large as the largest of its sizes.
  std::vector<std::vector<ByteCount>> slots;
  // Unused bytes before and after each fixed storage and each slot.
  int64_t margin = 0;
};

struct MemoryRules {
  int alignment;
  int margin;
  // See pack_blocks.
  bool suits_threads;
};

MemoryPlan plan_memory(const Function& function, const std::vector<Storage>& storages, const MemoryRules& rules);

}  // namespace ingot::lowering
