#include "compiler/api/core_limits.h"

#include <algorithm>
#include <numeric>

#include "compiler/api/manifest.h"
#include "compiler/api/runner.h"
#include "compiler/backend/backend.h"
#include "compiler/ir/builder.h"
#include "compiler/lowering/lower.h"
#include "compiler/support/npz.h"
#include "compiler/target/targets.h"

namespace ingot {

using namespace ir;

namespace {

constexpr int64_t kLevelBytes[] = {128 << 10, 1 << 20, 4 << 20, 128 << 20};
// The product's operands fit the L2 cache, and every CPU's tiles divide its sides.
constexpr int64_t kDepth = 504;
constexpr int64_t kSide = 96;
constexpr int64_t kRepeats = 8;
constexpr double kSeconds = 0.15;

// Its values follow from the input, so that it is made in each call and is then in the nearest cache that it fits.
Value* fresh_tensor(Builder& b, Value* seed, const Shape& shape) {
  b.set_origins({});
  return b.compute(shape, [&](const Exprs& i) { return load(seed) + cast(DType::F32, i.back()); });
}

Ints counting(int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Program probes() {
  Program program;
  Function& function = program.functions.emplace_back();
  function.name = "main";
  Builder b(program, function);
  Value* seed = b.input("seed", DType::F32, {});
  Value* left = fresh_tensor(b, seed, {kSide, kDepth});
  Value* right = b.constant(Array::from_ints(DType::F32, {kDepth, kSide}, counting(kDepth * kSide)));
  b.set_origins({{"peak", "MatMul"}});
  const Exprs k = inner_indices({kDepth});
  // The fastest counts, since the first ones warm the core and its cache.
  for (int64_t n = 0; n < kRepeats; ++n) {
    b.output("product" + std::to_string(n), b.compute({kSide, kSide}, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, load(left, {i[0], k[0]}) * load(right, {k[0], i[1]})) + (n + 1);
    }));
  }
  for (const int64_t bytes : kLevelBytes) {
    Value* data = fresh_tensor(b, seed, {bytes / byte_size(DType::F32)});
    const Exprs row = inner_indices(data->shape());
    b.set_origins({{std::to_string(bytes), "Sum"}});
    b.output(std::to_string(bytes), b.scalar(reduce(Reducer::Sum, row, load(data, row))));
  }
  return program;
}

}  // namespace

double CoreLimits::bandwidth(int64_t bytes) const {
  // The nearest level that is no larger, so that a limit errs on the fast side.
  const auto above = std::ranges::upper_bound(levels, bytes, {}, &Level::bytes);
  return (above == levels.begin() ? above : above - 1)->gigabytes_per_second;
}

CoreLimits measure_core_limits(const std::vector<std::string>& cpus) {
  const TemporaryFolder temporary;
  const std::string& folder = temporary.path();
  const LibraryOptions options{.backend = Backend::Llvm};
  const loop::Module module = lower(probes(), resolve_target("", cpus), {.profile = true});
  const Library library = write_library(module, options, folder);
  write_file(join_path(folder, kManifestName), to_json(make_manifest(options.name, module, library.files)));
  write_npz(temporary / "feed.npz", {{"seed", Array(DType::F32, {})}});

  const RunnerOptions runner_options{.folder = folder};
  Runner runner(runner_options);
  runner.add_call(temporary / "feed.npz", "");
  CoreLimits limits;
  for (const Timing::Kernel& kernel : runner.bench(kSeconds).kernels) {
    if (kernel.nodes.empty() || kernel.nodes[0].empty()) continue;
    const auto nanoseconds = static_cast<double>(std::max<int64_t>(kernel.nanoseconds, 1));
    if (kernel.nodes[0] == "peak") {
      limits.gflops = std::max(limits.gflops, static_cast<double>(kernel.flops) / nanoseconds);
    } else {
      limits.levels.push_back({std::stoll(kernel.nodes[0]), static_cast<double>(kernel.tensor_bytes) / nanoseconds});
    }
  }
  return limits;
}

}  // namespace ingot
