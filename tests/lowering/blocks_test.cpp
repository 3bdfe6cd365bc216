// Where blocks of scratch are put.
#include "compiler/lowering/memory/offsets.h"

#include <random>

#include "tests/common/catch.h"

using namespace ingot::lowering;

namespace {

constexpr int kAlignment = 64;

int64_t centre(const Block& block) { return block.offset + block.bytes / 2; }

}  // namespace

TEST_CASE("a chain of layers takes the two ends of the memory in turn") {
  std::vector<Block> chain = {{0, 1, 2048}, {1, 2, 2048}, {2, 3, 1024}, {3, 4, 2048}, {4, 5, 2048}};
  CHECK(pack_blocks_tightly(chain, kAlignment) == 4096);
}

TEST_CASE("blocks that live together never overlap, and centring them costs at most an eighth") {
  const bool is_tight = GENERATE(false, true);
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Block> blocks(1 + random() % 40);
    for (Block& block : blocks) {
      block.first = static_cast<int>(random() % 150);
      block.last = block.first + static_cast<int>(random() % 20);
      block.bytes = static_cast<int64_t>(1 + random() % (random() % 2 ? 100 : 1'000'000));
    }
    const int64_t least = pack_blocks(blocks, kAlignment, false);
    const int64_t bytes = is_tight ? pack_blocks_tightly(blocks, kAlignment) : pack_blocks(blocks, kAlignment, true);
    CAPTURE(trial);
    REQUIRE(bytes <= least + (is_tight ? 0 : least / 8));
    int faults = 0;
    for (const Block& a : blocks) {
      faults += a.offset < 0 || a.offset + a.bytes > bytes || a.offset % (a.bytes < kAlignment ? 8 : kAlignment) != 0;
      for (const Block& b : blocks) {
        faults += &a != &b && a.first <= b.last && b.first <= a.last && a.offset < b.offset + b.bytes &&
                  b.offset < a.offset + a.bytes;
      }
    }
    REQUIRE(faults == 0);
  }
}

TEST_CASE("for threads, a large block has the centre of the one whose memory it takes") {
  std::vector<Block> chain = {{0, 1, 1 << 20}, {1, 2, 1 << 19}, {2, 3, 1 << 18}, {3, 4, 1 << 17}};
  CHECK(pack_blocks(chain, kAlignment, true) == 3 << 19);
  CHECK(centre(chain[2]) == centre(chain[0]));
  CHECK(centre(chain[3]) == centre(chain[1]));
  pack_blocks(chain, kAlignment, false);
  CHECK(chain[2].offset == chain[0].offset);
}
