#include "compiler/api/quantization.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/api/output_errors.h"
#include "compiler/api/trial_build.h"
#include "compiler/passes/simplify/dead_code.h"
#include "compiler/passes/tune/centre_weights.h"
#include "compiler/passes/tune/quantize.h"
#include "compiler/passes/tune/record_ranges.h"
#include "compiler/passes/tune/trained_ranges.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"
#include "compiler/support/npz.h"

namespace ingot {
namespace {

using passes::Ports;
using passes::Quantize;

// Each layer is tried on this many feeds.
constexpr size_t kFeedsForBlame = 4;

std::string node_of(const ir::Op& layer) { return layer.origins.empty() ? "" : layer.origins[0].node; }

Precision precision_of(Quantize kind) {
  switch (kind) {
    case Quantize::Dynamic: return Precision::Int8ByRow;
    case Quantize::Static: return Precision::Int8;
    case Quantize::Int4Weights: return Precision::Int4Weights;
    default: return Precision::Float;
  }
}

class Quantization {
 public:
  Quantization(const ir::Program& program, const QuantizeOptions& options, const QuantizeContext& context,
               FunctionRef<void(std::string_view)> started)
      : program_(program), options_(options), context_(context), started_(started) {
    plan_.kind = options.kind;
    plan_.uses_fixed_point = context.uses_fixed_point;
    choose_layers();
  }

  ir::Program run(QuantizationSummary& summary) {
    if (options_.kind == Quantize::Static) take_trained_ranges();
    summary.trained_ranges = plan_.activations.size();
    if (!options_.feeds.empty()) calibrate();
    if (options_.has_int8_ports) check_ports();
    drop_float_nodes();
    if (!options_.feeds.empty()) {
      const std::vector<double> errors = try_each(nodes_.size(), false);
      for (size_t n = 0; n < nodes_.size(); ++n) nodes_[n].error = nodes_[n].harm = errors[n];
      sort_by_harm(nodes_.size());
      started_("measuring the quantised model");
      errors_ = measure(split_);
      if (!passes(errors_)) meet_tolerance();
    }
    summarise(summary);
    return quantize(program_, plan_for(split_, Ports::Int8));
  }

 private:
  // A node may have several layers: one for each signature, or for each step of an unrolled loop.
  struct Node {
    std::string name;
    std::vector<const ir::Op*> layers;
    Precision precision = Precision::Float;
    std::optional<double> error;
    // What the nodes are sorted by.
    double harm = 0;
  };

  // The first nodes stay float, and the next get twice the bits.
  struct Split {
    size_t float_end = 0, wide_end = 0;
  };

  Precision wide_precision() const {
    return options_.kind == Quantize::Int4Weights ? Precision::Int8Weights : Precision::Int16;
  }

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
    if (names.empty() && options_.kind == Quantize::Int4Weights) {
      throw UserError("--weights int4: the model has no large float32 layer whose sums are of a multiple of 32 weights")
          .help("use --weights int8");
    }
    if (names.empty()) {
      throw UserError("--quantize: the model has no float32 layer with enough constant weights").help("leave it out");
    }
    if (unused.empty()) return;
    const std::vector<std::string> near = near_names(unused[0], names);
    throw UserError(fmt::format("--keep-float: '{}' is no layer that would be quantised", unused[0]))
        .note("the layers include " + quoted_list(near.empty() ? names : near));
  }

  // Those that lack a range and do not suit dynamic quantisation, or whose weights are not finite.
  void drop_float_nodes() {
    for (Node& node : nodes_) {
      for (const ir::Op* layer : node.layers) {
        const Precision precision = precision_of(passes::quantization_of_layer(*layer, plan_));
        if (node.precision == Precision::Float || precision == Precision::Int8ByRow) node.precision = precision;
      }
      if (node.precision == Precision::Float) left_out_.push_back(node.name);
    }
    std::erase_if(nodes_, [](const Node& node) { return node.precision == Precision::Float; });
  }

  // ---- Ranges ----

