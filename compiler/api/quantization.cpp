#include "compiler/api/quantization.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/api/trial_build.h"
#include "compiler/passes/tune/quantize.h"
#include "compiler/passes/tune/record_ranges.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"
#include "compiler/support/npz.h"

namespace ingot {
namespace {

using passes::Quantize;
using Errors = std::vector<std::pair<std::string, double>>;

// Each layer is tried on this many feeds.
constexpr size_t kFeedsForBlame = 4;

struct Distance {
  double difference = 0, whole = 0;

  void add(const Array& got, const Array& want) {
    const bool is_alike = got.shape() == want.shape();
    for (int64_t i = 0; i < want.size(); ++i) {
      const bool is_same = is_alike && got.bits_at(i) == want.bits_at(i);
      const double size = is_float(want.dtype()) ? want.double_at(i) : 1;
      if (!std::isfinite(size)) continue;
      const double gap = is_same ? 0 : is_alike && is_float(want.dtype()) ? got.double_at(i) - size : size;
      difference += std::isnan(gap) ? INFINITY : is_float(want.dtype()) ? gap * gap : gap;
      whole += size * size;
    }
    is_norm = is_float(want.dtype());
  }

  double error() const { return difference == 0 ? 0 : is_norm ? std::sqrt(difference / whole) : difference / whole; }

  bool is_norm = false;
};

// `got` may be the results of only the first calls.
Errors errors_of(const std::vector<Outputs>& got, const std::vector<Outputs>& want) {
  std::map<std::string, Distance> distances;
  for (size_t call = 0; call < got.size(); ++call) {
    for (size_t n = 0; n < got[call].size(); ++n)
      distances[got[call][n].first].add(got[call][n].second, want[call][n].second);
  }
  Errors errors;
  for (const auto& [name, distance] : distances) errors.emplace_back(name, distance.error());
  return errors;
}

double worst(const Errors& errors) {
  double most = 0;
  for (const auto& entry : errors) most = std::max(most, entry.second);
  return most;
}

std::string node_of(const ir::Op& layer) { return layer.origins.empty() ? "" : layer.origins[0].node; }

class Quantization {
 public:
  Quantization(const ir::Program& program, const QuantizeOptions& options, FunctionRef<void(std::string_view)> started)
      : program_(program), options_(options), started_(started) {
    plan_.kind = options.kind;

    choose_layers();
  }

  ir::Program run(QuantizationSummary& summary) {
    if (!options_.feeds.empty() && !nodes_.empty()) {
      calibrate();
      blame();
      started_("measuring the quantised model");
      summary.output_errors = measure(0);
      if (worst(summary.output_errors) > options_.tolerance.value_or(INFINITY))
        summary.output_errors = meet_tolerance();
    }
    for (size_t n = 0; n < nodes_.size(); ++n)
      summary.layers.push_back({nodes_[n].name, n >= kept_count_, nodes_[n].error});
    for (const std::string& name : left_out_) summary.layers.push_back({name, false, {}});
    return quantize(program_, plan_without(kept_count_));
  }

 private:
  // A node may have several layers: one for each signature, or for each step of an unrolled loop.
  struct Node {
    std::string name;
    std::vector<const ir::Op*> layers;
    std::optional<double> error;
  };

  void choose_layers() {
    std::vector<std::string> unused = options_.kept_nodes, names;
    std::map<std::string, size_t> places;
    for (const ir::Op* layer : passes::float_layers(program_, options_.kind)) {
      bool is_kept = false;
      for (const ir::Origin& origin : layer->origins) {
        is_kept |= std::ranges::count(options_.kept_nodes, origin.node) > 0;
        std::erase(unused, origin.node);
      }
      const std::string& name = names.emplace_back(node_of(*layer));
      if (is_kept) {
        if (std::ranges::count(left_out_, name) == 0) left_out_.push_back(name);
        continue;
      }
      if (places.try_emplace(name, nodes_.size()).second) nodes_.push_back({name});
      nodes_[places[name]].layers.push_back(layer);
    }
    if (names.empty()) {
      throw UserError("--quantize: the model has no float32 layer with enough constant weights").help("leave it out");
    }
    if (unused.empty()) return;
    const std::vector<std::string> near = near_names(unused[0], names);
    throw UserError(fmt::format("--keep-float: '{}' is no layer that would be quantised", unused[0]))
        .note("the layers include " + quoted_list(near.empty() ? names : near));
  }

  // Leaves the first `count` nodes in float.
  passes::QuantizePlan plan_without(size_t count) const {
    passes::QuantizePlan plan = plan_;
    for (size_t n = count; n < nodes_.size(); ++n)
      plan.layers.insert(plan.layers.end(), nodes_[n].layers.begin(), nodes_[n].layers.end());
    return plan;
  }

