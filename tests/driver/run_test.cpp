// `run` and `bench`.
#include <cmath>

#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

TEST_CASE_METHOD(Workspace, "run makes its calls in order, and a failed call writes no file") {
  compile();
  move_file(path("adder.pbtxt"), path("gone"));
  save("good.npz", {{"x", row(1, 2)}, {"h:0", row(10, 20)}});
  save("size.npz", {{"x", Array(DType::F32, {1, 3})}, {"h", row(0, 0)}});
  save("type.npz", {{"x", Array(DType::F64, {1, 2})}, {"h", row(0, 0)}});
  save("rank.npz", {{"x", Array(DType::F32, {2})}, {"h", row(0, 0)}});
  save("name.npz", {{"X", row(0, 0)}, {"h", row(0, 0)}});
  const std::map<std::string, std::string> mistakes = {{"size.npz", "'x'"},
                                                       {"type.npz", "astype('float32')"},
                                                       {"rank.npz", "must be float32[?,2]"},
                                                       {"name.npz", "the file has 'X', 'h'"},
                                                       {"none.npz", "No such file"}};
  for (const auto& [feed, advice] : mistakes) {
    const Command calls = {"run", "out",    "--feed",    "good.npz", "--save",   feed + ".1", "--feed",
                           feed,  "--save", feed + ".2", "--feed",   "good.npz", "--save",    feed + ".3"};
    CHECK_THAT(ingot(1, calls), mentions(feed) && mentions(advice));
    CHECK(load(feed + ".1", "sum") == row(11, 22));
    CHECK_FALSE(is_file(path(feed + ".3")));
    ingot(1, concatenate(calls, {"--keep-going"}));
    CHECK_FALSE(is_file(path(feed + ".2")));
    CHECK(load(feed + ".3", "sum") == row(11, 22));
  }
  save("extra.npz", {{"x", row(1, 2)}, {"h", row(0, 0.5)}, {"rate", Array()}});
  CHECK_THAT(ingot(0, {"run", "out", "--feed", "extra.npz", "--threads", "2"}),
             mentions("warning: the array 'rate'") && mentions("float32[1,2]  1 2.5"));
}

TEST_CASE_METHOD(Workspace, "run says why it cannot run a folder") {
  save("in.npz", {{"x", row(1, 2)}, {"h", row(0, 0)}});
  const Command run = {"run", "out", "--feed", "in.npz"};
  CHECK_THAT(ingot(1, run), mentions("not a folder that `ingot compile` wrote"));
  compile({"--no-build"});
  CHECK_THAT(ingot(1, run), mentions("--no-build"));
  ingot(0, {"compile", "adder.pbtxt", "-o", "out", "--target", "riscv64-linux-gnu"});
  CHECK_THAT(ingot(1, run), mentions("--emulator"));
  CHECK_THAT(ingot(0, concatenate(run, {"--emulator", "qemu-riscv64"})), mentions("1 2"));
  compile();
  CHECK_THAT(ingot(1, concatenate(run, {"--cc", "no-such-cc"})), mentions("'no-such-cc' is not installed"));
  CHECK_THAT(ingot(1, concatenate(run, {"--emulator", "sh -c 'kill -SEGV $$'"})), mentions("died: Segmentation"));
}

TEST_CASE_METHOD(Workspace, "a library built with sanitizers runs with no flag") {
  require_success({"env", "CXXFLAGS=-fsanitize=address,undefined", kIngot, "compile", "adder.pbtxt", "-o", "out"},
                  path());
  save("in.npz", {{"x", row(1, 2)}, {"h", row(1, 1)}});
  CHECK(ingot(0, {"run", "out", "--feed", "in.npz", "--save", "out.npz"}).empty());
  CHECK(load("out.npz", "sum") == row(2, 3));
}

TEST_CASE_METHOD(Workspace, "--expect reports the worst error") {
  compile();
  save("in.npz", {{"x", row(1, NAN)}, {"h", row(1, 1)}});
  const auto expect = [&](int status, const std::map<std::string, Array>& want, const Command& flags = {}) {
    save("want.npz", want);
    return ingot(status, concatenate({"run", "out", "--feed", "in.npz", "--expect", "want.npz"}, flags));
  };
  CHECK_THAT(expect(0, {{"sum", row(2, -NAN)}}), mentions("ok  sum  equal"));
  CHECK_THAT(expect(1, {{"sum", row(2.5, NAN)}}), mentions("1 of 2 differ; worst error 0.5 at [0,0]: 2, expected 2.5"));
  CHECK_THAT(expect(0, {{"sum", row(2.5, NAN)}}, {"--rtol", "0.25"}), mentions("worst error 0.5"));
  CHECK_THAT(expect(1, {{"sum", row(INFINITY, 0)}}), mentions("2 of 2 differ"));
  CHECK_THAT(expect(1, {{"sum", Array(DType::F32, {2})}}), mentions("expected float32[2]"));
  CHECK_THAT(expect(1, {{"total", row(2, NAN)}}), mentions("is not an output"));
  expect(1, {});
  expect(2, {{"sum", row(0, 0)}}, {"--atol", "nan"});
}

