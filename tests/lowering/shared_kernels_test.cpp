// Kernels that differ only in their arguments are emitted once.
#include <numeric>
#include <string>

#include "compiler/ir/builder.h"
#include "compiler/lowering/lower.h"
#include "compiler/target/targets.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"

using namespace ingot;
using namespace ingot::ir;

namespace {

constexpr int64_t kRows = 3;
constexpr int64_t kTime = 8;
constexpr int64_t kWidth = 20;

// One output x[:, step, :] @ weights for each step.
Program unrolled(int64_t steps) {
  Program program;
  Function& function = program.functions.emplace_back();
  function.name = "main";
  Builder b(program, function);
  Value* x = b.input("x", DType::F32, {InputSize{kRows}, InputSize{kTime}, InputSize{kWidth}});
  Value* weights = b.input("weights", DType::F32, {InputSize{kWidth}, InputSize{kWidth}});
  const Exprs k = inner_indices({kWidth});
  for (int64_t step = 0; step < steps; ++step) {
    b.output("y" + std::to_string(step), b.compute({kRows, kWidth}, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, load(x, {i[0], step, k[0]}) * load(weights, {k[0], i[1]}));
    }));
  }
  return program;
}

size_t function_count(const Program& program) {
  return lower(program, resolve_target("x86_64-linux-gnu", {"x86-64-v3"}), {}).functions.size();
}

}  // namespace

TEST_CASE("more steps of an unrolled product add no function") {
  CHECK(function_count(unrolled(kTime)) == function_count(unrolled(2)));
}

TEST_CASE("steps that share a kernel each read their own part") {
  test::Compiled compiled(unrolled(kTime), {GENERATE(Backend::Llvm, Backend::Cpp)});
  Array x(DType::F32, {kRows, kTime, kWidth});
  std::iota(x.elements<float>().begin(), x.elements<float>().end(), 0.0F);
  Array identity(DType::F32, {kWidth, kWidth});
  for (int64_t i = 0; i < kWidth; ++i) identity.elements<float>()[i * kWidth + i] = 1;
  const auto results = compiled.run(0, {x, identity});
  for (int64_t step = 0; step < kTime; ++step) {
    for (int64_t i = 0; i < kRows * kWidth; ++i)
      CHECK(results[step].double_at(i) == x.double_at((i / kWidth * kTime + step) * kWidth + i % kWidth));
  }
}
