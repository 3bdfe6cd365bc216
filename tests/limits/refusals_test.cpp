// In each format, a model past a limit of docs/limits.md is refused within 5 s and 1 GB.
#include <filesystem>

#include "tests/driver/workspace.h"
#include "tests/limits/network.h"

namespace ingot::test {
namespace {

const Ints kRows = {-1, 2};

// Running out of either would end in another status or message.
std::string cheap_refusal(const Workspace& workspace) {
  return require_status(1, {"prlimit", "--cpu=5", "--data=1000000000", kIngot, "compile", "model", "-o", "out", "-q"},
                        workspace.path());
}

std::string cheap_refusal(const std::string& format, const Network& network) {
  const Workspace workspace;
  write_file(workspace.path("model"), as_format(format, network));
  return cheap_refusal(workspace);
}

Network chain(const Ints& shape, int length) {
  Network network{{Block(shape)}};
  for (int n = 0; n < length; ++n) network.blocks[0].append(Op::Neg);
  return network;
}

// `fill` gets each block but the innermost, and the number of the next.
Network nest(int depth, const std::function<void(Block&, int)>& fill) {
  Network network{std::vector(depth + 1, Block(kRows))};
  for (int n = 0; n < depth; ++n) fill(network.blocks[n], n + 1);
  network.blocks.back().append(Op::Neg);
  return network;
}

void add_call(Block& block, int callee) { block.add({Op::Call, "", {block.last()}, {}, callee}); }
void add_loop(Block& block, int body) { block.add({Op::Loop, "", {block.last()}, {}, body}); }

// Its variable starts with fixed sizes and grows, so its body is imported twice.
void add_growing_loop(Block& block, int body) {
  block.add({Op::Weights, "", {}, {1, 2}});
  add_loop(block, body);
  block.add({Op::Concat, "", {0, block.last()}});
}

TEST_CASE("past a limit, the refusal takes under 5 s and 1 GB") {
  const std::string format = GENERATE("TensorFlow", "TFLite", "ONNX");
  CAPTURE(format);
  SECTION("nodes") { CHECK_THAT(cheap_refusal(format, chain(kRows, 500'001)), mentions("more than 500000")); }
  SECTION("nodes, once calls are inlined") {
    const Network doubling = nest(60, [](Block& block, int next) { add_call(block, next), add_call(block, next); });
    CHECK_THAT(cheap_refusal(format, doubling), mentions("more than 500000"));
  }
  SECTION("depth") {
    CHECK_THAT(cheap_refusal(format, nest(300, add_call)), mentions("200 deep"));
    CHECK_THAT(cheap_refusal(format, nest(300, add_loop)), mentions("200 deep"));
    const Network recursion = nest(2, [](Block& block, int) { add_call(block, 1); });
    CHECK_THAT(cheap_refusal(format, recursion), mentions("calls itself") || mentions("recursi"));
  }
  SECTION("imports of loops") {
    for (const int depth : {25, 190})
      CHECK_THAT(cheap_refusal(format, nest(depth, add_growing_loop)), mentions("nest fewer loops"));
  }
  SECTION("weights") {
    Network network{{Block({1, 1 << 14})}};
    Block& block = network.blocks[0];
    for (int n = 0; n < 3; ++n)
      block.add({Op::MatMul, "", {block.last(), block.add({Op::Zeros, "", {}, {1 << 14, 1 << 14}})}});
    CHECK_THAT(cheap_refusal(format, network), mentions("2 GiB") && mentions("--weights-file"));
  }
  SECTION("axes") {
    CHECK_THAT(cheap_refusal(format, chain(Ints(9, 1), 1)), mentions("the limit is 8"));
    CHECK_THAT(cheap_refusal(format, chain(Ints(100'000, 1), 1)), mentions("axes"));
  }
}

TEST_CASE_METHOD(Workspace, "a file of gigabytes is refused without being read") {
  const std::string format = GENERATE("TensorFlow", "TFLite", "ONNX");
  CAPTURE(format);
  write_file(path("model"), as_format(format, chain(kRows, 1)));
  std::filesystem::resize_file(path("model"), int64_t{3} << 30);
  CHECK_THAT(cheap_refusal(*this), mentions("2 GiB"));
}

TEST_CASE_METHOD(Workspace, "a file of ten times too many nodes is refused before they are unpacked") {
  const std::string format = GENERATE("TensorFlow", "ONNX");
  CAPTURE(format);
  // Protobuf joins the lists of messages that follow each other.
  const std::string part = as_format(format, chain(kRows, 10'000));
  std::string file;
  for (int n = 0; n < 500; ++n) file += part;
  write_file(path("model"), file);
  CHECK_THAT(cheap_refusal(*this), mentions("more than 1000000 nodes"));
}

TEST_CASE_METHOD(Workspace, "loops may nest deeply") {
  const std::string format = GENERATE("TensorFlow", "TFLite", "ONNX");
  CAPTURE(format);
  write_file(path("model"), as_format(format, nest(100, add_loop)));
  require_success({"prlimit", "--cpu=5", kIngot, "compile", "model", "-o", "out", "--no-build"}, path());
}

}  // namespace
}  // namespace ingot::test
