// Any plan must give the same results. This compiles cases for cores that do not exist, with some passes left out, and
// runs them under the sanitizers. docs/testing.md says how to run more.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "compiler/api/compile.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "compiler/target/targets.h"
#include "tests/cases/compile.h"
#include "tests/cases/interpret.h"
#include "tests/common/catch.h"

namespace ingot::test {
namespace {

std::string setting(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value ? value : fallback;
}

std::set<std::string> optional_passes() {
  std::set<std::string> names;
  for (const bool favours_memory : {false, true}) {
    ir::Program empty;
    optimize(empty, {.favours_memory = favours_memory}, [&](std::string_view name) { names.emplace(name); });
  }
  names.erase("lists_to_buffers");
  return names;
}

// This machine's own, and the x86-64 levels below it.
std::vector<std::string> runnable_cpus() {
  const int level = resolve_target("", {"native"}).cpus[0].x86_level;
  std::vector<std::string> names = {"native", "native"};
  if (level > 1) names.emplace_back("x86-64");
  if (level > 3) names.emplace_back("x86-64-v3");
  return names;
}

class RandomPlan {
 public:
  explicit RandomPlan(uint32_t seed) : random_(seed) {
    const std::vector<std::string> cpus = runnable_cpus();
    description_ = cpu_ = cpus[random_() % cpus.size()];
    favours_size_ = draw("favours_size", {0, 0, 0, 0, 0, 1});
    threads_ = draw("threads", {1, 3});
    registers_ = draw("registers", {8, 12, 16, 24, 32, 32});
    // Small caches make small tensors take the paths of large ones.
    caches_ = {draw("l1_bytes", {1 << 10, 32 << 10}), draw("l2_bytes", {1 << 9, 2 << 10, 16 << 10, 1 << 20})};
    tuning_.multiply_add_latency = draw("multiply_add_latency", {1, 3, 4, 8});
    tuning_.multiply_adds_per_cycle = draw("multiply_adds_per_cycle", {1, 2, 4});
    tuning_.loads_per_cycle = draw("loads_per_cycle", {1, 2, 3});
    tuning_.unroll = draw("unroll", {1, 2, 3, 4});
    tuning_.least_unrolled_steps = draw("least_unrolled_steps", {2, 8, 32});
    tuning_.least_parallel_work = draw("least_parallel_work", {1, 10'000});
    tuning_.enough_tasks = draw("enough_tasks", {2, 24, 100});
    tuning_.predicted_run_bytes = draw("predicted_run_bytes", {16, 2048});
    winograd_size_ = draw("winograd_size", {0, 2, 4});
    const int odds = draw("leaves out one pass in", {3, 8, 30});
    for (const std::string& pass : optional_passes()) {
      if (random_() % odds == 0) left_out_.insert(pass), description_ += " " + pass;
    }
  }

  const std::string& description() const { return description_; }

  cases::Problems check(const cases::Case& test, Backend backend) const {
    const TemporaryFolder folder;
    CompileOptions options{.model = {cases::load_options(test), cases::import_options(test)},
                           .folder = setting("INGOT_PLAN_SAVE", folder / "library"),
                           .cpus = {cpu_},
                           .library = {.backend = backend, .optimize_size = favours_size_, .sanitize = true}};
    options.override_choices = [this](OptimizeOptions& choices) { apply(choices); };
    try {
      compile(options);
    } catch (const Error& error) {
      return {error.what()};
    }
    return cases::run_library(test, INGOT_BINARY_DIR "/ingot", options.folder, {"--threads", std::to_string(threads_)});
  }

  void apply(OptimizeOptions& choices) const {
    choices.winograd_size = winograd_size_;
    choices.least_band_cache_bytes = 4 * caches_.l2_bytes + (8 << 10);
    choices.left_out = left_out_;
    Cpu& cpu = choices.target.cpus.at(0);
    cpu.registers = registers_;
    cpu.caches = caches_;
    cpu.tuning = tuning_;
  }

 private:
  int draw(std::string_view name, const std::vector<int>& values) {
    const int value = values[random_() % values.size()];
    description_ += fmt::format(", {} {}", name, value);
    return value;
  }

  std::mt19937 random_;
  std::string description_, cpu_;
  bool favours_size_ = false;
  int threads_ = 1, registers_ = 0, winograd_size_ = 0;
  Caches caches_;
  Tuning tuning_;
  std::set<std::string, std::less<>> left_out_;
};

TEST_CASE("cases give their recorded results under random plans", "[plans]") {
  const std::string folder = setting("INGOT_PLAN_CASES", INGOT_SOURCE_DIR "/tests/onnx/cases/random_layers");
  const Backend backend = setting("INGOT_PLAN_BACKEND", "llvm") == "cpp" ? Backend::Cpp : Backend::Llvm;
  const int count = std::stoi(setting("INGOT_PLANS", "3"));
  auto seed = static_cast<uint32_t>(std::stoul(setting("INGOT_PLAN_SEED", "0")));
  for (const cases::Case& test : cases::find_cases(folder)) {
    for (int n = 0; n < count && test.refusal_words.empty(); ++n, ++seed) {
      const RandomPlan plan(seed);
      INFO("INGOT_PLAN_CASES=" << test.folder << " INGOT_PLAN_SEED=" << seed << "\n" << plan.description());
      CHECK(plan.check(test, backend) == cases::Problems{});
    }
  }
}

TEST_CASE("each random plan leads to other code") {
  const cases::Case test = cases::find_cases(INGOT_SOURCE_DIR "/tests/onnx/cases/network")[0];
  const TemporaryFolder folder;
  CompileOptions options{.model = {cases::load_options(test)}, .folder = folder / "out", .library = {.build = false}};
  std::set<std::string> sources;
  for (uint32_t seed = 0; seed < 4; ++seed) {
    options.override_choices = [&](OptimizeOptions& choices) { RandomPlan(seed).apply(choices); };
    compile(options);
    sources.insert(read_file(folder / "out/model.cpp"));
  }
  CHECK(sources.size() == 4);
}

}  // namespace
}  // namespace ingot::test
