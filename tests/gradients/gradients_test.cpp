// Whatever Ingot compiles, it must also train. `python -m scripts.gradients` records the files of this folder.
#include <nlohmann/json.hpp>

#include "compiler/frontend/tensorflow/op_table.h"
#include "compiler/support/files.h"
#include "tests/cases/compile.h"
#include "tests/cases/interpret.h"
#include "tests/common/catch.h"

namespace ingot::cases {
namespace {

const std::string kFolder = INGOT_SOURCE_DIR "/tests/gradients";

TEST_CASE("the ops that TensorFlow's registry makes the gradient of a supported op from are supported") {
  const auto registry = nlohmann::json::parse(read_file(kFolder + "/registry.json"));
  REQUIRE(registry.at("Relu") == nlohmann::json{"ReluGrad"});
  std::vector<std::string> missing;
  for (const auto& [op, needed] : registry.items()) {
    for (const std::string gradient_op : needed) {
      if (tf::op_table().find(op) && !tf::op_table().find(gradient_op)) missing.push_back(gradient_op + " for " + op);
    }
  }
  // This is no gap: the function of that name makes a SelfAdjointEigV2.
  CHECK(missing == std::vector<std::string>{"SelfAdjointEig for SelfAdjointEigV2"});
}

TEST_CASE("gradients and optimisers give TensorFlow's results") {
  for (const Case& test : find_cases(kFolder + "/cases")) {
    INFO(test.name);
    CHECK(interpret_case(test, {.optimize = true}) == Problems{});
  }
}

TEST_CASE("the gradients of random graphs are TensorFlow's, interpreted and compiled") {
  for (const Case& test : find_cases(kFolder + "/random")) {
    INFO(test.name);
    CHECK(interpret_case(test) == Problems{});
    CHECK(compile_case(test, INGOT_BINARY_DIR "/ingot", "llvm") == Problems{});
  }
}

}  // namespace
}  // namespace ingot::cases
