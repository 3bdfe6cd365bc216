// What users made with a release goes on working. scripts/record_release stored it; never rewrite an archive.
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

class Release : public Workspace {
 protected:
  Release() { require_success({"tar", "-xf", INGOT_SOURCE_DIR "/tests/package/releases/0.1.0.tar.xz"}, path()); }
};

TEST_CASE_METHOD(Release, "the samples of 0.1.0 build unchanged, and pass") {
  const std::string sample = GENERATE("audio_filter", "cortex_m", "demo", "python", "tagger");
  const std::string source = path("samples/" + sample), build = path("build");
  const Command configure = {
      CMAKE, "-S", source, "-B", build, "-GNinja", std::string("-DIngot_DIR=") + INGOT_BINARY_DIR};
  if (sample == "cortex_m") {
    require_success(concatenate(configure, {"--toolchain", source + "/cortex-m4.cmake"}));
    CHECK_THAT(require_success({CMAKE, "--build", build, "--target", "run"}), mentions("all results match"));
  } else {
    require_success(configure);
    require_success({CMAKE, "--build", build});
    require_success({CTEST, "--test-dir", build, "--output-on-failure", "--no-tests=error"});
  }
}

#ifdef __x86_64__
TEST_CASE_METHOD(Release, "a folder of 0.1.0 runs, links with today's header, and trades snapshots with today's") {
  const std::string folder = GENERATE("cpp", "llvm");
  save("in.npz", {{"words", Array::from_strings({2}, {"ab", "ab"})}});
  ingot(0, {"run", folder, "--feed", "in.npz", "--feed", "in.npz", "--save", "1.npz", "--save", "2.npz"});
  CHECK(load("2.npz", "calls").double_at(0) == 2);
  CHECK(json({"bench", folder, "--feed", "in.npz", "--seconds", "0", "--json"})["calls"] > 0);
  ingot(0, {"link", folder, "-o", "linked.so"});
  CHECK_THAT(require_success({"nm", "-D", "linked.so"}, path()), mentions(" T model_run"));

  compile({"--input=words", "--init=init", "--output=counts", "--output=dense_counts", "--output=previous",
           "--output=calls", "--output=draw"},
          "model.pbtxt");
  write_file(path(folder + "/ingot.h"), read_file(path("out/ingot.h")));
  for (const std::string& library : {folder, std::string("out")}) {
    require_success({"cc", "-I", library, std::string(INGOT_SOURCE_DIR) + "/tests/driver/saved_state/main.c",
                     library + "/libmodel.a", "-lm", "-o", library + "/main"},
                    path());
  }
  const std::string went_on = require_success({path(folder + "/main"), "save", path("old.snapshot")});
  CHECK(went_on.starts_with("1 1 1 1 1 1 1 1 1 1 0 0; a word of several blocks; 2; "));
  // The last number is random, and seeded ops now draw TensorFlow's.
  const std::string restored = require_success({path("out/main"), "restore", path("old.snapshot")});
  CHECK(restored.substr(0, restored.rfind(';')) == went_on.substr(0, went_on.rfind(';')));
  ingot(0, {"run", folder, "--load-snapshot", "old.snapshot", "--feed", "in.npz", "--save", "3.npz"});
  CHECK(load("3.npz", "calls").double_at(0) == 2);
}
#endif

}  // namespace
}  // namespace ingot::test
