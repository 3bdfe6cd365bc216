// --tune and --tuning.
#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

constexpr const char* kConvolutions = INGOT_SOURCE_DIR "/tests/fixtures/vision/winograd_convolutions/model.pb";

TEST_CASE_METHOD(Workspace, "a tuned build repeats from its file") {
  save("feed.npz", {{"x", Array(DType::F32, {64, 2})}, {"h", row(1, 1)}});
  compile({"--tune", "feed.npz"});
  const std::string tuned = read_file(path("out/libmodel.a"));
  write_file(path("kept.json"), read_file(path("out/model.tuning.json")));
  compile({"--tuning", "kept.json"});
  CHECK(read_file(path("out/libmodel.a")) == tuned);
}

TEST_CASE_METHOD(Workspace, "a tuning file's figures choose the plans") {
  const auto weight_bytes = [&](const std::string& figures) {
    write_file(path("t.json"), R"({"format_version": 1, "figures": )" + figures + "}");
    ingot(0, {"compile", kConvolutions, "-o", "out", "--tuning", "t.json", "--no-build", "--output", "y"});
    return read_file(path("out/model_weights.bin")).size();
  };
  CHECK(weight_bytes(R"({"winograd": 0})") * 2 < weight_bytes("{}"));
}

TEST_CASE_METHOD(Workspace, "a wrong tuning file is refused, and is never replaced") {
  save("feed.npz", {{"x", row(1, 2)}, {"h", row(1, 1)}});
  const Command compile = {"compile", "adder.pbtxt", "-o", "out", "--tuning", "t.json"};
  for (const char* text :
       {"notes", R"({"format_version": 2})", R"({"format_version": 1, "figures": {"l2_bytes": 0}})"}) {
    write_file(path("t.json"), text);
    CHECK_THAT(ingot(1, compile), mentions("not a tuning file"));
    ingot(1, concatenate(compile, {"--tune", "feed.npz"}));
    CHECK(read_file(path("t.json")) == text);
  }
}

TEST_CASE_METHOD(Workspace, "a long sum is whole with a number of accumulators that is no power of two") {
  constexpr int kLength = 200;
  write_file(path("sum.pbtxt"), placeholder("x", "FLOAT", {kLength}) + constant("axis", "INT32", {}, "int_val: 0") +
                                    node("y", "Sum", {"x", "axis"}));
  write_file(path("five.json"), R"({"format_version": 1, "figures": {"multiply_add_latency": 5}})");
  compile({"--tuning", "five.json"}, "sum.pbtxt");
  save("in.npz", {{"x", Array::from_doubles(DType::F32, {kLength}, std::vector<double>(kLength, 1))}});
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "result.npz"});
  CHECK(load("result.npz", "y").double_at(0) == kLength);
}

}  // namespace
}  // namespace ingot::test
