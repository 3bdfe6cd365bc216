// No command loses a file: not an input, not what the user has edited, and not when it is killed or has company.
#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

using Strings = std::vector<std::string>;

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

TEST_CASE_METHOD(Workspace, "no output of compile overwrites an input, under any of its names") {
  require_success({"cp", "-r", fixture("file_forms/text_with_assets/saved_model"), path("m")});
  require_success({"ln", "-s", "m/saved_model.pbtxt", "soft"}, path());
  require_success({"ln", "m/saved_model.pbtxt", "hard"}, path());
  const auto before = contents(".");
  const std::string flag = GENERATE("--report", "--depfile");
  for (const char* input : {"m/saved_model.pbtxt", "m/assets/words.txt", "m/variables/variables.index", "soft", "hard",
                            "m/variables/variables.data-00000-of-00001", "new/../m/saved_model.pbtxt"}) {
    CHECK_THAT(ingot(1, {"compile", "m", "-o", "out", "--no-build", flag, input}), mentions(flag + " would overwrite"));
  }
  for (const char* own : {"out/model.h", "out/ingot.json", "out"}) {
    CHECK_THAT(ingot(1, {"compile", "adder.pbtxt", "-o", "out", "--no-build", flag, own}), mentions("in the way"));
  }
  ingot(2, {"compile", "adder.pbtxt", "-o", "out", "--report", "both", "--depfile", "./both"});
  CHECK((contents(".") == before));

  save("start.npz", {{"h", row(1, 2)}});
  write_file(path("config"), "fetch { id { node_name: 'sum' } }");
  for (const char* input : {"start.npz", "config"}) {
    CHECK_THAT(ingot(1, {"compile", "adder.pbtxt", "-o", "out", "--input", "x=1,2", "--input", "h", "--state", "sum=h",
                         "--state-init", "start.npz", "--config", "config", flag, input}),
               mentions("would overwrite"));
  }
}

TEST_CASE_METHOD(Workspace, "run --save overwrites no input") {
  compile();
  save("in.npz", {{"x", row(1, 2)}, {"h", row(1, 1)}});
  save("want.npz", {{"sum", row(2, 3)}});
  write_file(path("ops.c"), "int unused;");
  const auto before = contents(".");
  for (const char* input : {"./in.npz", "want.npz", "ops.c", "out/libmodel.a", "out/ingot.json"}) {
    CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz", "--expect", "want.npz", "--link", "ops.c", "--save", input}),
               mentions("--save would overwrite"));
  }
  CHECK((contents(".") == before));
}

TEST_CASE_METHOD(Workspace, "a generated file that the user has edited is neither replaced nor removed") {
  const Command sources = {"compile", "adder.pbtxt", "-o", "out", "--no-build"};
  ingot(0, sources);
  const std::string original = read_file(path("out/CMakeLists.txt"));
  write_file(path("out/CMakeLists.txt"), original + "# mine\n");
  const auto before = contents("out");
  CHECK_THAT(ingot(1, concatenate(sources, {"--report", "r.html"})), mentions("'CMakeLists.txt' changed since"));
  CHECK((contents("out") == before));
  CHECK_FALSE(is_file(path("r.html")));

  // The LLVM back end has no use for it.
  CHECK_THAT(compile(), mentions("left 'out/CMakeLists.txt'"));
  CHECK(read_file(path("out/CMakeLists.txt")) == original + "# mine\n");
  CHECK_FALSE(is_file(path("out/model.cpp")));

  // Windows line ends are no edit.
  require_success({"sed", "-i", "s/$/\r/", path("out/model.h")});
  compile();
  CHECK_THAT(read_file(path("out/model.h")), !mentions("\r"));
}

TEST_CASE_METHOD(Workspace, "a folder of Ingot 0.1.0, which has no digests, compiles again and loses nothing") {
  const Command sources = {"compile", "adder.pbtxt", "-o", "out", "--no-build"};
  const std::string manifest = read_file(INGOT_SOURCE_DIR "/tests/driver/version1_manifest.json");
  write_file(path("out/ingot.json"), manifest);
  const Strings files = nlohmann::json::parse(manifest)["files"];
  for (const std::string& file : files)
    write_file(path("out/" + file), "Ingot wrote this, and maybe the user: " + file);

  SECTION("a file that the user has put in the place of one is refused") {
    write_file(path("out/CMakeLists.txt"), "project(mine)");
    CHECK_THAT(ingot(1, sources), mentions("'CMakeLists.txt'"));
  }
  SECTION("the others are kept aside, once") {
    CHECK_THAT(ingot(0, sources), mentions("'out/previous'"));
    for (const std::string& file : files) CHECK(read_file(path("out/previous/" + file)).ends_with(file));
    require_success({"rm", "-r", path("out/previous")});
    CHECK_THAT(ingot(0, concatenate(sources, {"--optimize", "size"})), !mentions("previous"));
    ingot(0, {"compile", "adder.pbtxt", "-o", "fresh", "--no-build", "--optimize", "size"});
    CHECK((contents("out") == contents("fresh")));
  }
}

