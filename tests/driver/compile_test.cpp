// The command line, `compile`, `inspect` and `ops`.
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

using Strings = std::vector<std::string>;

TEST_CASE_METHOD(Workspace, "wrong usage has status 2, and says what to do") {
  CHECK_THAT(ingot(0, {"--version"}), mentions("ingot 0."));
  CHECK_THAT(ingot(0, {"compile", "--help"}), mentions("Examples:"));
  CHECK_THAT(ingot(2, {}), mentions("Commands:"));
  CHECK_THAT(ingot(2, {"compiel"}), mentions("did you mean compile?"));
  CHECK_THAT(ingot(2, {"compile", "adder.pbtxt"}), mentions("-o"));
  CHECK_THAT(ingot(2, {"run", "out", "--feed", "a", "--feed", "b", "--save", "c"}), mentions("one --save for each"));
  const std::vector<std::pair<Command, std::string>> mistakes = {{{"--ouput", "sum"}, "did you mean --output?"},
                                                                 {{"--backend", "gpu"}, "'cpp', 'llvm'"},
                                                                 {{"--input", "x=1,,2"}, "--input"},
                                                                 {{"--alias", "x"}, "NAME=FIELD"},
                                                                 {{"--max-ram", "lots"}, "--max-ram"},
                                                                 {{"--max-iterations", "-1"}, "--max-iterations"},
                                                                 {{"--name", "my model"}, "my model"},
                                                                 {{"--target", "vax"}, "aarch64-linux-gnu"}};
  for (const auto& [flags, advice] : mistakes) {
    CHECK_THAT(ingot(2, concatenate({"compile", "adder.pbtxt", "-o", "out"}, flags)), mentions(advice));
  }
  CHECK(list_folder(path()) == Strings{"adder.pbtxt"});
}

TEST_CASE("every flag is in the reference") {
  const std::string reference = read_file(INGOT_SOURCE_DIR "/docs/command-line.md");
  for (const char* command : {"compile", "run", "bench", "inspect", "link", "ops"}) {
    const std::string help = require_success({kIngot, command, "--help"});
    for (size_t at = 0; (at = help.find("--", at)) != std::string::npos; at += 2) {
      const std::string flag = help.substr(at, help.find_first_not_of("-abcdefghijklmnopqrstuvwxyz", at) - at);
      CHECK_THAT(reference, mentions(flag));
    }
  }
}

TEST_CASE_METHOD(Workspace, "compile ends with a summary, and the same input gives the same bytes") {
  const std::string backend = GENERATE("cpp", "llvm");
  const std::string summary = ingot(0, {"compile", "--input", "x=n<=4,2", "adder.pbtxt", "-o", "a/b", "--input", "h",
                                        "--backend", backend, "--name", "adder"});
  CHECK_THAT(summary, mentions("libadder.a") && mentions("x: float32[n<=4,2]") && mentions("scratch") &&
                          mentions("a/b/libadder.a -lm"));
  CHECK(ingot(0, {"compile", path("adder.pbtxt"), "-o", "other/", "--input", "x=n<=4,2", "--input", "h", "--backend",
                  backend, "--name", "adder", "--quiet"})
            .empty());
  CHECK((contents("a/b") == contents("other")));
}

TEST_CASE_METHOD(Workspace, "compile shows its progress on a terminal, and only there") {
  const Command on_terminal = {kPython, "-c",      "import pty, sys; pty.spawn(sys.argv[1:])",
                               kIngot,  "compile", "adder.pbtxt",
                               "-o",    "out",     "--no-build"};
  CHECK_THAT(require_success(on_terminal, path()), mentions(" s] importing...\r\33[K") && mentions(" s] building"));
  CHECK(require_success(concatenate(on_terminal, {"--quiet"}), path()).empty());
  CHECK_THAT(compile(), !mentions(" s] "));
}

TEST_CASE_METHOD(Workspace, "a Keras file is exported by the Python that INGOT_PYTHON names, and counts as the input") {
  write_file(path("model.h5"), "\x89HDF\r\n\x1a\n");
  write_file(path("python"), "#!/bin/sh\ncp adder.pbtxt \"$5/model\"\n");
  require_success({"chmod", "+x", path("python")});
  const Command command = {"env", "INGOT_PYTHON=./python", kIngot, "compile", "model.h5", "-o", "out", "--no-build"};
  CHECK_THAT(require_success(concatenate(command, {"--depfile", "deps"}), path()), mentions("sum: float32"));
  CHECK_THAT(read_file(path("deps")), mentions("/model.h5") && !mentions("/model:"));
  CHECK_THAT(require_status(1, concatenate(command, {"--report", "model.h5"}), path()), mentions("would overwrite"));
}

