// The names in an ONNX or a TFLite file stay text in everything that is made from it.
#include "tests/driver/workspace.h"
#include "tests/limits/network.h"

namespace ingot::test {
namespace {

using namespace std::string_literals;

const std::vector<std::string> kNames = {"a\"b",         "a'b",
                                         "a\n#error b",  "a\rb",
                                         "*/ #error /*", "a\\",
                                         "?\?/",         "</script><script>",
                                         "é😀\u202e",    "class",
                                         "fn",           "self",
                                         "lambda",       "__class__",
                                         "WNOHANG",      "%1 = @f",
                                         "{} {0} %s",    ")\nmessage(FATAL_ERROR ${x};",
                                         "@name@",       "`\n```\nfn main() {}",
                                         "../../a",      " ",
                                         "-x=1,2"};

// Each name is an output, and the result of a kernel of its own.
Network named_nodes(const std::vector<std::string>& names, const std::string& input) {
  const std::string all = "*/ \"'\\\n#error <script> ${x} {} @name@";
  Network network{.blocks = {Block({-1, 2}, input)}, .size_name = all, .producer = all};
  for (const std::string& name : names) network.outputs.push_back(network.blocks[0].append(Op::Softmax, name));
  return network;
}

constexpr const char* kCallFromPython = R"(
import json, math, sys
sys.path.insert(0, sys.argv[1])
import ingot
input_name, *names = json.load(open("names.json"))
results = ingot.load("out")({input_name: [[1, 0]], "flag": True})
assert list(results) == names, list(results)
first = 1
for name in names:
    first = 1 / (1 + math.exp(1 - 2 * first))
    assert abs(results[name][0, 0] - first) < 1e-6, name
)";

TEST_CASE_METHOD(Workspace, "names stay text in C, C++, Rust, Python, CMake and HTML") {
  const auto [format, backend] = GENERATE(
      table<std::string, std::string>({{"ONNX", "cpp"}, {"TFLite", "cpp"}, {"ONNX", "llvm"}, {"TFLite", "llvm"}}));
  CAPTURE(format, backend);
  const std::string input = "<x> \"*/\n";
  write_file(path("model"), as_format(format, named_nodes(kNames, input)));
  ingot(0, {"compile", "model", "-o", "out", "--backend", backend, "--rust", "--shared", "--profile", "--report",
            "report.html"});

  require_success({"cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "-x", "c", "out/model.h"},
                  path());
  require_success(
      {"c++", "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", "-include", "out/model.hpp", "-x", "c++", "/dev/null"},
      path());
  write_file(path("lib.rs"), "#![deny(warnings)]\npub mod model { include!(\"out/model.rs\"); }\n");
  require_success({RUSTC, "--edition=2021", "--crate-type=lib", "--emit=metadata", "lib.rs"}, path());
  write_file(path("names.json"), nlohmann::json(concatenate({input}, kNames)).dump(-1, ' ', true));
  const std::string package = INGOT_BINARY_DIR "/python";
  require_success({kPython, "-B", "-c", kCallFromPython, package}, path());
  if (backend == "cpp")
    CHECK_THAT(read_file(path("out/CMakeLists.txt")), !mentions("FATAL_ERROR") && !mentions("${x}"));
  if (backend == "llvm") require_success({"llvm-as-19", "--disable-output", path("out/model.ll")});

  save("in.npz", {{input, row(1, 0)}, {"flag", Array(DType::Bool, {})}});
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "result.npz"});
  CHECK(read_npz(path("result.npz")).size() == kNames.size());
  ingot(0, {"bench", "out", "--feed", "in.npz", "--seconds", "0.01", "--report", "bench.html"});
  for (const char* page : {"report.html", "bench.html"})
    CHECK_THAT(read_file(path(page)), !mentions("<script") && !mentions("<x>"));
  CHECK(json({"inspect", "model", "--json"})["outputs"].size() == kNames.size());
}

TEST_CASE_METHOD(Workspace, "names that JSON or an .npz file cannot hold are escaped") {
  const std::string format = GENERATE("ONNX", "TFLite");
  write_file(path("model"), as_format(format, named_nodes({"a\xfe", "a\xff", "a\0z"s}, "x\xff")));
  compile({}, "model");
  save("in.npz", {{"x\\xff", row(1, 0)}, {"flag", Array(DType::Bool, {})}});
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "result.npz"});
  std::vector<std::string> saved;
  for (const auto& [name, array] : read_npz(path("result.npz"))) saved.push_back(name);
  CHECK(saved == std::vector<std::string>{"a\\x00z", "a\\xfe", "a\\xff"});
}

TEST_CASE_METHOD(Workspace, "a name sends no control sequence to the terminal") {
  const std::string format = GENERATE("ONNX", "TFLite");
  Network network = named_nodes({"a\x1b[2J"}, "x\x1b]0;title\a");
  network.producer = "\x1b[2J";
  write_file(path("model"), as_format(format, network));
  CHECK_THAT(ingot(0, {"inspect", "model"}), !mentions("\x1b"));
  CHECK_THAT(compile({}, "model"), !mentions("\x1b"));
  CHECK_THAT(ingot(1, {"compile", "model", "-o", "out", "--output", "a"}), !mentions("\x1b"));
}

}  // namespace
}  // namespace ingot::test
