// Users keep snapshots, so each released version of the format must stay readable. Never rewrite a stored sample.
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

TEST_CASE_METHOD(Workspace, "a snapshot of version 1 is restored, and one of a later version is refused") {
  const std::string sample = INGOT_SOURCE_DIR "/tests/driver/saved_state/";
  ingot(0, {"compile",   sample + "model.pbtxt",
            "-o",        "out",
            "--backend", GENERATE("cpp", "llvm"),
            "--input",   "words",
            "--init",    "init",
            "--output",  "counts",
            "--output",  "dense_counts",
            "--output",  "previous",
            "--output",  "calls",
            "--output",  "draw"});
  require_success({"cc", "-I", "out", sample + "main.c", "out/libmodel.a", "-lm", "-o", "main"}, path());
  const auto restore = [&](const std::string& snapshot) {
    return require_success({path("main"), "restore", snapshot});
  };

  const std::string went_on = require_success({path("main"), "save", path("new.snapshot")});
  CHECK(went_on.starts_with("1 1 1 1 1 1 1 1 1 1 0 0; a word of several blocks; 2; "));
  CHECK(restore(sample + "version1.snapshot") == went_on);

  std::string later = read_file(sample + "version1.snapshot");
  later[4] = 2;
  write_file(path("later.snapshot"), later);
  CHECK(restore(path("later.snapshot")) ==
        "invalid snapshot: the snapshot has version 2, and this library reads version 1\n");
}

}  // namespace
}  // namespace ingot::test
