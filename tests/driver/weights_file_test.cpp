// --weights-file and --repack.
#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

// A padded convolution whose weights are `first`, first + 1, ..., a bias of one element, and a word from a list.
std::string network(double first, double bias, const std::string& word, const std::string& scope = "") {
  std::string weights;
  for (int i = 0; i < 3 * 16; ++i) weights += fmt::format(" float_val: {}", first + i);
  return placeholder("x", "FLOAT", {1, 1, 40, 1}) + placeholder("i", "INT32", {}) + placeholder("h", "FLOAT", {}) +
         constant(scope + "w", "FLOAT", {1, 3, 1, 16}, weights) +
         constant(scope + "b", "FLOAT", {1}, fmt::format("float_val: {}", bias)) +
         node(scope + "conv", "Conv2D", {"x", scope + "w"},
              attr("strides", "list { i: [1, 1, 1, 1] }") + attr("padding", "s: 'SAME'")) +
         node("y", "AddV2", {scope + "conv", scope + "b"}) + node("next", "AddV2", {"h", "h"}) +
         constant("words", "STRING", {2}, fmt::format("string_val: ['other', '{}']", word)) +
         node("word", "Gather", {"words", "i"});
}

class WeightsFile : public Workspace {
 protected:
  WeightsFile() {
    save("in.npz", {{"x", Array::from_doubles(DType::F32, {1, 1, 40, 1}, std::vector(40, 1.0))},
                    {"i", Array::from_ints(DType::I32, {}, {1})}});
  }

  Command compiling(const std::string& graph, double start, const Command& flags) const {
    write_file(path("graph"), graph);
    save("start.npz", {{"h", Array::from_doubles(DType::F32, {}, {start})}});
    return concatenate({"compile", "graph",  "-o",           "out",       "--input",       "x",    "--input",  "i=",
                        "--input", "h=",     "--output",     "y",         "--output",      "word", "--output", "next",
                        "--state", "next=h", "--state-init", "start.npz", "--weights-file"},
                       flags);
  }

  void check_results(const Command& flags, double first, double bias, const std::string& word, double start) const {
    ingot(0, concatenate({"run", "out", "--feed", "in.npz", "--save", "out.npz"}, flags));
    const Array y = load("out.npz", "y");
    // The first position has padding in place of the first tap.
    CHECK(y.double_at(0) == Approx(2 * first + 48 + bias).epsilon(1e-6));
    CHECK(y.double_at(16 * 20 + 5) == Approx(3 * (first + 5) + 48 + bias).epsilon(1e-6));
    CHECK(load("out.npz", "word").string_at(0) == word);
    CHECK(load("out.npz", "next").double_at(0) == 2 * start);
  }
};

TEST_CASE_METHOD(WeightsFile, "new weights are packed for a library with no compiler, and it computes with them") {
  const std::string backend = GENERATE("--backend=cpp", "--backend=llvm");
  ingot(0, compiling(network(1, 0.3, "first"), 3, {backend}));
  const auto library = contents("out");
  check_results({}, 1, 0.3, "first", 3);

  const Command repack = compiling(network(100, -0.7, "again", "renamed/"), 5, {backend, "--repack", "new.weights"});
  require_success(concatenate({"env", "CXX=false", kIngot}, repack), path());
  CHECK((contents("out") == library));
  check_results({"--weights-file", "new.weights"}, 100, -0.7, "again", 5);

  // The code leaves out a bias of 0.
  CHECK_THAT(ingot(1, compiling(network(1, 0, "first"), 3, {backend, "--repack", "zero.weights"})),
             mentions("need other code"));
  CHECK_FALSE(is_file(path("zero.weights")));
  for (const char* input : {"graph", "out/model.weights"}) {
    ingot(1, compiling(network(2, 0.3, "first"), 3, {backend, "--repack", input}));
  }
  ingot(1, {"run", "out", "--feed", "in.npz", "--weights-file", "new.weights", "--save", "new.weights"});
  CHECK((contents("out") == library));
}

TEST_CASE_METHOD(WeightsFile, "a library refuses weights that are cut short, damaged, newer or another's") {
  ingot(0, compiling(network(1, 0.3, "a longer word"), 3, {"--backend=llvm"}));
  std::vector<std::string> files = {read_file(path("out/model.weights"))};
  ingot(0, compiling(network(1, 0.3, "first"), 3, {"--backend=llvm"}));
  const std::string whole = read_file(path("out/model.weights"));
  files.insert(files.end(),
               {"", whole.substr(0, 63), whole.substr(0, whole.size() - 64), whole + std::string(64, '\0')});
  // The magic number, the version, the checksum, what is reserved, and the weights.
  for (const size_t at : {size_t{0}, size_t{8}, size_t{32}, size_t{63}, size_t{100}, whole.size() - 1}) {
    files.emplace_back(whole)[at] ^= 2;
  }
  for (const std::string& bytes : files) {
    write_file(path("bad.weights"), bytes);
    CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz", "--weights-file", "bad.weights"}),
               mentions("weights are missing, damaged"));
  }
  compile();
  CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz", "--weights-file", "bad.weights"}), mentions("holds its own"));
}

}  // namespace
}  // namespace ingot::test
