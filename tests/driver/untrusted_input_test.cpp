// A library that is fed by a stranger: sizes, indices and loops that make no sense give a status.
#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

constexpr int64_t kLargestSize = INT32_MAX;

// An op on x, a float32[2,2,2], whose other operand is `n`, an int64[3].
struct Attack {
  std::string graph;
  // With which the call works.
  Ints fair;
};

std::vector<Attack> attacks() {
  const auto on = [](const char* op, const std::vector<std::string>& inputs, const std::string& attrs = "") {
    return placeholder("x", "FLOAT", {-1, -1, -1}) + placeholder("n", "INT64", {3}) +
           constant("one", "FLOAT", {}, "float_val: 1") + constant("zeros", "INT64", {3}, "") +
           constant("axis", "INT32", {}, "") + node("y", op, inputs, attrs);
  };
  const std::string pairs = node("pairs", "Pack", {"n", "zeros"}, attr("axis", "i: 1"));
  return {{on("Fill", {"n", "one"}), {1, 2, 3}},
          {on("Tile", {"x", "n"}), {1, 2, 3}},
          {on("BroadcastTo", {"one", "n"}), {1, 2, 3}},
          {on("Reshape", {"x", "n"}), {1, 2, 4}},
          {on("Pad", {"x", "pairs"}) + pairs, {1, 2, 3}},
          {on("Slice", {"x", "n", "n"}), {1, 1, 1}},
          {on("GatherV2", {"x", "n", "axis"}), {1, 0, 1}},
          {on("GatherNd", {"x", "n"}), {1, 0, 1}},
          {on("ScatterNd", {"zeros", "one", "n"}), {1, 2, 3}},
          {on("RandomUniform", {"n"}, attr("dtype", "type: DT_FLOAT")), {1, 2, 3}}};
}

TEST_CASE_METHOD(Workspace, "negative, huge and overflowing sizes and indices fail the call, and the next one works") {
  const Attack attack = GENERATE(from_range(attacks()));
  CAPTURE(attack.graph);
  write_file(path("graph.pbtxt"), attack.graph);
  compile({"--input", "x", "--input", "n", "--output", "y"}, "graph.pbtxt");
  // Among them are products that wrap around to 0, and to the right count for Reshape.
  const std::vector<Ints> calls = {{-3, 2, 2},
                                   {-2, -2, 2},
                                   {1, INT64_MIN, 1},
                                   {1, 1, INT64_MAX},
                                   {(int64_t{1} << 32) + 1, 2, 4},
                                   {(int64_t{1} << 61) + 1, 2, 4},
                                   {1 << 30, 1 << 30, 1 << 4},
                                   {1 << 20, 1 << 20, 1 << 20},
                                   {kLargestSize, kLargestSize, kLargestSize},
                                   attack.fair};
  Command run = {"run", "out", "--keep-going"};
  for (size_t i = 0; i < calls.size(); ++i) {
    const std::string feed = fmt::format("{}.npz", i);
    save(feed, {{"x", Array(DType::F32, {2, 2, 2})}, {"n", Array::from_ints(DType::I64, {3}, calls[i])}});
    run.insert(run.end(), {"--feed", feed, "--save", feed + ".out"});
  }
  CHECK_THAT(ingot(1, run), !mentions("process"));
  for (size_t i = 0; i < calls.size(); ++i) {
    CAPTURE(calls[i]);
    CHECK(is_file(path(fmt::format("{}.npz.out", i))) == (calls[i] == attack.fair));
  }
}

TEST_CASE_METHOD(Workspace, "an empty input cannot make a result whose size overflows") {
  write_file(path("graph.pbtxt"), placeholder("x", "FLOAT", {-1, -1, -1, -1}) + constant("axis", "INT32", {}, "") +
                                      node("y", "Sum", {"x", "axis"}));
  ingot(0, {"compile", "graph.pbtxt", "-o", "out", "--backend", GENERATE("cpp", "llvm")});
  for (const Ints& shape : {Ints{0, 1 << 30, 1 << 30, 4}, Ints{0, 1 << 30, 1 << 30, 16},
                            Ints{0, kLargestSize, kLargestSize, kLargestSize}}) {
    save("in.npz", {{"x", Array(DType::F32, shape)}});
    CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz"}), mentions("the call with") && !mentions("process"));
  }
}

TEST_CASE_METHOD(Workspace, "--max-iterations stops a runaway loop") {
  write_file(path("loop.pbtxt"),
             placeholder("first", "FLOAT", {1, 2}) + placeholder("go", "BOOL", {}) + endless_loop());
  ingot(0, {"compile", "loop.pbtxt", "-o", "out", "--input", "first", "--input", "go=", "--output", "last",
            "--max-iterations", "1000", "--backend", GENERATE("cpp", "llvm")});
  save("endless.npz", {{"first", row(1, 2)}, {"go", Array::from_ints(DType::Bool, {}, {1})}});
  save("short.npz", {{"first", row(3, 4)}, {"go", Array(DType::Bool, {})}});
  CHECK_THAT(ingot(1, {"run", "out", "--keep-going", "--feed", "endless.npz", "--feed", "short.npz"}),
             mentions("limit of 1000 iterations") && mentions("float32[1,2]  3 4"));
}

}  // namespace
}  // namespace ingot::test
