// Which weights a product fetches, and when.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "compiler/ir/builder.h"
#include "compiler/ir/text.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/lowering/lower.h"
#include "compiler/target/targets.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"
#include "tests/lowering/lowered_text.h"

using namespace ingot;
using namespace ingot::ir;

namespace {

constexpr int64_t kDepth = 256;
constexpr int64_t kColumns = 512;

// max(x, least) @ weights, where weights[k, j] is k + j but for the first.
Program product(int64_t rows, double least, float first_weight = 0) {
  Array matrix(DType::F32, {kDepth, kColumns});
  for (int64_t i = 0; i < matrix.size(); ++i) {
    const int64_t sum = i / kColumns + i % kColumns;
    matrix.elements<float>()[i] = i == 0 ? first_weight : static_cast<float>(sum);
  }
  Program program;
  Function& function = program.functions.emplace_back();
  function.name = "main";
  Builder b(program, function);
  Value* x = b.input("x", DType::F32, {InputSize{rows}, InputSize{kDepth}});
  Value* h = b.compute(x->shape(), [&](const Exprs& i) { return maximum(load(x, i), least); });
  Value* weights = b.constant(matrix);
  const Exprs k = inner_indices({kDepth});
  b.output("y", b.compute({rows, kColumns}, [&](const Exprs& i) {
    return reduce(Reducer::Sum, k, load(h, {i[0], k[0]}) * load(weights, {k[0], i[1]}));
  }));
  return program;
}

// The most prefetches that the body of an innermost loop has.
int64_t prefetches(const Program& program, const std::vector<std::string>& cpus) {
  std::istringstream lines(loop::print(lower(program, resolve_target("x86_64-linux-gnu", cpus), {})));
  int64_t run = 0;
  int64_t longest = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("prefetch<2>") != std::string::npos) ++run;
    if (line.ends_with('}')) longest = std::max(longest, run);
    if (line.ends_with('}') || line.ends_with('{')) run = 0;
  }
  return longest;
}

bool skips_zeros(const Program& program) { return test::plans_of(program).find("skip zeros") != std::string::npos; }

}  // namespace

TEST_CASE("only one rectified row over finite weights skips its zeros") {
  CHECK(skips_zeros(product(1, 0)));
  CHECK_FALSE(skips_zeros(product(2, 0)));
  CHECK_FALSE(skips_zeros(product(1, -1)));
  CHECK_FALSE(skips_zeros(product(1, 0, INFINITY)));
}

TEST_CASE("tiles skip the zeros of rectified pixels, but not those of a plain batch") {
  const auto skips = [](const std::string& sizes, const std::string& row, const std::string& activation) {
    const std::string text =
        fmt::format(R"(function "main"
      input %x "x" f32[{0}, 64]
      constant %w f32[64, 128] {{...}}
      %h: f32[{0}, 64] = compute {{ {2} }}
      %y: f32[{0}, 128] = compute {{ sum[k0: 64](%h[{1}, k0] * %w[k0, {3}]) }}
      output %y "y"
    end)",
                    sizes, row, fmt::format("max(%x[{}, {}], f32({}))", row, row == "i0" ? "i1" : "i2", activation),
                    row == "i0" ? "i1" : "i2");
    return test::plans_of(parse(text)).find("skip zero steps") != std::string::npos;
  };
  CHECK(skips("7, 7", "i0, i1", "0.0"));
  CHECK_FALSE(skips("7, 7", "i0, i1", "-1.0"));
  CHECK_FALSE(skips("49", "i0", "0.0"));
}

TEST_CASE("skipping zeros keeps the results of a row of zeros, a full row, and a NaN") {
  test::Compiled compiled(product(1, 0), {GENERATE(Backend::Llvm, Backend::Cpp)});
  const auto last_result = [&](float rest, float last) {
    Array x(DType::F32, {1, kDepth});
    std::ranges::fill(x.elements<float>(), rest);
    x.elements<float>().back() = last;
    return compiled.run(0, {x})[0].double_at(kColumns - 1);
  };
  CHECK(last_result(-1, -1) == 0);
  CHECK(last_result(-1, 2) == 2 * (255 + 511));
  CHECK(last_result(1, 1) == 255 * 128 + 256 * 511);
  CHECK(std::isnan(last_result(-1, NAN)));
}

TEST_CASE("zero times an infinite weight is NaN") {
  test::Compiled compiled(product(1, 0, INFINITY), {});
  CHECK(std::isnan(compiled.run(0, {Array(DType::F32, {1, kDepth})})[0].double_at(0)));
}

// Four tiles share the next panel, and a loop takes four steps: so it prefetches as many lines as one step reads.
TEST_CASE("the tiles of a block prefetch every line of the next panel") {
  CHECK(prefetches(product(24, -1), {"x86-64-v3"}) == 1);
  CHECK(prefetches(product(24, -1), {"x86-64-v4"}) == 4);
  CHECK(prefetches(product(24, -1), {"x86-64-v3", "x86-64-v4"}) == 4);
}
