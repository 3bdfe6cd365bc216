// A share of the sweep: one variant of each op. docs/testing.md says how to record it, and how to run all.
#include "tests/cases/interpret.h"
#include "tests/common/catch.h"

namespace ingot::cases {
namespace {

TEST_CASE("variants of single ops give TensorFlow's results, with and without the passes") {
  const std::vector<Case> cases = find_cases(INGOT_SOURCE_DIR "/tests/sweep/cases");
  REQUIRE(!cases.empty());
  for (const Case& test : cases) {
    INFO(test.name);
    CHECK(interpret_case(test) == Problems{});
    CHECK(interpret_case(test, {.optimize = true}) == Problems{});
  }
}

}  // namespace
}  // namespace ingot::cases
