// What opsets 26 to 29 added, against values worked out from the standard. ONNX Runtime cannot record it all.
#include <fmt/core.h>
#include <fmt/ranges.h>
#include <cmath>
#include <numbers>

#include "tests/onnx/files.h"

namespace ingot::onnx {

namespace {

using Numbers = std::vector<double>;

std::string float_tensor(std::string_view name, const Ints& shape, const Numbers& values) {
  return fmt::format("initializer {{name: '{}' data_type: 1 dims: [{}] float_data: [{}]}}", name, fmt::join(shape, ","),
                     fmt::join(values, ","));
}

std::string int_tensor(std::string_view name, const Ints& shape, const Ints& values) {
  return fmt::format("initializer {{name: '{}' data_type: 7 dims: [{}] int64_data: [{}]}}", name, fmt::join(shape, ","),
                     fmt::join(values, ","));
}

std::string text_attribute(std::string_view name, std::string_view value) {
  return fmt::format("attribute {{name: '{}' type: 3 s: '{}'}}", name, value);
}

// The result of one node, which reads `tensors`.
Numbers evaluate(const std::string& node, const std::string& tensors) {
  const std::string graph = tensors + "node {" + node + " output: 'y'} output {name: 'y'}";
  const Array result = call(import_bytes(model_bytes(graph, "", 29)).program, {})[0];
  Numbers numbers(result.size());
  for (int64_t n = 0; n < result.size(); ++n) numbers[n] = result.double_at(n);
  return numbers;
}

void check_near(const Numbers& got, const Numbers& wanted) {
  REQUIRE(got.size() == wanted.size());
  for (size_t n = 0; n < got.size(); ++n) CHECK(got[n] == Approx(wanted[n]).epsilon(1e-6));
}

TEST_CASE("running products and running log-sums") {
  const std::string tensors = float_tensor("x", {3}, {2, 3, 4}) + int_tensor("axis", {}, {0});
  const std::string product = "op_type: 'CumProd' input: ['x', 'axis']";
  CHECK(evaluate(product, tensors) == Numbers{2, 6, 24});
  CHECK(evaluate(product + "attribute {name: 'exclusive' type: 2 i: 1}", tensors) == Numbers{1, 2, 6});
  check_near(evaluate("op_type: 'LogCumSumExp' input: 'x'", float_tensor("x", {3}, {-HUGE_VAL, 1000, 1000})),
             {-HUGE_VAL, 1000, 1000 + std::numbers::ln2});
}

TEST_CASE("Log1p and Expm1 keep small values") {
  const std::string small = float_tensor("x", {2}, {1e-10, 1});
  check_near(evaluate("op_type: 'Log1p' input: 'x'", small), {1e-10, std::numbers::ln2});
  check_near(evaluate("op_type: 'Expm1' input: 'x'", small), {1e-10, std::numbers::e - 1});
}

TEST_CASE("gated activations") {
  const std::string tensors = float_tensor("gate", {2}, {0, 1}) + float_tensor("x", {2}, {5, 2});
  check_near(evaluate("op_type: 'SwiGLU' input: ['gate', 'x']", tensors), {0, 2 / (1 + std::exp(-1))});
  check_near(evaluate("op_type: 'GeGLU' input: ['gate', 'x']", tensors), {0, 1 + std::erf(std::sqrt(0.5))});
}

TEST_CASE("BitCast keeps the bits, and signed shifts keep the sign") {
  CHECK(evaluate("op_type: 'BitCast' input: 'x' attribute {name: 'to' type: 2 i: 6}", float_tensor("x", {1}, {1})) ==
        Numbers{0x3f800000});
  const std::string tensors = int_tensor("x", {4}, {-8, -8, -8, 8}) + int_tensor("n", {4}, {1, 64, -1, 64});
  const std::string shift = "op_type: 'BitShift' input: ['x', 'n']";
  CHECK(evaluate(shift + text_attribute("direction", "RIGHT"), tensors) == Numbers{-4, -1, -1, 0});
  CHECK(evaluate(shift + text_attribute("direction", "LEFT"), tensors) == Numbers{-16, 0, 0, 0});
}

TEST_CASE("a float remainder has the divisor's sign, even when it is zero") {
  const Numbers remainders = evaluate("op_type: 'Mod' input: ['x', 'd']",
                                      float_tensor("x", {4}, {-5, 5, -4, 4}) + float_tensor("d", {4}, {2, -2, 2, -2}));
  CHECK(remainders == Numbers{1, -1, 0, 0});
  CHECK(!std::signbit(remainders[2]));
  CHECK(std::signbit(remainders[3]));
}

TEST_CASE("a scattered mean counts the element that was there") {
  const std::string tensors = float_tensor("x", {2}, {1, 7}) + float_tensor("updates", {2}, {2, 6});
  const std::string rest = "input: ['x', 'at', 'updates']" + text_attribute("reduction", "mean");
  CHECK(evaluate("op_type: 'ScatterElements'" + rest, tensors + int_tensor("at", {2}, {0, 0})) == Numbers{3, 7});
  CHECK(evaluate("op_type: 'ScatterND'" + rest, tensors + int_tensor("at", {2, 1}, {0, 0})) == Numbers{3, 7});
}

TEST_CASE("SpaceToDepth has both orders of channels") {
  const std::string image = float_tensor("x", {1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  const std::string node = "op_type: 'SpaceToDepth' input: 'x' attribute {name: 'blocksize' type: 2 i: 2}";
  CHECK(evaluate(node, image) == Numbers{0, 4, 1, 5, 2, 6, 3, 7});
  CHECK(evaluate(node + text_attribute("mode", "CRD"), image) == Numbers{0, 1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("Gemm takes a vector, and HammingWindow its coefficients") {
  CHECK(evaluate("op_type: 'Gemm' input: ['x', 'w']",
                 float_tensor("x", {2}, {1, 2}) + float_tensor("w", {2, 2}, {1, 2, 3, 4})) == Numbers{7, 10});
  check_near(evaluate("op_type: 'HammingWindow' input: 'size'", int_tensor("size", {}, {2})), {0.08, 1});
}

}  // namespace

}  // namespace ingot::onnx
