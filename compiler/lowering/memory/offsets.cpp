#include "compiler/lowering/memory/offsets.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/support/array.h"

namespace ingot::lowering {
namespace {

// A smaller tensor is seldom shared out.
constexpr int64_t kLeastCentredBytes = 32 << 10;
// More than a network needs at once, and few enough to try them all.
constexpr size_t kMostCentres = 8;

// From a first byte to past the last.
using Spans = std::vector<std::pair<int64_t, int64_t>>;

int64_t lowest_free_offset(const Spans& used, int64_t bytes, int64_t step) {
  int64_t offset = 0;
  for (const auto& [begin, end] : used) {
    if (offset + bytes <= begin) break;
    offset = std::max(offset, align_up(end, step));
  }
  return offset;
}

// No earlier block was smaller, so a centred one lies inside another.
int64_t centred_offset(const Spans& used, int64_t bytes, int alignment, std::vector<int64_t>& centres) {
  const int64_t half = bytes / 2 / alignment * alignment;
  for (const int64_t centre : centres) {
    const int64_t offset = centre - half;
    const auto overlaps = [&](const auto& span) { return span.first < offset + bytes && offset < span.second; };
    if (std::none_of(used.begin(), used.end(), overlaps)) return offset;
  }
  const int64_t offset = lowest_free_offset(used, bytes, alignment);
  if (centres.size() < kMostCentres) centres.push_back(offset + half);
  return offset;
}

// Largest first, each at an offset that is free for its whole life.
int64_t place(std::vector<Block>& blocks, int alignment, bool is_centred) {
  constexpr int kEpoch = 64;
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return std::pair(blocks[b].bytes, a) < std::pair(blocks[a].bytes, b); });
  // The placed blocks by stretch of time, so that each looks only at its neighbours.
  std::map<int, std::vector<const Block*>> placed;
  std::vector<int64_t> centres;
  int64_t peak = 0;
  for (const size_t i : order) {
    Block& block = blocks[i];
    Spans used;
    for (int epoch = block.first / kEpoch; epoch <= block.last / kEpoch; ++epoch) {
      for (const Block* other : placed[epoch]) {
        if (other != &block && other->first <= block.last && block.first <= other->last)
          used.emplace_back(other->offset, other->offset + other->bytes);
      }
      placed[epoch].push_back(&block);
    }
    std::sort(used.begin(), used.end());
    block.offset = is_centred && block.bytes >= kLeastCentredBytes
                       ? centred_offset(used, block.bytes, alignment, centres)
                       : lowest_free_offset(used, block.bytes, block.bytes >= alignment ? alignment : 8);
    peak = std::max(peak, block.offset + block.bytes);
  }
  return align_up(peak, alignment);
}

// In order of time, each as near as it can be to either end of the least memory that could do. A chain of layers then
// takes the two ends in turn. False if a block does not fit.
bool place_from_both_ends(std::vector<Block>& blocks, int alignment, int64_t bytes) {
  std::vector<Block*> order;
  order.reserve(blocks.size());
  for (Block& block : blocks) order.push_back(&block);
  std::ranges::sort(order, {}, [](const Block* block) { return std::pair(block->first, block); });
  std::vector<const Block*> alive;
  for (Block* block : order) {
    std::erase_if(alive, [&](const Block* other) { return other->last < block->first; });
    Spans used, mirrored;
    for (const Block* other : alive) {
      const int64_t end = align_up(other->offset + other->bytes, alignment);
      used.emplace_back(other->offset, end);
      mirrored.emplace_back(bytes - end, bytes - other->offset);
    }
    std::ranges::sort(used);
    std::ranges::sort(mirrored);
    const int64_t size = align_up(block->bytes, alignment);
    const int64_t low = lowest_free_offset(used, size, alignment), high = lowest_free_offset(mirrored, size, alignment);
    if (low + size > bytes) return false;
    block->offset = low <= high ? low : bytes - high - size;
    alive.push_back(block);
  }
  return true;
}

int64_t most_bytes_at_once(const std::vector<Block>& blocks, int alignment) {
  std::map<int, int64_t> changes;
  for (const Block& block : blocks) {
    changes[block.first] += align_up(block.bytes, alignment);
    changes[block.last + 1] -= align_up(block.bytes, alignment);
  }
  int64_t now = 0, most = 0;
  for (const auto& change : changes) most = std::max(most, now += change.second);
  return most;
}

}  // namespace

int64_t pack_blocks_tightly(std::vector<Block>& blocks, int alignment) {
  const int64_t greedy = place(blocks, alignment, false), ideal = most_bytes_at_once(blocks, alignment);
  std::vector<Block> tight = blocks;
  if (ideal >= greedy || !place_from_both_ends(tight, alignment, ideal)) return greedy;
  blocks = std::move(tight);
  return ideal;
}

int64_t pack_blocks(std::vector<Block>& blocks, int alignment, bool suits_threads) {
  const int64_t least = place(blocks, alignment, false);
  if (!suits_threads) return least;
  std::vector<Block> centred = blocks;
  const int64_t bytes = place(centred, alignment, true);
  if (bytes > least + least / 8) return least;
  blocks = std::move(centred);
  return bytes;
}

}  // namespace ingot::lowering