  void take_trained_ranges() {
    plan_.activations = passes::trained_ranges(program_);
    if (!plan_.activations.empty() || !options_.feeds.empty()) return;
    throw UserError("--quantize static needs --calibrate, with some typical inputs")
        .note("only a model that was trained with FakeQuant ops has ranges of its own")
        .help("--quantize dynamic needs no ranges");
  }

  void calibrate() {
    started_("calibrating");
    std::vector<const ir::Value*> tensors;
    if (options_.kind == Quantize::Static) tensors = passes::tensors_to_calibrate(program_);
    for (const ir::Value* port : options_.has_int8_ports ? passes::float_ports(program_) : decltype(tensors)()) {
      if (std::ranges::count(tensors, port) == 0) tensors.push_back(port);
    }
    float_results_ = TrialBuild(passes::record_ranges(program_, tensors)).call(options_.feeds);
    const Array& ranges = float_results_.back().back().second;
    for (int64_t n = 0; n < std::ssize(tensors); ++n) {
      const auto found = passes::quantization_for(ranges.double_at(2 * n), ranges.double_at(2 * n + 1));
      if (found) plan_.activations.emplace(tensors[n], *found);
    }
  }

  void check_ports() const {
    const auto check = [&](const char* role, const std::string& name, const ir::Value* port) {
      if (!passes::is_float_port(port) || plan_.activations.contains(passes::reshaped_from(port))) return;
      throw UserError(fmt::format("--int8-io: the {} '{}' has no range", role, name))
          .help("pass --calibrate a feed for which it is finite, and not all zero");
    };
    for (const ir::Function& function : program_.functions) {
      for (const ir::Input& input : function.inputs) check("input", input.name, input.value);
      for (size_t n = 0; n < function.output_names.size(); ++n)
        check("output", function.output_names[n], function.body.yields[n]);
    }
  }

  // ---- Errors ----

  // `ports` applies if the options ask for int8 ones.
  passes::QuantizePlan plan_for(Split split, Ports ports) const {
    passes::QuantizePlan plan = plan_;
    if (options_.has_int8_ports) plan.ports = ports;
    for (size_t n = split.float_end; n < nodes_.size(); ++n) {
      const std::vector<const ir::Op*>& layers = nodes_[n].layers;
      plan.layers.insert(plan.layers.end(), layers.begin(), layers.end());
      if (n < split.wide_end) plan.wide_layers.insert(layers.begin(), layers.end());
    }
    return plan;
  }

  // The error that each of the first nodes makes alone.
  std::vector<double> try_each(size_t count, bool is_wide) const {
    if (count == 0) return {};
    started_(is_wide ? "trying layers in " + to_string(wide_precision()) : "trying each layer");
    passes::QuantizePlan plan = plan_for({0, is_wide ? count : 0}, Ports::Float);
    if (is_wide) plan.layers.resize(plan.wide_layers.size());
    plan.has_switches = true;
    const TrialBuild build(quantize(program_, plan));
    const TemporaryFolder folder;
    std::vector<std::map<std::string, Array>> inputs;
    for (size_t n = 0; n < std::min(options_.feeds.size(), kFeedsForBlame); ++n)
      inputs.push_back(read_npz(options_.feeds[n]));
    std::vector<double> errors;
    int64_t next_layer = 0;
    for (const Node& node : std::span(nodes_).first(count)) {
      Array switches(DType::Bool, {std::ssize(plan.layers)});
      for (size_t n = 0; n < node.layers.size(); ++n) switches.set_bits(next_layer++, 1);
      std::vector<std::string> feeds;
      for (auto& arrays : inputs) {
        arrays[passes::kSwitchesInput] = switches;
        write_npz(feeds.emplace_back(folder / std::to_string(feeds.size())), arrays);
      }
      errors.push_back(worst(errors_of(build.call(feeds), float_results_)));
    }
    return errors;
  }

  void sort_by_harm(size_t count) {
    std::ranges::sort(std::span(nodes_).first(count),
                      [](const Node& a, const Node& b) { return std::tie(b.harm, a.name) < std::tie(a.harm, b.name); });
  }

