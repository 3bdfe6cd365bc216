#include "compiler/api/tuning.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "compiler/api/json.h"
#include "compiler/api/run.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"

namespace ingot {
namespace {

constexpr int kFormatVersion = 1;
// A smaller gain may be noise.
constexpr double kLeastGain = 1.02;
constexpr int kRounds = 3;
constexpr double kSecondsARound = 0.15;

struct Figure {
  const char* name;
  Ints values;
  void (*set)(Cpu& cpu, OptimizeOptions& options, int64_t value);
};

const std::vector<Figure>& all_figures() {
  static const std::vector<Figure> figures = {
      {"l2_bytes",
       {128 << 10, 256 << 10, 512 << 10, 1 << 20, 2 << 20},
       [](Cpu& cpu, OptimizeOptions&, int64_t value) { cpu.caches.l2_bytes = value; }},
      {"loads_per_cycle",
       {1, 2, 3},
       [](Cpu& cpu, OptimizeOptions&, int64_t value) { cpu.tuning.loads_per_cycle = static_cast<int>(value); }},
      {"multiply_add_latency",
       {4, 5},
       [](Cpu& cpu, OptimizeOptions&, int64_t value) { cpu.tuning.multiply_add_latency = static_cast<int>(value); }},
      {"winograd", {0, 1}, [](Cpu&, OptimizeOptions& options, int64_t value) { options.uses_winograd = value != 0; }},
  };
  return figures;
}

// The model, compiled with some figures.
class Candidate {
 public:
  Candidate(CompileOptions options, const TunedFigures& figures) : figures(figures), feed_(options.tune_feed) {
    options.folder = folder_ / "library";
    options.figures = figures;
    options.library.build = true;
    options.library.shared = options.lower.profile = false;
    options.tune_feed = options.tuning_file = options.report = options.depfile = options.dump_ir = "";
    code_ = loop::print(compile(options).module);
  }

  // The two take turns, so that a busy machine slows both.
  bool beats(const Candidate& other) const {
    if (code_ == other.code_) return false;
    double own = HUGE_VAL, others = HUGE_VAL;
    for (int round = 0; round < kRounds; ++round) {
      own = std::min(own, fastest_call());
      others = std::min(others, other.fastest_call());
    }
    return own * kLeastGain < others;
  }

  double fastest_call() const {
    return bench({.runner = {.folder = folder_ / "library"}, .feed = feed_, .seconds = kSecondsARound}).microseconds[0];
  }

  const TunedFigures figures;

 private:
  std::string feed_;
  TemporaryFolder folder_;
  std::string code_;
};

}  // namespace

void apply_figures(const TunedFigures& figures, OptimizeOptions& options) {
  for (const Figure& figure : all_figures()) {
    const auto given = figures.find(figure.name);
    if (given == figures.end()) continue;
    for (Cpu& cpu : options.target.cpus) figure.set(cpu, options, given->second);
  }
}

TunedFigures search_figures(const CompileOptions& options, CompileObserver& observer) {
  observer.started("tuning");
  auto best = std::make_unique<Candidate>(options, TunedFigures());
  // A feed that does not suit the model fails here, before the long work.
  best->fastest_call();
  for (const Figure& figure : all_figures()) {
    for (const int64_t value : figure.values) {
      observer.started(fmt::format("tuning, with {} = {}", figure.name, value));
      TunedFigures figures = best->figures;
      figures[figure.name] = value;
      auto candidate = std::make_unique<Candidate>(options, figures);
      if (candidate->beats(*best)) best = std::move(candidate);
    }
  }
  return best->figures;
}

TunedFigures read_figures(const std::string& path) {
  const std::string text = read_file(path);
  const auto refusal = [&](const std::string& why) {
    return UserError(fmt::format("'{}' is not a tuning file that this Ingot reads: {}", path, why))
        .help("write a new one, with --tune FEED.npz --tuning NEW.json");
  };
  TunedFigures figures;
  try {
    const Json json = Json::parse(text);
    if (json.at("format_version") != kFormatVersion) throw refusal("it has another version");
    figures = json.at("figures").get<TunedFigures>();
  } catch (const Json::exception& error) {
    throw refusal(error.what());
  }
  for (const auto& entry : figures) {
    const auto allows = [&](const Figure& figure) {
      return figure.name == entry.first && std::ranges::count(figure.values, entry.second) > 0;
    };
    if (std::ranges::none_of(all_figures(), allows))
      throw refusal(fmt::format("'{}' cannot be {}", entry.first, entry.second));
  }
  return figures;
}

std::string to_json(const TunedFigures& figures) {
  return to_text({{"format_version", kFormatVersion}, {"figures", figures}});
}

}  // namespace ingot
