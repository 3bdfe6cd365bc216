// A Squeeze of free axes. The fixture loose_shapes/squeeze_of_free_axes compares what follows one with TensorFlow.
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

Model squeezing(const Ints& shape, const std::vector<Node>& after) {
  Model model = model_of({placeholder("x", shape), {"squeezed", "Squeeze", {"x"}}});
  model.graph.nodes.insert(model.graph.nodes.end(), after.begin(), after.end());
  return model;
}

TEST_CASE("an output keeps a squeezed free axis, at no cost if only elementwise ops follow") {
  const ir::Program program = imported(squeezing({-1, 1}, {{"y", "Neg", {"squeezed"}}}));
  CHECK(count(program.functions[0].body, ir::OpKind::If) == 0);
  CHECK(call(program, {floats({3}).reshaped({1, 1})})[0] == floats({-3}));
  CHECK(call(program, {floats({3, 4}).reshaped({2, 1})})[0] == floats({-3, -4}));
}

TEST_CASE("an output gets its squeezed axes back in their places") {
  const ir::Program program = imported(squeezing({-1, 1, -1}, {{"y", "AddV2", {"squeezed", "squeezed"}}}));
  for (const Ints& shape : {Ints{1, 1}, Ints{1, 2}, Ints{2, 1}, Ints{2, 2}}) {
    const size_t size = element_count(shape);
    CHECK(call(program, {floats(std::vector(size, 3.0)).reshaped({shape[0], 1, shape[1]})})[0] ==
          floats(std::vector(size, 6.0)).reshaped(shape));
  }
}

TEST_CASE("where the rank must not change, a squeezed size of 1 fails the call") {
  const Node user = GENERATE(Node{"y", "MatMul", {"squeezed", "squeezed"}},
                             Node{"y", "Assign", {"v", "squeezed"}, {{"validate_shape", {false}}}});
  Model model = squeezing({-1, 1, 2}, {variable("v", {2, 2}), user});
  model.checkpoint = std::make_shared<FakeCheckpoint>(std::map<std::string, Array>{{"v", Array(DType::F32, {2, 2})}});
  const ir::Program program = imported(model, {.outputs = {"y"}});
  CHECK(call(program, {floats({1, 0, 0, 1}).reshaped({2, 1, 2})})[0] == floats({1, 0, 0, 1}).reshaped({2, 2}));
  CHECK_THROWS_WITH(call(program, {floats({1, 0}).reshaped({1, 1, 2})}), mentions("free size"));
}

}  // namespace
}  // namespace ingot::tf::test
