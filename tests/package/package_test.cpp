// Ingot as users get it: installed, packaged or fetched, and used from their CMake projects.
#include "compiler/support/files.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

constexpr const char* kCompiling = "Compiling model vocabulary";

std::string source(const std::string& path) { return join_path(INGOT_SOURCE_DIR, path); }

// Firmware has tests of its own.
std::vector<std::string> hosted_samples() {
  std::vector<std::string> samples;
  for (const std::string& name : list_folder(source("samples"))) {
    const std::string folder = source("samples/" + name);
    if (!is_file(folder + "/CMakeLists.txt")) continue;
    const bool is_firmware = read_file(folder + "/CMakeLists.txt").find("add_firmware") != std::string::npos;
    if (!is_firmware) samples.push_back(folder);
  }
  REQUIRE(samples.size() >= 4);
  return samples;
}

class Project {
 protected:
  // Installs into one prefix, and moves that to another.
  std::string install() const {
    require_success({CMAKE, "--install", INGOT_BINARY_DIR, "--prefix", folder_ / "first"});
    move_file(folder_ / "first", folder_ / "an install");
    return "-DCMAKE_PREFIX_PATH=" + folder_ / "an install";
  }

  std::string copy_model() const {
    require_success({"cp", "-r", fixture("file_forms/text_with_assets/saved_model"), model_});
    return "-DMODEL=" + model_;
  }

  void configure(const std::string& project, const Command& options) const {
    require_success(concatenate({CMAKE, "-S", project, "-B", build_}, options));
  }
  std::string build(const Command& environment = {}) const {
    return require_success(
        concatenate(concatenate({"env"}, environment), {CMAKE, "--build", build_, "--parallel", "2"}));
  }
  void run_its_tests() const {
    require_success({CTEST, "--test-dir", build_, "--output-on-failure", "--no-tests=error"});
  }

  const TemporaryFolder folder_;
  const std::string build_ = folder_ / "build";
  const std::string model_ = folder_ / "my model";
};

TEST_CASE_METHOD(Project, "the samples build against an installed package, and pass") {
  const std::string sample = GENERATE(from_range(hosted_samples()));
  require_success({"cp", "-r", sample, folder_ / "sample"});
  configure(folder_ / "sample", {install(), "-GNinja"});
  build();
  run_its_tests();
}

TEST_CASE_METHOD(Project, "a model is compiled again when one of its files changes, and not otherwise") {
  configure(source("tests/package/lookup"), {install(), copy_model(), "-G", GENERATE("Ninja", "Unix Makefiles")});
  CHECK_THAT(build(), mentions(kCompiling));
  CHECK(require_success({build_ + "/lookup"}) == "2\n");
  write_file(model_ + "/notes.txt", "");
  require_success({CMAKE, build_});
  CHECK_THAT(build(), !mentions(kCompiling) && !mentions("Linking"));

  write_file(model_ + "/assets/words.txt", "blue\r\nred\r\n");
  build();
  CHECK(require_success({build_ + "/lookup"}) == "0\n");
  for (const char* file : {"saved_model.pbtxt", "variables/variables.data-00000-of-00001"}) {
    require_success({"touch", join_path(model_, file)});
    CHECK_THAT(build(), mentions(kCompiling));
  }
  CHECK_THAT(build(), !mentions(kCompiling));
}

TEST_CASE_METHOD(Project, "a cross build compiles the model for its target") {
  configure(source("tests/package/lookup"),
            {install(), copy_model(), "-GNinja", "--toolchain", source("tests/package/aarch64.cmake")});
  build();
  CHECK(require_success({"qemu-aarch64", build_ + "/lookup"}) == "2\n");
}

TEST_CASE_METHOD(Project, "three models run on four threads, clean under ThreadSanitizer") {
  configure(source("tests/package/three_models"), {install(), "-GNinja", "-DCMAKE_CXX_COMPILER=clang++-19",
                                                   "-DCMAKE_CXX_FLAGS=-fsanitize=thread -Wall -Wextra -Werror"});
  build();
  CHECK_THAT(require_success({"nm", build_ + "/ingot/layer/liblayer.a"}), mentions("__tsan_"));
  CHECK(require_success({build_ + "/three_models"}) == "120 of 120 right\n");
}

