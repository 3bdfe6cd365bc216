// Weights take what the file's take, however many kernels read them.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "compiler/ir/walk.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/optimize.h"
#include "tests/common/catch.h"

using namespace ingot;
using namespace ingot::ir;

namespace {

constexpr int64_t kRows = 480;
constexpr int64_t kColumns = 96;
constexpr int64_t kMatrixBytes = kRows * kColumns * 4;

// Each function gets an array of its own, with the same numbers.
int64_t weight_bytes(const std::vector<std::string>& bodies) {
  std::string text;
  for (size_t n = 0; n < bodies.size(); ++n) {
    text += fmt::format("function \"f{}\"\n constant %w f32[{}, {}] {{...}}\n {}\n output %y \"y\"\nend\n", n, kRows,
                        kColumns, bodies[n]);
  }
  Program program = parse(text);
  for (const Function& function : program.functions) {
    for_each_op(function.body, [](const Op& op) {
      for_each_use(op, [](Value* used, bool) {
        if (!used->constant) return;
        for (int64_t i = 0; i < used->constant->size(); ++i)
          used->constant->elements<float>()[i] = static_cast<float>(i);
      });
    });
  }
  optimize(program, {}, [](std::string_view) {});
  return lower(program, OptimizeOptions().target, {}).weights.bytes;
}

std::string product(const std::string& rows) {
  return fmt::format(R"(input %x "x" f32[{}, 480]
    %y: f32[size(%x, 0), 96] = compute {{ sum[k0: 480](%x[i0, k0] * %w[k0, i1]) }})",
                     rows);
}

}  // namespace

TEST_CASE("products with different tiles share one packed copy") {
  const int64_t bytes = weight_bytes({product("1"), product("?"), product("4")});
  CHECK(bytes >= kMatrixBytes);
  CHECK(bytes < kMatrixBytes * 101 / 100);
}

TEST_CASE("a tied table is stored once") {
  const int64_t bytes = weight_bytes({R"(input %ids "ids" i64[?]
    %norm: f32[size(%ids, 0)] = compute { sqrt(sum[k0: 96](%w[%ids[i0], k0] * %w[%ids[i0], k0])) }
    %rows: f32[size(%ids, 0), 96] = compute { div(%w[%ids[i0], i1], %norm[i0]) }
    %y: f32[size(%ids, 0), 480] = compute { sum[k0: 96](%rows[i0, k0] * %w[i1, k0]) })"});
  CHECK(bytes >= kMatrixBytes);
  CHECK(bytes < kMatrixBytes * 101 / 100);
}
