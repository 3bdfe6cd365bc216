// The generated library as its users meet it: the API in C and C++, names, and the folder.
#include <algorithm>

#include "compiler/backend/common/names.h"
#include "compiler/passes/feed_back.h"
#include "compiler/target/targets.h"
#include "tests/backend/models.h"
#include "tests/backend/toolchains.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using namespace ir;

const Target& host() {
  static const Target target = resolve_target("", {});
  return target;
}

// Outputs are the inputs plus one.
Program increments(const std::vector<std::string>& names, const InputSize& size = {2}) {
  Program program;
  Builder b(program, program.functions.emplace_back());
  for (const std::string& name : names) {
    b.set_origins({{name, name}});
    Value* input = b.input(name, DType::F32, {size});
    b.check(less(load(b.resize(input, 1), {0}), 100), "too large");
    b.output("next " + name, b.compute(input->shape(), [&](const Exprs& i) { return load(input, i) + 1; }));
  }
  return program;
}

// Compiles `body` as the main function of a C++ program with an instance `m`, and runs it.
void run_cpp(const TemporaryFolder& folder, const std::string& body, const Command& libraries = {"libmodel.a"}) {
  write_file(folder / "main.cpp", "#include <cerrno>\n#include \"" + program_source("check.h") +
                                      "\"\n#include \"model.hpp\"\nint main() { model::Model m; " + body + " }\n");
  require_success(
      concatenate({"c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "main.cpp", "-o", "main"}, libraries),
      folder.path());
  require_success({folder / "main"});
}

TEST_CASE("the C API keeps its promises", "[api]") {
  const Backend backend = GENERATE(Backend::Cpp, Backend::Llvm);
  const auto [triple, is_bounded] =
      GENERATE(std::pair("", false), std::pair("", true), std::pair("arm-linux-gnueabihf", true),
               std::pair("riscv64-linux-gnu", false), std::pair("wasm32-wasi", true));
  CAPTURE(backend, triple, is_bounded);
  const Target target = resolve_target(triple, {});
  if (!is_configured(backend, target)) return;
  LibraryOptions options{.backend = backend};
  if (is_bounded) options.max_dynamic_bytes = 4096;
  Command flags = {is_bounded ? "-DBOUNDED" : "-UBOUNDED"};
  const bool is_sanitized = is_host(target) && backend == Backend::Cpp;
  const std::string sanitizers = is_sanitized ? "-fsanitize=address,undefined -fno-sanitize-recover=all" : "";
  const ScopedVariable cxxflags("CXXFLAGS", sanitizers + (is_sanitized ? " -O0" : ""));

  const TemporaryFolder folder;
  const loop::Module module = lower_for(api_model(is_bounded ? std::optional(100) : std::nullopt), target);
  CHECK(write_strictly(module, options, folder).memory.is_bounded == is_bounded);
  CHECK(run_c_program("api.c", target, folder, concatenate(flags, split_command(sanitizers))) == "passed\n");
}

TEST_CASE("a million calls do not grow memory", "[api]") {
  const TemporaryFolder folder;
  write_strictly(lower_for(api_model({}), host()), {.backend = GENERATE(Backend::Cpp, Backend::Llvm)}, folder);
  CHECK(run_c_program("api.c", host(), folder, {"-O1", "-DCALLS=1000000"}) == "passed\n");
}

TEST_CASE("the C++ wrapper works without exceptions", "[api]") {
  const TemporaryFolder folder;
  write_strictly(lower_for(api_model({}), host()), {.backend = Backend::Llvm, .cpp_namespace = "acme::demo"}, folder);
  for (const char* compiler : {"g++", "clang++-19"}) {
    require_success({compiler, "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fno-exceptions", "-I.",
                     program_source("wrapper.cpp"), "libmodel.a", "-o", "wrapper"},
                    folder.path());
    CHECK(require_success({folder / "wrapper"}) == "passed\n");
  }
}

TEST_CASE("threads give the same bits, and do not race", "[api]") {
  const Backend backend = GENERATE(Backend::Cpp, Backend::Llvm);
  const TemporaryFolder folder;
  const ScopedVariable cxxflags("CXXFLAGS", "-fsanitize=thread");
  write_strictly(lower_for(product_model(), host()), {.backend = backend}, folder);
  CHECK(run_c_program("threads.c", host(), folder, {"-pthread", "-fsanitize=thread"}) == "passed\n");
}

TEST_CASE("any name stays text, and gets a field by the documented rule", "[names]") {
  const std::vector<std::string> names = {
      "a/b:0",           "a_b",    "a.b", "x:1", "class", "errno", "9", "", "\xc3\xa9", "INT32_MAX", "*/ #error \"\n\\",
      "?\?/ @name@ {0}", "renamed"};
  const loop::Module module = lower_for(increments(names, {std::nullopt, "*/ n"}), host());
  const LibraryOptions options{.backend = GENERATE(Backend::Cpp, Backend::Llvm), .aliases = {{"renamed", "x_1"}}};
  CHECK(name_entries(module, options)[0].inputs == std::vector<std::string>{"a_b", "a_b_2", "a_b_3", "x_1_2", "class_",
                                                                            "errno_", "t9", "t", "t_2", "INT32_MAX_",
                                                                            "error", "name_0", "x_1"});
  const TemporaryFolder folder;
  write_strictly(module, options, folder);
  require_success(
      {"cc", "-std=c99", "-pedantic-errors", "-Wall", "-Werror", "-fsyntax-only", "-x", "c", folder / "model.h"});
  run_cpp(folder, R"(CHECK(std::string_view(m.descriptor().entries[0].inputs[10].name) == "*/ #error \"\n\\");)");
}

TEST_CASE("signatures whose keys differ only in case get macros of their own", "[names]") {
  loop::Module module;
  module.entries = {{.name = "serve"}, {.name = "Serve"}};
  CHECK(name_entries(module, {})[1].prefix == "model_Serve_2");
}

TEST_CASE("names and options that cannot work are refused", "[names]") {
  const loop::Module module = lower_for(increments({"a", "b"}), host());
  const auto write = [&](const LibraryOptions& options) { write_library(module, options, TemporaryFolder().path()); };
  for (const char* name : {"", "a-b", "../a", "1a", "ingot", "stdint"})
    CHECK_THROWS_WITH(write({.name = name}), mentions("--name"));
  for (const char* name : {"a::", "::a", "a:b", "a::new"})
    CHECK_THROWS_WITH(write({.cpp_namespace = name}), mentions("namespace"));
  CHECK_THROWS_WITH(write({.aliases = {{"c", "x"}}}), mentions("no input or output 'c'"));
  CHECK_THROWS_WITH(write({.aliases = {{"a", "x"}, {"b", "x"}}}), mentions("two fields"));
  CHECK_THROWS_WITH(write({.aliases = {{"a", "int"}}}), mentions("cannot name a field"));
  CHECK_THROWS_WITH(write({.max_dynamic_bytes = -1}), mentions("--max-dynamic-bytes"));
  const ScopedVariable cxx("CXX", "no-such-compiler");
  CHECK_THROWS_WITH(write({}), mentions("cannot find the compiler 'no-such-compiler'"));
}

TEST_CASE("--state feeds an output back inside the instance", "[state]") {
  Program program = increments({"h", "x"});
  feed_back(program, {{"next h", "h", Array::from_doubles(DType::F32, {2}, {5, 7})}});
  const TemporaryFolder folder;
  write_strictly(lower_for(std::move(program), host()), {.backend = Backend::Llvm}, folder);
  run_cpp(folder, R"(
    const float x[] = {0, 0};
    model::Outputs out;
    for (int i = 1; i < 4; ++i) CHECK(m.run({{x, {2}}}, out) && out.next_h(0) == 5 + i && out.next_h(1) == 7 + i);
    m.reset();
    CHECK(m.run({{x, {2}}}, out) && out.next_h(0) == 6);)");

  const auto apply = [](Program other, const Feedback& pair) { feed_back(other, {pair}); };
  CHECK_THROWS_WITH(apply(increments({"h"}), {"next h", "g"}), mentions("no input 'g'"));
  CHECK_THROWS_WITH(apply(increments({"h"}), {"g", "h"}), mentions("no output 'g'"));
  CHECK_THROWS_WITH(apply(increments({"h"}, {}), {"next h", "h"}), mentions("free size"));
  CHECK_THROWS_WITH(apply(increments({"h"}), {"next h", "h", Array(DType::F32, {3})}),
                    mentions("initial value is f32[3]"));
}

TEST_CASE("the same module gives the same bytes, and only the listed files", "[folder]") {
  const LibraryOptions options{.backend = GENERATE(Backend::Cpp, Backend::Llvm), .shared = true};
  const loop::Module module = lower_for(increments({"x"}), host());
  const TemporaryFolder first, second;
  std::vector<std::string> files = write_library(module, options, first.path()).files;
  write_library(module, options, second.path());
  std::sort(files.begin(), files.end());
  CHECK(files == list_files_under(first.path()));
  for (const std::string& file : files) {
    CAPTURE(file);
    CHECK((read_file(first / file) == read_file(second / file)));
  }
  CHECK(require_success({"nm", "-D", "--defined-only", "-j", first / "libmodel.so"}) ==
        "model_create\nmodel_default_options\n"
        "model_descriptor\nmodel_destroy\nmodel_dynamic_bytes\nmodel_message\nmodel_read_variable\nmodel_"
        "reserve\nmodel_reset\n"
        "model_restore\nmodel_run\nmodel_save\nmodel_snapshot_bytes\nmodel_timers\nmodel_write_variable\n");
}

TEST_CASE("the C++ folder builds with CMake alone", "[folder]") {
  const TemporaryFolder folder;
  const Library library = write_library(lower_for(product_model(), host()),
                                        {.build = false, .weights_as_array = GENERATE(false, true)}, folder.path());
  CHECK(!library.code_bytes);
  require_success({"cmake", "-S", folder.path(), "-B", folder / "a build"});
  require_success({"cmake", "--build", folder / "a build"});
  run_cpp(folder, R"(
    float x[256] = {};
    x[255] = 3;
    model::Outputs out;
    CHECK(m.run({{x, {1, 256}}}, out) && out.y(0, 255) == 65535 % 101);)",
          {"a build/libmodel.a"});
}

TEST_CASE("archives for Android, iOS, macOS and Windows link with lld", "[folder]") {
  const Backend backend = GENERATE(Backend::Cpp, Backend::Llvm);
  const std::string triple =
      GENERATE("arm64-apple-macos", "x86_64-apple-macos", "x86_64-pc-windows-msvc", "arm64-apple-ios",
               "arm64-apple-ios-simulator", "aarch64-linux-android", "x86_64-linux-android");
  CAPTURE(backend, triple);
  const Target target = resolve_target(triple, {});
  if (!is_configured(backend, target)) return;
  const TemporaryFolder folder;
  const ScopedVariable cxxflags("CXXFLAGS", "-fno-stack-protector");
  CHECK(write_strictly(lower_for(product_model(), target), {.backend = backend}, folder).code_bytes > 1000);
  require_success(concatenate(c_compiler(target), {"-ffreestanding", "-fno-stack-protector", "-I.", "-c",
                                                   program_source("no_system.c"), "-o", "main.o"}),
                  folder.path());
  if (target.system == System::Windows) {
    require_success({"lld-link-19", "-entry:main", "-subsystem:console", "-out:program", "main.o", "libmodel.a"},
                    folder.path());
  } else if (target.system == System::Linux) {
    require_success({"ld.lld-19", "-shared", "--no-undefined", "-o", "program", "main.o", "libmodel.a"}, folder.path());
  } else {
    // The linker refuses an object that is marked for another of Apple's systems.
    require_success({"ld64.lld-19", "-arch", triple.substr(0, triple.find('-')), "-platform_version",
                     triple.substr(triple.find("-apple-") + 7), "14", "14", "-fixup_chains", "-o", "program", "main.o",
                     "libmodel.a"},
                    folder.path());
  }
  // The program holds the weights.
  CHECK(InputFile(folder / "program").size() > 4 * 256 * 256);
}

}  // namespace
}  // namespace ingot::test
