// The library beside what a user's build brings: optimisation flags, and the C library's names.
#include "compiler/target/targets.h"
#include "tests/backend/models.h"
#include "tests/backend/toolchains.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using namespace ir;

// Each output is one that fast maths, or a fused product, would change.
loop::Module sensitive_model(const char* triple = "") {
  Program program;
  Builder b(program, program.functions.emplace_back());
  b.set_origins({{"node", "Test"}});
  Value* x = b.input("x", DType::F32, {InputSize{}});
  Value* big = b.input("big", DType::F32, {});
  Value* offsets = b.constant(Array::from_doubles(DType::F32, {2}, {0, 4}));
  const auto output = [&](const char* name, FunctionRef<Expr(const Expr&)> formula) {
    b.output(name,
             b.compute(x->shape(), [&](const Exprs& i) { return formula(load(x, i)) + load(offsets, {i[0] % 2}); }));
  };
  output("cleaned", [](const Expr& v) { return select(equal(v, v), v, zero(DType::F32)); });
  output("rounded", [&](const Expr& v) { return v + load(big) - load(big); });
  output("divided", [](const Expr& v) { return v / 10; });
  return lower_for(std::move(program), resolve_target(triple, {}));
}

void check_results(const TemporaryFolder& folder, const Command& link) {
  require_success({"cc", "-I.", "-c", program_source("exact.c")}, folder.path());
  require_success(concatenate(link, {"exact.o", "-lm", "-o", "exact"}), folder.path());
  CHECK(require_success({folder / "exact"}) == "passed\n");
}

// The order of an archive and the objects that use it does not matter then.
Command link_whole(const char* linker, const char* archive) {
  return {linker, "-flto", "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"};
}

TEST_CASE("CXXFLAGS change no result, and -flto links", "[flags]") {
  const ScopedVariable cxx("CXX", GENERATE("g++", "clang++-19"));
  const ScopedVariable flags("CXXFLAGS", "-Ofast -ffinite-math-only -freciprocal-math -ffp-contract=fast -flto");
  const TemporaryFolder folder;
  CHECK(write_library(sensitive_model(), {}, folder.path()).code_bytes > 0);
  check_results(folder, link_whole("cc", "libmodel.a"));
}

TEST_CASE("the shipped CMake project ignores fast maths and link-time optimisation", "[flags]") {
  const TemporaryFolder folder;
  write_library(sensitive_model(), {.build = false}, folder.path());
  require_success({"cmake", "-S", folder.path(), "-B", folder / "build", "-DCMAKE_CXX_FLAGS=-ffast-math -flto",
                   std::string("-DCMAKE_CXX_COMPILER=") + GENERATE("g++", "clang++-19"),
                   "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"});
  require_success({"cmake", "--build", folder / "build"});
  check_results(folder, link_whole("cc", "build/libmodel.a"));
}

TEST_CASE("the shipped sources are exact under any flags, or say what to add", "[flags]") {
  const TemporaryFolder folder;
  write_library(sensitive_model(), {.build = false}, folder.path());
  const Command sources = {"-std=c++17", "-I.", "model.cpp", "model_weights.cpp"};
  check_results(folder, concatenate({"g++", "-Ofast", "-flto"}, sources));
  check_results(folder, concatenate({"clang++-19", "-O3", "-funsafe-math-optimizations"}, sources));
  CHECK_THAT(
      require_status(1, {"clang++-19", "-ffast-math", "-fsyntax-only", "-I", folder.path(), folder / "model.cpp"}),
      mentions("add -fno-fast-math"));
}

TEST_CASE("the portable target's sources are standard C++17 for any pointer size", "[flags]") {
  const TemporaryFolder folder;
  write_library(sensitive_model("portable"), {.build = false}, folder.path());
  const Command sources = {"-std=c++17", "-pedantic-errors", "-I.", "model.cpp", "model_weights.cpp"};
  check_results(folder, concatenate({"g++", "-O2"}, sources));
  require_success(
      concatenate({"riscv64-unknown-elf-g++", "-march=rv32i", "-mabi=ilp32", "-ffreestanding", "-c"}, sources),
      folder.path());
}

TEST_CASE("a name that would take the C library's place is refused", "[names]") {
  const auto check = [](const LibraryOptions& options) { check_options(options, resolve_target("", {})); };
  for (const char* name : {"time", "signal", "string", "String", "math", "pthread", "features"}) {
    CHECK_THROWS_WITH(check({.name = name}), mentions("would hide the C library's header") && mentions("_model"));
  }
  for (const char* name : {"timer", "sem", "thrd", "epoll", "pthread_key"}) {
    CHECK_THROWS_WITH(check({.name = name}), mentions("would replace the C library's function"));
  }
  CHECK_THROWS_WITH(check({.cpp_namespace = "log::inner"}), mentions("cannot be a C++ namespace"));
}

TEST_CASE("other names of the C library work beside it", "[names]") {
  const TemporaryFolder folder;
  const loop::Module module = sensitive_model();
  for (const char* name : {"log", "clock", "index", "expf", "search", "error"}) {
    write_library(module, {.name = name, .build = false}, folder.path());
  }
  write_file(folder / "main.cpp", R"(
    #include <search.h>
    #include <cmath>
    #include <cstring>
    #include <ctime>
    #include "clock.hpp"
    #include "error.hpp"
    #include "expf.hpp"
    #include "index.hpp"
    #include "log.hpp"
    #include "search.hpp"
    log_model::Model a;
    clock_model::Model b;
    index_model::Model c;
    expf_model::Model d;
    search::Model e;
    error::Model f;
    void use() { hcreate(log(2.0)); }
  )");
  require_success({"g++", "-std=c++17", "-pedantic-errors", "-Wall", "-Werror", "-I.", "-fsyntax-only", "main.cpp"},
                  folder.path());
}

}  // namespace
}  // namespace ingot::test