TEST_CASE_METHOD(Workspace, "--state carries an output into the next call") {
  save("start.npz", {{"h", row(100, 200)}});
  save("in.npz", {{"x", row(1, 2)}});
  const Command flags = {"--input", "x=1,2", "--input", "h", "--state", "sum=h"};
  const Command twice = {"run", "out", "--feed", "in.npz", "--save", "1.npz", "--feed", "in.npz", "--save", "2.npz"};
  compile(flags);
  ingot(0, twice);
  CHECK(load("2.npz", "sum") == row(2, 4));
  compile(concatenate(flags, {"--state-init", "start.npz"}));
  ingot(0, twice);
  CHECK(load("2.npz", "sum") == row(102, 204));
  CHECK_THAT(ingot(1, concatenate({"compile", "adder.pbtxt", "-o", "out", "--state-init", "in.npz"}, flags)),
             mentions("no state's input"));
}

TEST_CASE_METHOD(Workspace, "several signatures share one instance") {
  compile({"--signature", "add", "--signature", "scale"}, fixture("file_forms/two_signatures/saved_model"));
  save("add.npz", {{"x", Array::from_ints(DType::F32, {2}, {10, 20})}});
  save("scale.npz", {{"by", Array::from_ints(DType::F32, {}, {2})}});
  ingot(0, {"run", "out", "--feed", "add.npz", "--save", "1.npz", "--feed", "scale.npz", "--save", "2.npz"});
  CHECK(load("2.npz", "scaled") == Array::from_ints(DType::F32, {2}, {22, 44}));
  CHECK_THAT(ingot(1, {"run", "out", "--feed", "add.npz", "--signature", "scale"}), mentions("input 'by'"));
  CHECK_THAT(ingot(1, {"run", "out", "--feed", "add.npz", "--signature", "sub"}), mentions("'add', 'scale'"));
}

TEST_CASE_METHOD(Workspace, "strings go in and come out") {
  const std::string folder = fixture(GENERATE("file_forms/text_with_assets/", "file_forms/sharded_v2/"));
  const auto spec = nlohmann::json::parse(read_file(folder + "case.json"));
  Command flags;
  for (const std::string output : spec["outputs"]) flags.push_back("--output=" + output);
  compile(flags, folder + spec["model"].get<std::string>());
  CHECK_THAT(ingot(0, {"run", "out", "--feed", folder + "0.in.npz", "--expect", folder + "0.out.npz"}),
             mentions("equal"));
}

TEST_CASE_METHOD(Workspace, "zero bytes at the end of a string are fed and saved") {
  write_file(path("echo.pbtxt"), placeholder("x", "STRING", {3}) + node("y", "Identity", {"x"}));
  compile({}, "echo.pbtxt");
  const Array strings = Array::from_strings({3}, {std::string("RIFF\0\0", 6), "plain", std::string(1, '\0')});
  save("in.npz", {{"x", strings}});
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "out.npz"});
  CHECK(load("out.npz", "y") == strings);
  const char* script =
      "import numpy; f = numpy.load('out.npz'); print([s.ljust(n, b'\\0') for s, n in zip(f['y'].tolist(), "
      "f['y:lengths'])])";
  CHECK(require_success({kPython, "-c", script}, path()) == "[b'RIFF\\x00\\x00', b'plain', b'\\x00']\n");
  CHECK_THAT(ingot(0, {"run", "out", "--feed", "in.npz", "--expect", "out.npz"}), mentions("equal"));
}

TEST_CASE_METHOD(Workspace, "--link supplies a custom op") {
  write_file(path("odd.pbtxt"), std::string(kAdder) + R"(node { name: "y" op: "Swap" input: "h" })");
  write_file(path("swap.c"), R"(#include "model.h"
      ingot_status swap_pair(ingot_custom_call* call) {
        for (int i = 0; i < 2; ++i) ((float*)call->outputs[0].data)[i] = ((float*)call->inputs[0].data)[1 - i];
        return INGOT_OK;
      })");
  compile({"--output", "y", "--custom-op", "Swap=swap_pair:in0"}, "odd.pbtxt");
  save("in.npz", {{"h", row(1, 2)}});
  CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz"}), mentions("'swap_pair'") && mentions("--link"));
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "out.npz", "--link", "swap.c"});
  CHECK(load("out.npz", "y") == row(2, 1));
}

TEST_CASE_METHOD(Workspace, "bench times whole calls, and the kernels of a profiled library") {
  save("small.npz", {{"x", row(1, 2)}, {"h", row(1, 1)}});
  save("large.npz", {{"x", Array(DType::F32, {1 << 20, 2})}, {"h", row(1, 1)}});
  compile();
  const auto small = json({"bench", "out", "--feed", "small.npz", "--seconds", "0.02", "--json"});
  const auto large = json({"bench", "out", "--feed", "large.npz", "--seconds", "0", "--json"});
  CHECK(small["median_us"] > 0);
  CHECK(large["median_us"] > 50 * small["median_us"].get<double>());
  CHECK(large["memory_bytes"] >= 8 << 20);
  CHECK_FALSE(small.contains("kernels"));

  compile({"--profile"});
  const auto kernel = json({"bench", "out", "--feed", "large.npz", "--seconds", "0", "--json"})["kernels"][0];
  CHECK(kernel["runs"] == 1);
  CHECK(kernel["nodes"][0] == "sum");
  CHECK_THAT(ingot(0, {"bench", "out", "--feed", "small.npz", "--seconds", "0"}),
             mentions("median") && mentions("GFLOP/s"));
  save("wrong.npz", {{"x", Array(DType::F32, {1, 3})}, {"h", row(1, 1)}});
  ingot(1, {"bench", "out", "--feed", "wrong.npz"});
}

}  // namespace
}  // namespace ingot::test
