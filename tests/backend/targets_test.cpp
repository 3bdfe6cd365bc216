// Every op of the loop IR on every target and back end, and the choice among CPUs.
#include "compiler/target/targets.h"

#include <cstdlib>

#include "compiler/loop_ir/loop_expr.h"
#include "compiler/support/error.h"
#include "runtime/processor.h"
#include "tests/backend/operations.h"
#include "tests/backend/toolchains.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

void check_words(const std::string& printed, const std::vector<ExpectedWord>& expected) {
  std::string wrong;
  const char* next = printed.c_str();
  for (const ExpectedWord& word : expected) {
    char* end = nullptr;
    const auto bits = static_cast<uint32_t>(std::strtoull(next, &end, 10));
    if (end == next) FAIL("the output ends before " << word.what << ": " << next);
    next = end;
    if (word.is_nan ? (bits & 0x7fffffff) > 0x7f800000 : bits == word.bits) continue;
    wrong += word.what + ": " + std::to_string(bits) + " for " + std::to_string(word.bits) + "\n";
  }
  CHECK(wrong == "");
  CHECK(std::string(next) == "\n");
}

void check_operations(const Target& target, Backend backend, const Command& flags = {}) {
  if (!is_configured(backend, target)) return;
  const Operations operations = make_operations(target);
  const TemporaryFolder folder;
  write_strictly(operations.module, {.backend = backend}, folder);
  check_words(run_c_program("print_words.c", target, folder, flags), operations.expected[0]);
}

TEST_CASE("every op gives what C++ gives, on every target", "[operations]") {
  using Names = std::pair<const char*, const char*>;
  const auto [triple, cpu] =
      GENERATE(Names{"aarch64-linux-gnu", ""}, Names{"arm-linux-gnueabihf", "armv7-a"},
               Names{"arm-linux-gnueabihf", "armv7-a+neon"}, Names{"riscv64-linux-gnu", ""}, Names{"wasm32-wasi", ""});
  const Backend backend = GENERATE(Backend::Cpp, Backend::Llvm);
  CAPTURE(triple, cpu, backend);
  check_operations(resolve_target(triple, {cpu}), backend);
}

#ifdef __x86_64__

TEST_CASE("a library for several CPUs runs the best code that the processor can", "[operations][x86]") {
  const auto [backend, compiler] =
      GENERATE(std::pair(Backend::Llvm, ""), std::pair(Backend::Cpp, "g++"), std::pair(Backend::Cpp, "clang++-19"));
  CAPTURE(backend, compiler);
  const ScopedVariable cxx("CXX", compiler);
  const Target target = resolve_target("", {"x86-64-v4", "x86-64", "x86-64-v3", "x86-64-v2"});
  const Operations operations = make_operations(target);
  const TemporaryFolder folder;
  write_strictly(operations.module, {.backend = backend}, folder);

  const int native = resolve_target("", {"native"}).cpus[0].x86_level;
  check_words(run_c_program("print_words.c", target, folder), operations.expected[native - 1]);
  // Not Haswell: QEMU 7 flushes float16 denormals there, which no real one does.
  for (const auto& [processor, index] : {std::pair("Opteron_G1", 0), {"Nehalem", 1}, {"SandyBridge", 1}}) {
    CAPTURE(processor);
    // QEMU warns of the features that it lacks.
    const std::string printed = require_success({"qemu-x86_64", "-cpu", processor, folder / "program"});
    const size_t warning = printed.rfind("warning");
    check_words(warning == std::string::npos ? printed : printed.substr(printed.find('\n', warning) + 1),
                operations.expected[index]);
  }

  const std::string code = require_success({"objdump", "-d", folder / "libmodel.a"});
  const auto has_line_with = [&](const char* instruction, const char* operand) {
    for (size_t at = code.find(instruction); at != std::string::npos; at = code.find(instruction, at + 1)) {
      if (code.substr(at, code.find('\n', at) - at).find(operand) != std::string::npos) return true;
    }
    return false;
  };
  for (const char* instruction : {"vfm", "vminps", "vmaxps", "vpmovsxbd", "vcvtph2ps", "vsqrtps"}) {
    CAPTURE(instruction);
    CHECK(has_line_with(instruction, "%ymm"));
    CHECK(has_line_with(instruction, "%zmm"));
  }
  CHECK(has_line_with("maskmov", "%ymm"));
  CHECK(has_line_with("vmov", "{%k"));
}

