// Narrow integer kernels give the interpreter's bits.
#include <fmt/core.h>

#include <sstream>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/lowering/lower.h"
#include "compiler/target/targets.h"
#include "tests/backend/toolchains.h"
#include "tests/common/programs.h"
#include "tests/lowering/compiled.h"
#include "tests/lowering/integer_programs.h"

using namespace ingot;

namespace {

void check_against_interpreter(const ir::Program& program, test::Compiled& compiled, const Array& x) {
  const std::vector<Array> want = Interpreter(program).run(program.functions[0], {x});
  for (const int threads : {1, 3}) {
    const std::vector<Array> got = compiled.run(0, {x}, threads);
    for (size_t n = 0; n < want.size(); ++n) {
      INFO("output " << n << " of shape " << to_string(want[n].shape()));
      CHECK(got[n] == want[n]);
    }
  }
}

void check_integer_kernels(const test::Compiled::Options& options) {
  const ir::Program reference = test::integer_kernels();
  test::Compiled compiled(test::integer_kernels(), options);
  std::mt19937 random(1);
  for (int round = 0; round < 3; ++round)
    check_against_interpreter(reference, compiled, test::random_integers(DType::I8, {test::kIntegerInputSize}, random));
}

// False if this build lacks the back end.
bool write_integer_kernels(const Target& target, Backend backend, const TemporaryFolder& folder) {
  if (!test::is_configured(backend, target)) return false;
  ir::Program program = test::integer_kernels();
  optimize(program, {.target = target}, [](std::string_view) {});
  test::write_strictly(lower(program, target, {}), {.backend = backend}, folder);
  return true;
}

}  // namespace

TEST_CASE("integer kernels are exact at awkward sizes") {
  check_integer_kernels({GENERATE(Backend::Llvm, Backend::Cpp)});
}

TEST_CASE("an integer layer is exact for any number of rows") {
  test::Compiled compiled(test::integer_layer_with_free_rows(), {});
  std::mt19937 random(2);
  for (const int64_t rows : {0, 1, 2, 5, 70})
    check_against_interpreter(test::integer_layer_with_free_rows(), compiled,
                              test::random_integers(DType::I8, {rows, 37}, random));
}

TEST_CASE("integer kernels are exact on other architectures") {
  using Names = std::pair<const char*, const char*>;
  const auto [triple, cpu] =
      GENERATE(Names{"aarch64-linux-gnu", "armv8-a"}, Names{"aarch64-linux-gnu", "armv8.2-a+dotprod"},
               Names{"arm-linux-gnueabihf", "armv7-a+neon"}, Names{"wasm32-wasi", "simd128"});
  const Backend backend = GENERATE(Backend::Llvm, Backend::Cpp);
  CAPTURE(cpu, backend);
  const Target target = resolve_target(triple, {cpu});
  const TemporaryFolder folder;
  if (!write_integer_kernels(target, backend, folder)) return;
  std::mt19937 random(4);
  const Array x = test::random_integers(DType::I8, {test::kIntegerInputSize}, random);
  std::string numbers;
  for (const int64_t number : x.to_ints()) numbers += fmt::format("{},\n", number);
  write_file(folder / "input.inc", numbers);

  std::istringstream lines(test::run_c_program("print_bytes.c", target, folder));
  const ir::Program reference = test::integer_kernels();
  int output = 0;
  for (const Array& want : Interpreter(reference).run(reference.functions[0], {x})) {
    std::string expected;
    for (const uint8_t byte : want.elements<uint8_t>()) expected += fmt::format("{:02x}", byte);
    std::string line;
    std::getline(lines, line);
    INFO("output " << output++ << " of shape " << to_string(want.shape()));
    CHECK(line == expected);
  }
}

// GCC gives this loop's reversed read an address with a base of zero, and could then take that for a null pointer.
TEST_CASE("a kernel that reads one tensor backwards and another forwards is not dropped") {
  const auto program = [] {
    return ir::parse(R"(function "main"
      input %x "x" i8[6, 26]
      %w: i8[2, 26] = compute { i8(i0 * 31 + i1 * 7) }
      %bias: i32[26] = compute { i32(i0 * 100) }
      %gain: i8[26] = compute { i8(i0 * 9) }
      %y: i8[26] = compute { i8((sum[k0: 2](i32(%x[k0 * 4, 25 - i0]) * i32(%w[k0, i0])) + %bias[i0]) * i32(%gain[i0])) }
      output %y "y"
    end)");
  };
  test::Compiled compiled(program(), {Backend::Cpp});
  std::mt19937 random(1);
  check_against_interpreter(program(), compiled, test::random_integers(DType::I8, {6, 26}, random));
}

// GCC's loop vectoriser gets the masks of these loads wrong.
TEST_CASE("an unrolled choice between an int32 and a narrowed int64 is right in every place") {
  const auto program = [] {
    return ir::parse(R"(function "main"
      input %x "x" i32[?]
      %wide: i64[size(%x, 0)] = compute { i64(%x[i0]) + i0 }
      %y: i32[size(%x, 0)] = compute { select(less(i32(3), %x[i0]), i32(%wide[i0]), %x[i0]) }
      %z: i64[size(%x, 0) * 2] = concat #0 (%wide, %wide)
      output %y "y"
      output %z "z"
    end)");
  };
  test::Compiled compiled(program(),
                          {.backend = Backend::Cpp, .optimize = {.left_out = {"fuse_elementwise", "merge_siblings"}}});
  std::mt19937 random(1);
  check_against_interpreter(program(), compiled, test::random_integers(DType::I32, {67}, random));
}

#if defined(__x86_64__)
// No emulator here has these instructions.
TEST_CASE("integer kernels build for AVX-512 and VNNI, and are exact if this processor can run them") {
  const std::string cpu = GENERATE("x86-64-v3+vnni", "x86-64-v4+vnni");
  const Backend backend = GENERATE(Backend::Llvm, Backend::Cpp);
  CAPTURE(cpu, backend);
  if (resolve_target("", {"native"}).cpus[0].name == cpu) return check_integer_kernels({backend, {cpu}});
  const TemporaryFolder folder;
  if (write_integer_kernels(resolve_target("", {cpu}), backend, folder))
    CHECK_THAT(test::require_success({"objdump", "-d", folder / "libmodel.a"}), mentions("vpdpbusd"));
}

TEST_CASE("integer kernels are exact with four lanes, and over weights packed for several CPUs") {
  check_integer_kernels({Backend::Cpp, {"x86-64"}});
  check_integer_kernels({Backend::Llvm, {"x86-64-v2", "x86-64-v3"}});
}
#endif
