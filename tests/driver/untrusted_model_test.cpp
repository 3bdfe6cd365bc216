// A model from a stranger: its names stay text, it touches no other file, and past a limit it is refused cheaply.
#include <regex>
#include <set>

#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

using Strings = std::vector<std::string>;

// Each name is a node of its own kernel, which can fail, and is an output.
Command compile_named_nodes(const Workspace& workspace, const Strings& names) {
  std::string graph = placeholder("<x>", "FLOAT", {-1}), before = "<x>";
  Command flags;
  for (const std::string& name : names) {
    graph += node(name, "CheckNumerics", {before}, attr("message", "s: " + quoted_text(name)));
    before = name + "/not UTF-8 \xff";
    graph += constant(name + "/axis", "INT32", {}, "") + node(before, "Cumsum", {name, name + "/axis"});
    flags.push_back("--output=" + name);
  }
  write_file(workspace.path("names.pbtxt"), graph);
  return concatenate({"compile", "names.pbtxt", "-o", "out", "--profile", "--report", "report.html"}, flags);
}

TEST_CASE_METHOD(Workspace, "node names stay text in every file") {
  const std::string backend = GENERATE("cpp", "llvm");
  const Strings names = {"a\"b",
                         "a'b",
                         "a\n#error b",
                         "*/ #error /*",
                         "a\\",
                         "?\?/",
                         "</script><script>",
                         "é😀",
                         "class",
                         "WNOHANG",
                         "%1 = @f",
                         "{} {0} %s",
                         ")\nmessage(FATAL_ERROR ${x};",
                         "@name@"};
  ingot(0, concatenate(compile_named_nodes(*this, names), {"--backend", backend}));
  save("in.npz", {{"<x>", Array::from_doubles(DType::F32, {2}, {1, 0})}});
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "result.npz"});
  for (size_t i = 0; i < names.size(); ++i) {
    CHECK(load("result.npz", names[i]) == Array::from_ints(DType::F32, {2}, {1, static_cast<int64_t>(i)}));
  }
  require_success(
      {"c++", "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", "-include", "out/model.hpp", "-x", "c++", "/dev/null"},
      path());
  CHECK_THAT(read_file(path("report.html")), !mentions("<script"));
  if (backend == "llvm") {
    require_success({"llvm-as-19", "--disable-output", path("out/model.ll")});
  } else {
    CHECK_THAT(read_file(path("out/CMakeLists.txt")), !mentions("FATAL_ERROR"));
  }
}

TEST_CASE_METHOD(Workspace, "a node may be named after anything in the generated C++") {
  ingot(0, concatenate(compile_named_nodes(*this, {"a", "b"}), {"--no-build"}));
  const std::string source = std::regex_replace(read_file(path("out/model.cpp")), std::regex("//.*|\".*\""), "");
  const std::regex word("[A-Za-z_]\\w*");
  const std::set<std::string> words(std::sregex_token_iterator(source.begin(), source.end(), word), {});
  REQUIRE(words.size() > 50);
  ingot(0, concatenate(compile_named_nodes(*this, {words.begin(), words.end()}), {"--no-build"}));
  require_success({"c++", "-std=c++17", "-fsyntax-only", "-I", "out", "out/model.cpp"}, path());
}

TEST_CASE_METHOD(Workspace, "a graph cannot write a file") {
  const std::string target = path("written");
  const std::string writer = GENERATE_COPY(
      node("write", "WriteFile", {"name", "name"}),
      node("write", "SaveV2", {"name", "name", "name", "name"}, attr("dtypes", "list { type: DT_STRING }")),
      node("write", "PrintV2", {"name"}, attr("output_stream", "s: " + quoted_text("file://" + target))));
  write_file(path("writer.pbtxt"),
             string_constant("name", target) + writer + node("y", "Identity", {"name", "^write"}));
  save("in.npz", {});
  for (const Command& flags : {Command{"--output", "y"}, Command{"--output", "name", "--init", "write"}}) {
    const Command command = {kIngot, "compile", "writer.pbtxt", "-o", "out", "--backend", "llvm"};
    const int status = run_process(concatenate(command, flags), path()).status;
    CHECK(status <= 1);
    if (status == 0) ingot(0, {"run", "out", "--feed", "in.npz"});
    for (const std::string& file : list_folder(path())) CHECK_FALSE(file.starts_with("written"));
  }
}