TEST_CASE_METHOD(Workspace, "compiles into one folder at the same time leave one whole library") {
  const auto command = [](const std::string& folder, int i) {
    return Command{kIngot,
                   "compile",
                   "adder.pbtxt",
                   "-o",
                   folder,
                   "--no-build",
                   "--quiet",
                   "--input",
                   "h",
                   "--input",
                   fmt::format("x={},2", i + 1),
                   "--backend",
                   i % 2 == 0 ? "cpp" : "llvm"};
  };
  std::vector<std::map<std::string, std::string>> wholes;
  std::string script;
  for (int i = 0; i < 4; ++i) {
    require_success(command(std::to_string(i), i), path());
    wholes.push_back(contents(std::to_string(i)));
    script += "(" + to_shell_text(command("out", i)) + " || echo failed) &";
  }
  for (int round = 0; round < 3; ++round) {
    CHECK(require_success({"sh", "-c", script + " wait"}, path()).empty());
    CHECK(std::ranges::count(wholes, contents("out")) == 1);
  }
}

TEST_CASE_METHOD(Workspace,
                 "after a kill at any point of the swap, nothing uses the folder, and the next compile mends it") {
  write_file(path("kill.c"), R"(#include <fcntl.h>
      #include <signal.h>
      #include <stdio.h>
      #include <stdlib.h>
      int rename(const char* from, const char* to) {
        static int count;
        if (++count == atoi(getenv("FATAL_RENAME"))) raise(SIGKILL);
        return renameat(AT_FDCWD, from, AT_FDCWD, to);
      })");
  require_success({"cc", "-shared", "-fPIC", "-o", "kill.so", "kill.c"}, path());
  const auto with_rows = [](const char* x) { return Command{"--no-build", "--input", "h", "--input", x}; };
  compile(with_rows("x=3,2"));
  const auto old_files = contents("out");
  const Strings names = list_folder(path("out"));
  const Command other =
      concatenate({kIngot, "compile", "adder.pbtxt", "-o", "out", "--backend", "llvm"}, with_rows("x=5,2"));
  int fatal = 2;
  for (;; ++fatal) {
    CAPTURE(fatal);
    const Command environment = {"env", "LD_PRELOAD=" + path("kill.so"), fmt::format("FATAL_RENAME={}", fatal),
                                 "ASAN_OPTIONS=verify_asan_link_order=0"};
    if (run_process(concatenate(environment, other), path()).signal != 9) break;
    if (is_file(path("out/model.h"))) {
      CHECK((read_file(path("out/model.h")) == old_files.at("model.h")) ==
            (read_file(path("out/model.ll")) == old_files.at("model.ll")));
    }
    CHECK_THAT(ingot(1, {"run", "out", "--feed", "in.npz"}), mentions("was killed"));
    compile(with_rows("x=3,2"));
    CHECK((contents("out") == old_files));
    CHECK(list_folder(path("out")) == names);
  }
  CHECK(fatal > 8);
}

TEST_CASE_METHOD(Workspace, "the next compile removes the staging folder of one that was killed") {
  const Command killed = {"env", "CXX=sh -c 'kill -KILL $PPID'", kIngot, "compile", "adder.pbtxt", "-o", "a/out"};
  REQUIRE(run_process(killed, path()).signal == 9);
  REQUIRE(list_folder(path()).size() == 2);
  make_folders(path("a/out"));
  ingot(0, {"compile", "adder.pbtxt", "-o", "a/out", "--no-build"});
  CHECK(list_folder(path()) == Strings{"a", "adder.pbtxt"});
}

TEST_CASE_METHOD(Workspace, "a temporary folder that is in use is not swept, and can be the output") {
  const TemporaryFolder used(path());
  require_success({"timeout", "60", kIngot, "compile", "adder.pbtxt", "-o", used.path(), "--no-build"}, path());
  compile({"--no-build"});
  CHECK(is_file(used / "model.h"));
}

TEST_CASE_METHOD(Workspace, "an interrupt stops the C++ compiler, and what that has started") {
  const std::string stubbornness = GENERATE("", "trap '' TERM\n");
  write_file(path("cxx"),
             fmt::format("{}sleep 60 &\necho $$ $! >> '{}'\nkill -TERM $PPID\nwait\n", stubbornness, path("pids")));
  const Command command = {"env", "CXX=sh " + path("cxx"), kIngot, "compile", "adder.pbtxt", "-o", "out"};
  CHECK(run_process(command, path()).signal == 15);
  for (const std::string& pid : split_command(read_file(path("pids")))) CHECK_FALSE(is_folder("/proc/" + pid));
  CHECK(list_folder(path()) == Strings{"adder.pbtxt", "cxx", "pids"});
}

}  // namespace
}  // namespace ingot::test