TEST_CASE("every op gives what C++ gives on Windows, under Wine, in a stack frame of many pages",
          "[operations][wine]") {
  const Target target = resolve_target("x86_64-pc-windows-msvc", {});
  Operations operations = make_operations(target);
  // The frame is filled, and read where no compiler can tell, so that it stays.
  using loop::StatementKind;
  const loop::Expr frame = loop::variable("frame", loop::pointer_to(loop::Scalar::I64)),
                   i = loop::variable("i", loop::kI64);
  const loop::Expr address = loop::bitcast(loop::kU64, loop::variable("context", loop::kVoidPointer));
  const loop::Expr at = loop::convert(loop::Scalar::I64, address) & loop::i64(0x7fff);
  loop::Block& body = operations.module.functions.back().body;
  body.insert(body.begin(), {{StatementKind::Local, frame->name, {}, {}, {}, frame->type, 0x8000},
                             {StatementKind::For,
                              "i",
                              {loop::i64(0), loop::i64(0x8000)},
                              {{StatementKind::Store, "", {frame, i, i * i}}},
                              {},
                              loop::kI64,
                              1},
                             {StatementKind::If,
                              "",
                              {loop::not_equal(loop::load(frame, at), at * at)},
                              {{StatementKind::Return, "", {loop::constant(loop::kI32, 3)}}}}});

  const TemporaryFolder wine;
  const Command in_wine = {"env", "WINEPREFIX=" + wine.path(), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml="};
  for (const Backend backend : {Backend::Cpp, Backend::Llvm}) {
    CAPTURE(backend);
    if (!is_configured(backend, target)) continue;
    const TemporaryFolder folder;
    write_strictly(operations.module, {.backend = backend}, folder);
    // Wine would forgive a frame that skips the guard page, and Windows would not.
    CHECK_THAT(require_success({"nm", "--undefined-only", folder / "libmodel.a"}), mentions("__chkstk"));
    for (const std::string library : {"msvcrt", "ntdll", "ucrtbase"}) {
      require_success({"llvm-dlltool-19", "-m", "i386:x86-64", "-d", program_source("windows/" + library + ".def"),
                       "-l", folder / (library + ".lib")});
    }
    require_success(
        concatenate(c_compiler(target), {"-I.", "-I", program_source("windows"), "-c", program_source("print_words.c"),
                                         program_source("windows/start.c")}),
        folder.path());
    require_success({"lld-link-19", "-entry:start", "-subsystem:console", "-nodefaultlib", "-out:program.exe",
                     "start.o", "print_words.o", "libmodel.a", "msvcrt.lib", "ntdll.lib", "ucrtbase.lib"},
                    folder.path());
    // Wine's own messages and servers stay away from the pipe.
    require_success(concatenate(in_wine, {"sh", "-c", "wine program.exe >printed 2>log"}), folder.path());
    std::string printed = read_file(folder / "printed");
    std::erase(printed, '\r');
    check_words(printed, operations.expected[0]);
  }
  run_process(concatenate(in_wine, {"wineserver", "--kill"}));
}

TEST_CASE("a processor that is too old gets a status", "[x86]") {
  const Backend backend = GENERATE(Backend::Cpp, Backend::Llvm);
  const Target target = resolve_target("", {"x86-64-v3"});
  const TemporaryFolder folder;
  write_strictly(make_operations(target).module, {.backend = backend}, folder);
  run_c_program("print_words.c", target, folder);
  CHECK_THAT(require_success({"qemu-x86_64", "-cpu", "Nehalem", folder / "program"}), mentions("processor is older"));
}

#endif

TEST_CASE("code for an extension runs only where the processor has both it and the level") {
  const Target target = resolve_target("x86_64-linux-gnu", {"x86-64-v4+vnni", "x86-64-v4", "x86-64-v3+vnni", "x86-64"});
  const auto chosen = [&](int32_t abilities) {
    std::string name;
    for (const Cpu& cpu : target.cpus) name = rt::core::can_run(abilities, processor_needs(cpu)) ? cpu.name : name;
    return name;
  };
  CHECK(chosen(3) == "x86-64");
  CHECK(chosen(3 | rt::core::kHasAvxVnni) == "x86-64-v3+vnni");
  CHECK(chosen(4) == "x86-64-v4");
  CHECK(chosen(4 | rt::core::kHasAvx512Vnni) == "x86-64-v4+vnni");
}

TEST_CASE("triples are understood in their usual spellings") {
  CHECK(resolve_target("x86_64-unknown-linux-gnu", {}).cpus[0].name == "x86-64-v3");
  CHECK(resolve_target("armv7-unknown-linux-gnueabihf", {}).triple == "arm-linux-gnueabihf");
  CHECK(resolve_target("aarch64-apple-darwin", {}).triple == "arm64-apple-macos11");
  CHECK(resolve_target("arm-none-eabi", {"cortex-m7"}).is_bare_metal());
  CHECK(resolve_target("wasm32-unknown-unknown", {}).pointer_bytes == 4);
  CHECK(resolve_target("arm64-apple-darwin23.1.0", {}).triple == "arm64-apple-macos11");
  CHECK(resolve_target("aarch64-linux-android24", {}).triple == "aarch64-linux-android");
  CHECK(resolve_target("aarch64-apple-ios-sim", {}).triple == "arm64-apple-ios14-simulator");
  CHECK(resolve_target("x86_64-redhat-linux", {}).triple == "x86_64-linux-gnu");
  // Each has another byte order or ABI than the nearest known target.
  for (const char* triple : {"arm-linux-gnueabi",
                             "thumbv7m-none-eabihf",
                             "riscv32be-none-elf",
                             "riscv64-unknown-elf",

                             "x86_64-linux-gnux32",
                             "mips",
                             "armv7eb-linux-gnueabihf",
                             "armeb-linux-gnueabihf",
                             "thumbv7eb-none-eabihf",
                             "thumbebv7em-none-eabihf",
                             "aarch64_be-linux-gnu",
                             "aarch64-linux-gnu_ilp32",
                             "armv7m-linux-gnueabihf",
                             "armv7r-linux-gnueabihf",
                             "armv6-linux-gnueabihf",
                             "armv7-linux-androideabihf",
                             "armv7a-none-eabihf",
                             "x86_64-apple-ios",
                             "arm64e-apple-macos",
                             "x86_64-pc-windows-gnu",
                             "x86_64-unknown-freebsd14",
                             "wasm64-wasi",
                             "wasm32-unknown-linux-gnu",
                             "x86_64",
                             "x86_64-"}) {
    CAPTURE(triple);
    CHECK_THROWS_WITH(resolve_target(triple, {}), mentions("--target takes x86_64-linux-gnu"));
  }
  CHECK_THROWS_WITH(resolve_target("aarch64-linux-gnu", {"cortex-m4"}), mentions("--cpu takes armv8-a"));
  CHECK_THROWS_WITH(resolve_target("arm-none-eabi", {"cortex-m4", "cortex-m7"}), mentions("one CPU"));
  CHECK_THROWS_WITH(resolve_target("", {"cortex-m55"}), mentions("pass --target thumbv8.1m.main-none-eabihf"));
  CHECK(resolve_target("arm-none-eabi", {"cortex-m3"}).triple == "thumbv7m-none-eabi");
  CHECK(resolve_target("arm-none-eabi", {"cortex-m33"}).triple == "thumbv8m.main-none-eabihf");
  CHECK(resolve_target("thumbv7em-none-eabi", {"cortex-m33"}).triple == "thumbv8m.main-none-eabi");
  CHECK_THROWS_WITH(resolve_target("thumbv7em-none-eabihf", {"cortex-m3"}),
                    mentions("pass --target thumbv7m-none-eabi"));
  CHECK_THROWS_AS(resolve_target("wasm32", {"native"}), UserError);
}

}  // namespace
}  // namespace ingot::test
