// At ten times the layers, weights or lengths, time and memory grow at most twelvefold.
#include <fmt/core.h>

#include <sstream>

#include "tests/driver/workspace.h"
#include "tests/limits/network.h"

namespace ingot::test {
namespace {

constexpr double kMostGrowth = 12;

struct Cost {
  double seconds = 0, mebibytes = 0;
};

// Of the processor, so that a busy machine changes little. A new Python starts the command, since a child's peak of
// memory is never less than its parent's.
Cost cost_of(const Workspace& workspace, const Command& arguments) {
  constexpr const char* kMeasure =
      "import os, sys\n"
      "_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)\n"
      "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)\n"
      "sys.exit(status != 0)";
  const std::string printed =
      require_success(concatenate({kPython, "-S", "-c", kMeasure, kIngot}, arguments), workspace.path());
  Cost cost;
  REQUIRE(std::istringstream(printed.substr(printed.rfind('\n', printed.size() - 2) + 1)) >> cost.seconds >>
          cost.mebibytes);
  return cost;
}

// Residual blocks, each a dense layer and a softmax.
Network layers(int count, int64_t width, int64_t columns) {
  Network network{{Block({-1, width})}};
  Block& block = network.blocks[0];
  for (int n = 0; n < count; ++n) {
    const int input = block.last();
    block.add({Op::MatMul, "", {input, block.add({Op::Weights, "", {}, {width, columns}})}});
    block.append(Op::Tanh);
    if (columns == width) block.add({Op::Add, "", {input, block.last()}});
    block.append(Op::Softmax);
  }
  return network;
}

Network loops(int count) {
  Network network{{Block({-1, 8}), layers(1, 8, 8).blocks[0]}};
  for (int n = 0; n < count; ++n) network.blocks[0].add({Op::Loop, "", {network.blocks[0].last()}, {}, 1});
  return network;
}

Network towers(int count) {
  Network network{{Block({-1, 8})}};
  Block& block = network.blocks[0];
  std::vector<int> pieces;
  for (int n = 0; n < count; ++n)
    pieces.push_back(block.add({Op::MatMul, "", {0, block.add({Op::Weights, "", {}, {8, 8}})}}));
  block.add({Op::Concat, "", pieces});
  return network;
}

void check_growth(const std::string& what, const std::function<Cost(int factor)>& measure) {
  const Cost usual = measure(1), large = measure(10);
  const std::string figures = fmt::format("{}: {:.2f} to {:.2f} s, {:.0f} to {:.0f} MiB", what, usual.seconds,
                                          large.seconds, usual.mebibytes, large.mebibytes);
  INFO(figures);
  CHECK(large.seconds <= kMostGrowth * usual.seconds);
  CHECK(large.mebibytes <= kMostGrowth * usual.mebibytes);
}

// `scale` is the usual size, in tens of layers.
void check_compiles(int scale, const Command& flags) {
  const std::string format = GENERATE("TensorFlow", "TFLite", "ONNX");
  const auto check = [&](const char* what, const std::function<Network(int)>& make) {
    check_growth(format + ", " + what, [&](int factor) {
      const Workspace workspace;
      write_file(workspace.path("model"), as_format(format, make(scale * factor)));
      return cost_of(workspace, concatenate({"compile", "model", "-o", "out", "-q"}, flags));
    });
  };
  check("layers", [](int n) { return layers(10 * n, 16, 16); });
  check("weights", [](int n) { return layers(1, 512, 512 * n); });
  check("loops", [](int n) { return loops(2 * n); });
  check("towers", [](int n) { return towers(5 * n); });
}

TEST_CASE("compiling grows with the layers and the weights") { check_compiles(1, {"--no-build"}); }

TEST_CASE("compiling grows with the layers and the weights of large models", "[.large]") {
  check_compiles(10, {"--backend", "llvm"});
}

TEST_CASE_METHOD(Workspace, "a call grows with the length of its input") {
  const std::string format = GENERATE("TensorFlow", "TFLite", "ONNX");
  write_file(path("model"), as_format(format, layers(4, 64, 64)));
  compile({"--input", "x=?,64", "--input", "flag"}, "model");
  check_growth(format + ", lengths", [&](int factor) {
    save("in.npz", {{"x", Array(DType::F32, {int64_t{10'000} * factor, 64})}, {"flag", Array(DType::Bool, {})}});
    return cost_of(*this, {"run", "out", "--feed", "in.npz"});
  });
}

}  // namespace
}  // namespace ingot::test