TEST_CASE_METHOD(Workspace, "a link in a model's folder does not lead to a file outside it") {
  require_success({"cp", "-r", fixture("file_forms/text_with_assets/saved_model"), path("model")});
  const std::string linked = GENERATE("assets", "assets/words.txt");
  move_file(path("model/" + linked), path("private"));
  require_success({"ln", "-s", path("private"), path("model/" + linked)});
  CHECK_THAT(ingot(1, {"compile", "model", "-o", "out"}), mentions("outside the model's folder"));
  compile({"--no-build", "--allow-outside-files"}, "model");
}

// Running out of either would end in another status or message.
std::string cheap_refusal(const Workspace& workspace, const Command& arguments) {
  return require_status(1, concatenate({"prlimit", "--cpu=5", "--data=1000000000", kIngot}, arguments),
                        workspace.path());
}

std::string calling_function(const std::string& name, const std::string& callee) {
  return fmt::format(
      "function {{ signature {{ name: '{0}' input_arg {{ name: 'x' }} output_arg {{ name: 'y' }} }}"
      " node_def {{ name: 'a' op: '{1}' input: 'x' }} node_def {{ name: 'b' op: '{1}' input: 'a:y:0' }}"
      " ret {{ key: 'y' value: 'b:y:0' }} }}\n",
      name, callee);
}

std::string doubling_calls(int depth, const std::string& innermost) {
  std::string functions = calling_function(fmt::format("f{}", depth), innermost);
  for (int i = 0; i < depth; ++i) functions += calling_function(fmt::format("f{}", i), fmt::format("f{}", i + 1));
  return placeholder("x", "FLOAT", {2}) + node("y", "f0", {"x"}) + "library {" + functions + "}";
}

std::string endless_initialiser(const Ints& shape) {
  return constant("first", "FLOAT", shape, "float_val: [1, 2]") + constant("go", "BOOL", {}, "bool_val: true") +
         endless_loop() +
         node("y", "VariableV2", {}, attr("dtype", "type: DT_FLOAT") + attr("shape", "shape " + dims(shape))) +
         node("init", "Assign", {"y", "last"});
}

TEST_CASE_METHOD(Workspace, "past a limit, the refusal takes under 5 s and 1 GB") {
  const auto refusal = [&](const std::string& graph, const Command& flags = {}) {
    write_file(path("graph.pbtxt"), graph);
    return cheap_refusal(*this, concatenate({"compile", "graph.pbtxt", "-o", "out", "--output", "y"}, flags));
  };
  CHECK_THAT(refusal(constant("y", "FLOAT", {int64_t{1} << 38}, "float_val: 1")), mentions("limit of 2 GiB"));
  CHECK_THAT(refusal(doubling_calls(0, "f0")), mentions("calls itself"));
  CHECK_THAT(refusal(doubling_calls(60, "Neg")), mentions("live nodes"));
  CHECK_THAT(refusal(doubling_calls(1000, "Neg")), mentions("200 deep"));
  CHECK_THAT(refusal(endless_initialiser({100'000}), {"--init", "init"}), mentions("limit of 1000000 iterations"));
}

TEST_CASE_METHOD(Workspace, "a long run of kernels is kept from LLVM's quadratic pass") {
  constexpr int kLength = 2100;
  std::string graph = placeholder("n0", "FLOAT", {1, 2}) + constant("axis", "INT32", {}, "int_val: 1");
  for (int n = 0; n < kLength; ++n) graph += node(fmt::format("n{}", n + 1), "Cumsum", {fmt::format("n{}", n), "axis"});
  write_file(path("chain.pbtxt"), graph + node("y", "Identity", {fmt::format("n{}", kLength)}));
  compile({}, "chain.pbtxt");
  CHECK(read_file(path("out/model.ll")).find("optnone") != std::string::npos);
  save("in.npz", {{"n0", row(1, 0)}});
  ingot(0, {"run", "out", "--feed", "in.npz", "--save", "result.npz"});
  CHECK(load("result.npz", "y") == row(1, kLength));
}

TEST_CASE_METHOD(Workspace, "an .npz file takes no memory for bytes that it only claims") {
  compile();
  save("in.npz", {{"x", row(1, 2)}});
  std::string bytes = read_file(path("in.npz"));
  constexpr int kUnpackedSizeOffset = 24;
  bytes.replace(bytes.find("PK\1\2") + kUnpackedSizeOffset, 4, "\xff\xff\xff\x7f");
  write_file(path("in.npz"), bytes);
  CHECK_THAT(cheap_refusal(*this, {"run", "out", "--feed", "in.npz"}), mentions("damaged"));
}

}  // namespace
}  // namespace ingot::test
