// Seeded random graphs through the importer and both back ends. docs/testing.md says how to run more of them.
#include <fmt/core.h>

#include <cmath>

#include "compiler/support/error.h"
#include "tests/common/catch.h"
#include "tests/random_graphs/nests.h"
#include "tests/random_graphs/tensor_graphs.h"

namespace ingot::test {
namespace {

// What went wrong, or "".
std::string guarded(FunctionRef<std::string()> check) {
  try {
    return check();
  } catch (const Error& error) {
    return fmt::format("in the importer, a pass or the interpreter: {}\n", error.what());
  }
}

std::string check_nests(Seeds seeds) {
  return guarded([&] {
    std::vector<Arrays> expected;
    const Batch batch = make_nests(seeds, expected);
    save_if_asked(batch, expected, fmt::format("nests_{}+{}", seeds.first, seeds.count));
    return compare(interpret(batch), expected, 0) + check_back_ends(batch, expected);
  });
}

std::string check_tensor_graphs(Seeds seeds, int steps) {
  return guarded([&] {
    const Batch batch = make_tensor_graphs(seeds, steps);
    const std::vector<Arrays> expected = interpret(batch);
    save_if_asked(batch, expected, fmt::format("tensors_{}+{}_steps_{}", seeds.first, seeds.count, steps));
    return check_back_ends(batch, expected);
  });
}

// Halves a batch that fails, down to one seed if that fails alone.
Seeds narrow(Seeds seeds, FunctionRef<bool(Seeds)> fails) {
  while (seeds.count > 1) {
    const Seeds first{seeds.first, seeds.count / 2};
    const Seeds second{first.first + first.count, seeds.count - first.count};
    if (fails(first)) {
      seeds = first;
    } else if (fails(second)) {
      seeds = second;
    } else {
      break;
    }
  }
  return seeds;
}

TEST_CASE("random nests of loops, branches and lists equal their direct evaluation", "[nests]") {
  for (const Seeds batch : seed_batches(20, 20)) {
    const bool passes = check_nests(batch).empty();
    if (!passes) {
      const Seeds seeds = narrow(batch, [](Seeds part) { return !check_nests(part).empty(); });
      UNSCOPED_INFO("INGOT_RANDOM_GRAPHS=" << seeds.first << "+" << seeds.count << "\n" << check_nests(seeds));
    }
    CHECK(passes);
  }
}

TEST_CASE("random tensor graphs compile to what the interpreter computes without passes", "[tensors]") {
  for (const Seeds batch : seed_batches(10, 20)) {
    const bool passes = check_tensor_graphs(batch, kTensorGraphSteps).empty();
    if (!passes) {
      const Seeds seeds =
          narrow(batch, [](Seeds part) { return !check_tensor_graphs(part, kTensorGraphSteps).empty(); });
      std::string problems;
      int steps = 0;
      while (problems.empty() && steps < kTensorGraphSteps) problems = check_tensor_graphs(seeds, ++steps);
      UNSCOPED_INFO("INGOT_RANDOM_GRAPHS=" << seeds.first << "+" << seeds.count << ", after " << steps << " steps\n"
                                           << problems);
    }
    CHECK(passes);
  }
}

TEST_CASE("the comparison of batches notices a wrong element, a NaN and a wrong shape") {
  const auto compared_with_ones = [](const Ints& shape, const std::vector<double>& values) {
    return compare({{{"y", Array::from_doubles(DType::F32, shape, values)}}},
                   {{{"y", Array::from_doubles(DType::F32, {2}, {1, 1})}}}, 1e-3);
  };
  CHECK(compared_with_ones({2}, {1, 1.001}).empty());
  CHECK_THAT(compared_with_ones({2}, {1, 1.01}), mentions("element 1"));
  CHECK_THAT(compared_with_ones({2}, {std::nan(""), 1}), mentions("element 0"));
  CHECK_THAT(compared_with_ones({1, 2}, {1, 1}), mentions("expected f32[2]"));
}

}  // namespace
}  // namespace ingot::test