  void calibrate() {
    started_("calibrating");
    const auto tensors =
        options_.kind == Quantize::Static ? passes::tensors_to_calibrate(program_) : std::vector<const ir::Value*>();
    float_results_ = TrialBuild(passes::record_ranges(program_, tensors)).call(options_.feeds);
    const Array& ranges = float_results_.back().back().second;
    for (int64_t n = 0; n < std::ssize(tensors); ++n) {
      const auto found = passes::quantization_for(ranges.double_at(2 * n), ranges.double_at(2 * n + 1));
      if (found) plan_.activations.emplace(tensors[n], *found);
    }
  }

  // Tries each node alone, and sorts them by the error that it makes.
  void blame() {
    started_("trying each layer");
    passes::QuantizePlan plan = plan_without(0);
    plan.has_switches = true;
    const TrialBuild build(quantize(program_, plan));
    const TemporaryFolder folder;
    std::vector<std::map<std::string, Array>> inputs;
    for (size_t n = 0; n < std::min(options_.feeds.size(), kFeedsForBlame); ++n)
      inputs.push_back(read_npz(options_.feeds[n]));
    int64_t next_layer = 0;
    for (Node& node : nodes_) {
      Array switches(DType::Bool, {std::ssize(plan.layers)});
      for (size_t n = 0; n < node.layers.size(); ++n) switches.set_bits(next_layer++, 1);
      std::vector<std::string> feeds;
      for (auto& arrays : inputs) {
        arrays[passes::kSwitchesInput] = switches;
        write_npz(feeds.emplace_back(folder / std::to_string(feeds.size())), arrays);
      }
      node.error = worst(errors_of(build.call(feeds), float_results_));
    }
    std::ranges::sort(
        nodes_, [](const Node& a, const Node& b) { return std::tie(b.error, a.name) < std::tie(a.error, b.name); });
  }

  Errors measure(size_t kept_count) const {
    return errors_of(TrialBuild(quantize(program_, plan_without(kept_count))).call(options_.feeds), float_results_);
  }

  // Bisects for the fewest of the worst nodes that must stay float.
  Errors meet_tolerance() {
    std::optional<Errors> passing;
    size_t too_few = 0;
    for (kept_count_ = nodes_.size(); kept_count_ - too_few > 1;) {
      const size_t count = std::midpoint(too_few, kept_count_);
      started_(fmt::format("trying {} of {} layers in float", count, nodes_.size()));
      const Errors errors = measure(count);
      const bool passes = worst(errors) <= *options_.tolerance;
      (passes ? kept_count_ : too_few) = count;
      if (passes) passing = errors;
    }
    if (passing) return *passing;
    throw UserError(fmt::format("--tolerance {} cannot be met with any layer quantised", *options_.tolerance))
        .note(fmt::format("the most harmless layer, '{}', makes an error of {:.2g}", nodes_.back().name,
                          *nodes_.back().error))
        .help("raise the tolerance, or leave out --quantize");
  }

  const ir::Program& program_;
  const QuantizeOptions& options_;
  FunctionRef<void(std::string_view)> started_;
  passes::QuantizePlan plan_;
  std::vector<Node> nodes_;
  // Those that --keep-float names.
  std::vector<std::string> left_out_;
  // How many of the first nodes stay float, to meet the tolerance.
  size_t kept_count_ = 0;
  std::vector<Outputs> float_results_;
};

}  // namespace

void check_options(const QuantizeOptions& options) {
  if (options.kind == Quantize::None && (!options.feeds.empty() || !options.kept_nodes.empty() || options.tolerance)) {
    throw UserError("--calibrate, --keep-float and --tolerance need --quantize");
  }
  if (options.feeds.empty() && (options.kind == Quantize::Static || options.tolerance)) {
    throw UserError(fmt::format("{} needs --calibrate, with some typical inputs",
                                options.tolerance ? "--tolerance" : "--quantize static"));
  }
}

QuantizationSummary quantize_program(ir::Program& program, const QuantizeOptions& options,
                                     FunctionRef<void(std::string_view)> started) {
  QuantizationSummary summary;
  program = Quantization(program, options, started).run(summary);
  return summary;
}

std::vector<std::string> describe(const QuantizationSummary& summary) {
  constexpr size_t kWorstLayers = 3;
  std::vector<std::string> kept, harmful;
  for (const auto& [node, is_quantized, error] : summary.layers) {
    if (!is_quantized) kept.push_back(node);
    if (is_quantized && error > 0 && harmful.size() < kWorstLayers)
      harmful.push_back(fmt::format("'{}' ({:.2g})", node, *error));
  }
  std::vector<std::string> lines = {fmt::format("quantised {} of {} layers{}", summary.layers.size() - kept.size(),
                                                summary.layers.size(),
                                                kept.empty() ? "" : "; in float are " + quoted_list(kept))};
  for (const auto& [name, error] : summary.output_errors)
    lines.push_back(fmt::format("output '{}' has a relative error of {:.2g} against float", name, error));
  if (!harmful.empty()) lines.push_back("the layers that make the most error alone are " + join(harmful));
  return lines;
}

}  // namespace ingot