  OutputErrors measure(Split split) const {
    std::vector<std::string> float_nodes = left_out_;
    for (size_t n = 0; n < split.float_end; ++n) float_nodes.push_back(nodes_[n].name);
    const TrialBuild build(quantize(program_, plan_for(split, Ports::Rounded)), context_.other_weights, float_nodes);
    return errors_of(build.call(options_.feeds), float_results_);
  }

  // ---- The tolerance ----

  bool passes(const OutputErrors& errors) const { return worst(errors) <= options_.tolerance.value_or(INFINITY); }

  // Takes the split if it meets the tolerance.
  bool try_split(Split split) {
    started_(fmt::format("trying {} of {} layers in float, and {} in {}", split.float_end, nodes_.size(),
                         split.wide_end - split.float_end, to_string(wide_precision())));
    OutputErrors errors = measure(split);
    if (!passes(errors)) return false;
    split_ = split;
    errors_ = std::move(errors);
    return true;
  }

  // Bisects between a count that fails and one that is taken to pass.
  static size_t least_count(size_t enough, FunctionRef<bool(size_t)> suffices) {
    for (size_t too_few = 0; enough - too_few > 1;) {
      const size_t count = std::midpoint(too_few, enough);
      (suffices(count) ? enough : too_few) = count;
    }
    return enough;
  }

  // Finds the fewest of the worst nodes that need more bits, and then the fewest of those that need floats.
  void meet_tolerance() {
    const size_t count = least_count(nodes_.size(), [&](size_t n) { return try_split({n, n}); });
    if (count > 0 && try_split({0, count})) return;
    const std::vector<double> errors = try_each(count, true);
    for (size_t n = 0; n < count; ++n) nodes_[n].harm = errors[n];
    sort_by_harm(count);
    least_count(count, [&](size_t n) { return try_split({n, count}); });
    if (passes(errors_)) return;
    UserError error(fmt::format("--tolerance {} cannot be met with any layer quantised", *options_.tolerance));
    if (count > 0) {
      error.note(fmt::format("the most harmless layer, '{}', makes an error of {:.2g} in {}", nodes_.back().name,
                             nodes_.back().harm, to_string(wide_precision())));
    }
    if (options_.has_int8_ports) error.note("--int8-io rounds the inputs and outputs too");
    throw error.help("raise the tolerance, or leave the model in float");
  }

  void summarise(QuantizationSummary& summary) const {
    summary.usual = precision_of(options_.kind);
    summary.output_errors = errors_;
    for (size_t n = 0; n < nodes_.size(); ++n) {
      const Precision precision = n < split_.float_end  ? Precision::Float
                                  : n < split_.wide_end ? wide_precision()
                                                        : nodes_[n].precision;
      summary.layers.push_back({nodes_[n].name, precision, nodes_[n].error});
    }
    for (const std::string& name : left_out_) summary.layers.push_back({name, Precision::Float, {}});
  }

  const ir::Program& program_;
  const QuantizeOptions& options_;
  QuantizeContext context_;
  FunctionRef<void(std::string_view)> started_;
  passes::QuantizePlan plan_;
  std::vector<Node> nodes_;
  // Those that stay float whatever the tolerance.
  std::vector<std::string> left_out_;
  Split split_;
  // With that split.
  OutputErrors errors_;
  std::vector<Outputs> float_results_;
};

}  // namespace

void check_options(const QuantizeOptions& options) {
  if (options.kind == Quantize::None && (!options.feeds.empty() || !options.kept_nodes.empty() || options.tolerance))
    throw UserError("--calibrate, --keep-float and --tolerance need --quantize or --weights int4");
  if (options.has_int8_ports && options.kind != Quantize::Static) throw UserError("--int8-io needs --quantize static");
  if (options.feeds.empty() && options.tolerance)
    throw UserError("--tolerance needs --calibrate, with some typical inputs");
}

QuantizationSummary quantize_program(ir::Program& program, const QuantizeOptions& options,
                                     const QuantizeContext& context, FunctionRef<void(std::string_view)> started) {
  if (options.kind != Quantize::Static) {
    passes::centre_weights(program);
    passes::remove_dead_code(program);
  }
  QuantizationSummary summary;
  program = Quantization(program, options, context, started).run(summary);
  return summary;
}

}  // namespace ingot
