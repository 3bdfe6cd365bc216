// The command line, `compile`, `inspect` and `ops`.
#include "tests/driver/graph_text.h"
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
  for (const char* command : {"compile", "run", "bench", "inspect", "ops"}) {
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

TEST_CASE_METHOD(Workspace, "a failed compile changes nothing") {
  CHECK_THAT(ingot(1, {"compile", "missing.pb", "-o", "new/out"}), mentions("error: the model 'missing.pb'"));
  CHECK(list_folder(path()) == Strings{"adder.pbtxt"});
  CHECK_THAT(ingot(1, {"compile", "adder.pbtxt", "-o", "adder.pbtxt"}), mentions("is not a folder"));

  compile();
  const auto before = contents("out");
  const Strings names = list_folder(path("out"));
  const Command again = {kIngot, "compile", "adder.pbtxt", "-o", "out", "--name", "other"};
  require_status(1, concatenate(again, {"--output", "none"}), path());
  require_status(1, concatenate(again, {"--no-build", "--depfile", "adder.pbtxt/x.d"}), path());
  require_status(1, concatenate({"env", "CXX=false"}, again), path());
  // This compiler interrupts Ingot.
  CHECK(run_process(concatenate({"env", "CXX=sh -c 'kill -TERM $PPID'"}, again), path()).signal == 15);
  CHECK((contents("out") == before));
  CHECK(list_folder(path("out")) == names);
}

TEST_CASE_METHOD(Workspace, "a disk that fills at any point leaves the previous output whole") {
  const std::string backend = GENERATE("cpp", "llvm");
  write_file(path("big.pbtxt"), placeholder("x", "FLOAT", {50000}) +
                                    constant("w", "FLOAT", {50000}, "float_val: [1, 2]") +
                                    node("y", "AddV2", {"x", "w"}));
  compile();
  const auto before = contents("out");
  const Strings names = list_folder(path("out"));
  // A limit on the size of files stands for it. These stop at a header, a source, the weights, and their object file.
  for (const char* bytes : {"2000", "14000", "100000", "200100"}) {
    const Command limited = {"prlimit", std::string("--fsize=") + bytes, kIngot, "compile", "big.pbtxt", "-o", "out"};
    CHECK_THAT(require_status(1, concatenate(limited, {"--backend", backend}), path()), mentions("File"));
    CHECK((contents("out") == before));
    CHECK(list_folder(path("out")) == names);
  }
}

TEST_CASE_METHOD(Workspace, "compile shows its progress on a terminal, and only there") {
  const Command on_terminal = {kPython, "-c",      "import pty, sys; pty.spawn(sys.argv[1:])",
                               kIngot,  "compile", "adder.pbtxt",
                               "-o",    "out",     "--no-build"};
  CHECK_THAT(require_success(on_terminal, path()), mentions(" s] importing...\r\33[K") && mentions(" s] building"));
  CHECK(require_success(concatenate(on_terminal, {"--quiet"}), path()).empty());
  CHECK_THAT(compile(), !mentions(" s] "));
}

TEST_CASE_METHOD(Workspace, "compile replaces its own files, and never the user's") {
  write_file(path("out/notes.txt"), "mine");
  ingot(0, {"compile", "adder.pbtxt", "-o", "out", "--no-build"});
  REQUIRE(is_file(path("out/CMakeLists.txt")));
  compile();
  CHECK_FALSE(is_file(path("out/CMakeLists.txt")));
  CHECK(read_file(path("out/notes.txt")) == "mine");

  write_file(path("out/CMakeLists.txt"), "mine too");
  const auto before = contents("out");
  CHECK_THAT(ingot(1, {"compile", "adder.pbtxt", "-o", "out", "--no-build"}), mentions("'CMakeLists.txt'"));
  CHECK((contents("out") == before));

  // Libraries of other names stay too.
  compile({"--name", "second"});
  compile({"--input", "x=3,2", "--input", "h"});
  CHECK(is_file(path("out/libsecond.a")));
}

TEST_CASE_METHOD(Workspace, "a manifest cannot make compile delete a file outside its folder") {
  compile();
  auto manifest = nlohmann::json::parse(read_file(path("out/ingot.json")));
  manifest["files"].push_back("../adder.pbtxt");
  write_file(path("out/ingot.json"), manifest.dump());
  CHECK_THAT(ingot(1, {"compile", "adder.pbtxt", "-o", "out"}), mentions("leads out of the folder"));
  manifest["format_version"] = 2;
  write_file(path("out/ingot.json"), manifest.dump());
  CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz"}), mentions("newer version"));
}

TEST_CASE_METHOD(Workspace, "the depfile lists the graph, the checkpoint and the vocabulary") {
  require_success({"cp", "-r", fixture("file_forms/text_with_assets/saved_model"), path("my #1 $model")});
  compile({"--depfile", "deps/model.d", "--no-build"}, "my #1 $model");
  const std::string rule = read_file(path("deps/model.d"));
  CHECK(rule.starts_with("out/model.h:"));
  for (const std::string file : {"saved_model.pbtxt", "variables/variables.index", "assets/words.txt",
                                 "variables/variables.data-00000-of-00001"}) {
    CHECK_THAT(rule, mentions("/my\\ \\#1\\ $$model/" + file));
  }
}

TEST_CASE_METHOD(Workspace, "Make takes any path in the depfile as a path") {
  const std::string model = GENERATE("lr=0.1 run", "x!=touch pwned #", "$(shell touch pwned).pbtxt");
  write_file(path(model), kAdder);
  compile({"--depfile", "model.d", "--no-build"}, model);
  write_file(path("Makefile"), "out/model.h:\n\t@echo stale\ninclude model.d\n");
  CHECK_THAT(require_success({"make"}, path()), !mentions("stale"));
  require_success({"touch", "-d", "tomorrow", model}, path());
  CHECK_THAT(require_success({"make"}, path()), mentions("stale"));
  CHECK_FALSE(is_file(path("pwned")));

  move_file(path(model), path("a;b"));
  CHECK_THAT(ingot(1, {"compile", "a;b", "-o", "out", "--no-build", "--depfile", "model.d"}), mentions("semicolon"));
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
  CHECK_THAT(compile({"--dump-ir"}), mentions("after import") && mentions("after optimize"));
  CHECK_THAT(compile({"--dump-ir=optimize"}), !mentions("after import") && mentions("after optimize"));
  CHECK_THAT(compile({"--verbose"}), mentions(" s  lower\n"));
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
