// Free sizes that have no names, and meet only by broadcasting.
#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

using namespace ingot;
using namespace ingot::tf;
using namespace ingot::tf::test;

namespace {

// Each layer adds the mask, reshapes with a -1, and adds its input, so its sizes build on those of the last.
Model layers(int count) {
  std::vector<Node> nodes = {placeholder("x0", Ints{-1, -1}), placeholder("mask", Ints{-1, -1}),
                             constant("rest", Array::from_ints(DType::I32, {}, {-1}), kInt)};
  for (int n = 0; n < count; ++n) {
    const std::string x = "x" + std::to_string(n);
    nodes.push_back({x + "/masked", "AddV2", {x, "mask"}});
    nodes.push_back({x + "/shape", "Shape", {x}});
    nodes.push_back({x + "/sizes", "Unpack", {x + "/shape"}, {{"num", {int64_t{2}}}}});
    nodes.push_back({x + "/new_shape", "Pack", {x + "/sizes", "rest"}});
    nodes.push_back({x + "/context", "Reshape", {x + "/masked", x + "/new_shape"}});
    nodes.push_back({"x" + std::to_string(n + 1), "AddV2", {x, x + "/context"}});
  }
  return model_of(nodes);
}

Array matrix(int64_t rows, const std::vector<double>& values) {
  return floats(values).reshaped({rows, std::ssize(values) / rows});
}

}  // namespace

TEST_CASE("unnamed sizes cost the same in every layer") {
  const auto length = [](int count) { return ir::print(imported(layers(count))).size(); };
  CHECK(length(40) < length(10) * 9 / 2);
}

TEST_CASE("equal sizes get a version of their own, and others still broadcast") {
  const ir::Program program = imported(layers(1), {.inputs = {{"x0"}, {"mask"}}});
  const ir::Op& choice = *program.functions[0].body.ops.back();
  REQUIRE(choice.kind == ir::OpKind::If);
  CHECK(count(choice.regions[0], ir::OpKind::Check) < count(choice.regions[1], ir::OpKind::Check));
  CHECK(call(program, {matrix(2, {1, 2, 3, 4}), matrix(2, {10, 20, 30, 40})})[0] == matrix(2, {12, 24, 36, 48}));
  CHECK(call(program, {matrix(2, {1, 2, 3, 4}), matrix(1, {10, 20})})[0] == matrix(2, {12, 24, 16, 28}));
  CHECK(call(program, {matrix(1, {1}), matrix(2, {10, 20})})[0] == matrix(1, {12, 22}));
}

TEST_CASE("small code has only the general version") {
  CHECK(count(imported(layers(2), {.favours_speed = false}).functions[0].body, ir::OpKind::If) == 0);
}