TEST_CASE_METHOD(Workspace, "a file's content tells its format, and a folder's error names such a file") {
  write_file(path("download/model.pb"), std::string("\x1c\0\0\0TFL3", 8));
  CHECK_THAT(ingot(1, {"inspect", "download"}), mentions("pass its file: 'download/model.pb'"));
  CHECK_THAT(ingot(1, {"inspect", "download/model.pb", "--tags", "serve"}), mentions("in the TFLite format"));
}

TEST_CASE_METHOD(Workspace, "--config gives inputs, outputs and field names") {
  write_file(path("config.pbtxt"), R"(
      feed { id { node_name: "x" } shape { dim { size: 3 } dim { size: 2 } } name: "samples" }
      feed { id { node_name: "h" } }
      fetch { id { node_name: "sum" } name: "shifted" })");
  CHECK_THAT(compile({"--config", "config.pbtxt"}), mentions("sum: float32[3,2]"));
  CHECK_THAT(read_file(path("out/model.h")), mentions(" samples;") && mentions(" shifted;"));
}

TEST_CASE_METHOD(Workspace, "--max-ram needs bounds, and names the largest buffers") {
  const Command command = {"compile", "adder.pbtxt", "-o", "out", "--no-build", "--input", "h", "--input"};
  CHECK_THAT(ingot(1, concatenate(command, {"x", "--max-ram", "1M"})), mentions("bound every free size"));
  CHECK_THAT(ingot(1, concatenate(command, {"x=n<=8192,2", "--max-ram", "64K"})),
             mentions("allows 65536") && mentions("bytes for the outputs"));
  ingot(0, concatenate(command, {"x=n<=8192,2", "--max-ram", "160K"}));
}

TEST_CASE_METHOD(Workspace, "--dump-ir prints every stage, or one") {
  const std::string all = compile({"--dump-ir"}), stages = compile({"--verbose", "--quiet"});
  CHECK_THAT(stages, mentions(" s  import\n") && mentions(" s  lower\n") && mentions(" s  build\n"));
  for (size_t at = 0; (at = stages.find(" s  ", at)) != std::string::npos;) {
    at += 4;
    CHECK_THAT(all, mentions("# after " + stages.substr(at, stages.find('\n', at) + 1 - at)));
  }
  CHECK_THAT(compile({"--dump-ir=optimize"}), !mentions("after import") && mentions("after optimize"));
  CHECK_THAT(compile({"--dump-ir=build"}), !mentions("after optimize") && mentions("target triple"));
  CHECK_THAT(ingot(1, {"compile", "adder.pbtxt", "-o", "out", "--dump-ir=link"}), mentions("no stage 'link'"));
}

TEST_CASE_METHOD(Workspace, "inspect gives a command that compiles") {
  const std::string model = fixture("saved_forms/v1_saved_model/saved_model");
  CHECK_THAT(ingot(0, {"inspect", model}), mentions("SavedModel (binary)") && mentions("signature serving_default") &&
                                               mentions("MatMul x1") && mentions("It compiles"));
  const auto found = json({"inspect", model, "--json"});
  CHECK(found["inputs"][0]["shape"] == nlohmann::json::parse("[null, 3]"));
  CHECK(found["variable_bytes"] == 24);
  CHECK(found["compiles"] == true);
  const Command command = found["command"];
  ingot(0, concatenate({command.begin() + 1, command.end()}, {"--no-build"}));
}

TEST_CASE_METHOD(Workspace, "an unsupported op is an error for compile, and an answer for inspect") {
  write_file(path("odd.pbtxt"), std::string(kAdder) + R"(node { name: "y\033[2J" op: "Whiten" input: "sum" })");
  CHECK_THAT(ingot(1, {"compile", "odd.pbtxt", "-o", "out"}), mentions("Whiten") && !mentions("\033"));
  CHECK_THAT(ingot(0, {"inspect", "odd.pbtxt"}), mentions("unsupported ops\n  Whiten x1"));
  CHECK(json({"inspect", "odd.pbtxt", "--json"})["compiles"] == false);
}

TEST_CASE_METHOD(Workspace, "docs/ops.md is what `ingot ops` writes") {
  CHECK_THAT(ingot(0, {"ops"}), mentions("MatMul"));
  CHECK(json({"ops", "--json"})["ops"].size() > 300);
  INFO("run: build/ingot ops --markdown > docs/ops.md");
  CHECK((ingot(0, {"ops", "--markdown"}) == read_file(INGOT_SOURCE_DIR "/docs/ops.md")));
}

}  // namespace
}  // namespace ingot::test
