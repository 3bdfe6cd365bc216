// Packs blocks of memory, each needed for a stretch of time, into few bytes.
#pragma once

#include <cstdint>
#include <vector>

namespace ingot::lowering {

struct Block {
  int first;
  int last;
  int64_t bytes;
  int64_t offset = 0;
};

// Sets the offsets, and returns the bytes used.
//
// Threads share a tensor out in order, and a write to what another core wrote last is slow, above all between dies. So
// with `suits_threads` large blocks that follow each other have the same centre, if that takes little more memory.
int64_t pack_blocks(std::vector<Block>& blocks, int alignment, bool suits_threads);
// The same without threads, trying harder.
int64_t pack_blocks_tightly(std::vector<Block>& blocks, int alignment);

}  // namespace ingot::lowering