TEST_CASE_METHOD(Project, "the .deb and the tarball hold a program that works") {
  require_success({CPACK, "--config", join_path(INGOT_BINARY_DIR, "CPackConfig.cmake"), "-B", folder_.path()});
  std::vector<std::string> programs;
  for (const std::string& name : list_folder(folder_.path())) {
    if (name.ends_with(".deb")) {
      CHECK_THAT(require_success({"dpkg-deb", "--field", folder_ / name, "Depends"}), mentions("libprotobuf"));
      require_success({"dpkg-deb", "--extract", folder_ / name, folder_ / "deb"});
      programs.push_back(folder_ / "deb/usr/bin/ingot");
    } else if (name.ends_with(".tar.gz")) {
      require_success({"tar", "-xf", name, "--strip-components=1"}, folder_.path());
      programs.push_back(folder_ / "bin/ingot");
      for (const char* program : {"bin/ingot", "bin/ingot-lld"}) {
        const std::string libraries = require_success({"ldd", folder_ / program});
        for (const char* library : {"libLLVM", "libicu", "libprotobuf", "libz"}) {
          CHECK_THAT(libraries, !mentions(std::string("-linux-gnu/") + library) && mentions("/lib/ingot/libLLVM"));
        }
      }
    }
  }
  REQUIRE(programs.size() == 2);
  const std::string model = fixture("saved_forms/checkpoint/");
  for (const std::string& ingot : programs) {
    CHECK(is_file(parent_folder(ingot) + "/../share/cmake/Ingot/IngotConfig.cmake"));
    // There is no compiler on this path.
    const Command alone = {"env", "-i", "PATH=" + parent_folder(ingot), "ingot"};
    require_success(concatenate(alone, {"compile", model + "model.ckpt.meta", "--output", "y", "-o", "out", "--backend",
                                        "llvm", "--shared"}),
                    folder_.path());
    require_success(concatenate(alone, {"run", "out", "--feed", model + "0.in.npz", "--expect", model + "0.out.npz"}),
                    folder_.path());
  }
}

TEST_CASE_METHOD(Project, "FetchContent builds Ingot from a git URL, and the samples with it") {
  const std::string repository = folder_ / "repository";
  make_folders(repository);
  for (const char* part :
       {"CMakeLists.txt", "LICENSE", "README.md", "cmake", "compiler", "proto", "runtime", "templates"}) {
    require_success({"cp", "-r", source(part), repository});
  }
  const Command git = {
      "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"};
  for (const Command& step :
       {Command{"init", "-b", "main"}, Command{"add", "."}, Command{"commit", "-m", "Snapshot"}}) {
    require_success(concatenate(git, step), repository);
  }

  const std::string lookup = "-DPROJECTS=" + source("tests/package/lookup");
  std::string all = lookup;
  for (const std::string& sample : hosted_samples()) all += ";" + sample;
  const Command options = {copy_model(), "-DURL=file://" + repository,
                           "-DINGOT_HOST_CMAKE_ARGS=-C" INGOT_BINARY_DIR "/tests/package/host_settings.cmake"};
  const Command environment = {"CCACHE_BASEDIR=" + build_ + "/_deps/ingot-src",
                               "CCACHE_SLOPPINESS=pch_defines,time_macros"};

  configure(source("tests/package/fetch"), concatenate(options, {"-GNinja", all}));
  build(environment);
  run_its_tests();
  CHECK(require_success({build_ + "/lookup/lookup"}) == "2\n");
  CHECK_THAT(build(environment), !mentions("Compiling model"));

  // In a cross build, Ingot itself is still built for this machine.
  configure(source("tests/package/fetch"),
            concatenate(options, {"--fresh", "-GNinja", lookup, "--toolchain", source("tests/package/aarch64.cmake")}));
  build(environment);
  CHECK(require_success({"qemu-aarch64", build_ + "/lookup/lookup"}) == "2\n");
}

}  // namespace
}  // namespace ingot::test
