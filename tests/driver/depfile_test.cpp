// --depfile, under the tools that read it.
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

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

TEST_CASE_METHOD(Workspace, "Make and Ninja compile again when the model changes and only then, whatever its path") {
  const std::string model = GENERATE("lr=0.1 run", "x!=touch pwned #", "$(shell touch pwned).pbtxt", "12:30:00/m",
                                     "it's", "é&x", "a;b|c\\d\ne", "m[1]*?", "100% \"sure\" <`^>", "copy (2)");
  CAPTURE(model);
  write_file(path(model), kAdder);
  write_file(path("step"),
             to_shell_text({kIngot, "compile", model, "-o", "out", "--no-build", "--depfile", "model.d"}));
  write_file(path("Makefile"), "out/model.h:\n\t@sh step\n-include model.d\n");
  write_file(path("build.ninja"), "rule step\n  command = sh step\n  depfile = model.d\nbuild out/model.h: step\n");
  for (const char* tool : {"ninja", "make"}) {
    require_success({"rm", "-rf", "out"}, path());
    require_success({"touch", "-d", "yesterday", model}, path());
    CHECK_THAT(require_success({tool}, path()), mentions("wrote"));
    CHECK_THAT(require_success({tool}, path()), !mentions("wrote"));
    require_success({"touch", "-d", "tomorrow", model}, path());
    CHECK_THAT(require_success({tool}, path()), mentions("wrote"));
  }
  CHECK_FALSE(is_file(path("pwned")));

  compile({"--no-build", "--depfile", "model.d"});
  CHECK_FALSE(is_folder(path("model.d.links")));
}

TEST_CASE_METHOD(Workspace, "so does a CMake project, with either generator") {
  const std::string generator = GENERATE("Unix Makefiles", "Ninja"), model = "12:30 it's é&x/m.pbtxt";
  write_file(path(model), kAdder);
  write_file(path("CMakeLists.txt"),
             "cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\nfind_package(Ingot REQUIRED)\n"
             "ingot_add_model(m MODEL \"" +
                 model + "\" BACKEND llvm)\n");
  const Command build = {"cmake", "--build", generator == "Ninja" ? "it's built" : "built"};
  require_success({"cmake", "-S", ".", "-B", build[2], "-G", generator, std::string("-DIngot_DIR=") + INGOT_BINARY_DIR},
                  path());
  CHECK_THAT(require_success(build, path()), mentions("Compiling model"));
  CHECK_THAT(require_success(build, path()), !mentions("Compiling model"));
  require_success({"touch", "-d", "tomorrow", model}, path());
  CHECK_THAT(require_success(build, path()), mentions("Compiling model"));
}

}  // namespace
}  // namespace ingot::test
