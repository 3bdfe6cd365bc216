// How the runtime shares a kernel's tasks out.
#include "runtime/jobs.h"

#include <utility>
#include <vector>

#include "tests/common/catch.h"

namespace {

using Ranges = std::vector<std::pair<int64_t, int64_t>>;

Ranges ranges_of(int64_t count, int32_t threads) {
  static Ranges ranges;
  ranges.clear();
  ingot_parallel parallel{};
  parallel.threads = threads;
  parallel.run = [](void*, ingot_task task, void* argument, int32_t parts) {
    for (int32_t part = 0; part < parts; ++part) task(argument, part);
  };
  const auto record = [](const uint64_t*, int64_t begin, int64_t end) { ranges.emplace_back(begin, end); };
  ingot::rt::core::share_out(parallel, record, nullptr, count);
  return ranges;
}

}  // namespace

TEST_CASE("the parts of a job cover each task once") {
  const int32_t threads = GENERATE(1, 2, 3, 8, 5000);
  for (const int64_t count : std::vector<int64_t>{0, 1, 2, 5, 11, 12, 13, 18, 31, 48, 49, 1000, 6145, 1LL << 40}) {
    CAPTURE(threads, count);
    int64_t next = 0;
    int faults = 0;
    for (const auto& [begin, end] : ranges_of(count, threads)) {
      faults += begin != next || end <= begin;
      next = end;
    }
    CHECK(faults == 0);
    CHECK(next == count);
  }
}

TEST_CASE("each thread's share ends in small parts") {
  const Ranges ranges = ranges_of(320, 2);
  REQUIRE(ranges.size() == 12);
  CHECK(ranges[0] == Ranges::value_type{0, 40});
  CHECK(ranges[5] == Ranges::value_type{150, 160});
  CHECK(ranges[11] == Ranges::value_type{310, 320});
}
