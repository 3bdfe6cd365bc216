#include "compiler/api/quantization_summary.h"

#include <fmt/core.h>

#include "compiler/support/join.h"
#include "compiler/support/near_names.h"

namespace ingot {

std::string to_string(Precision precision) {
  switch (precision) {
    case Precision::Int4Weights: return "int4 weights";
    case Precision::Int8Weights: return "int8 weights";
    case Precision::Int8: return "int8";
    case Precision::Int8ByRow: return "dynamic int8";
    case Precision::Int16: return "int16";
    default: return "float";
  }
}

std::vector<std::string> QuantizationSummary::nodes_in(Precision precision) const {
  std::vector<std::string> nodes;
  for (const Layer& layer : layers) {
    if (layer.precision == precision) nodes.push_back(layer.node);
  }
  return nodes;
}

std::vector<std::string> describe(const QuantizationSummary& summary) {
  constexpr size_t kWorstLayers = 3;
  std::string count =
      fmt::format("quantised {} of {} layers", summary.layers.size() - summary.nodes_in(Precision::Float).size(),
                  summary.layers.size());
  for (const Precision precision : {Precision::Int8Weights, Precision::Int8ByRow, Precision::Int16, Precision::Float}) {
    const std::vector<std::string> nodes = summary.nodes_in(precision);
    if (precision != summary.usual && !nodes.empty())
      count += fmt::format("; in {} are {}", to_string(precision), quoted_list(nodes));
  }
  std::vector<std::string> lines = {count}, harmful;
  if (summary.trained_ranges > 0)
    lines.push_back(fmt::format("{} tensors have the ranges that the model was trained with", summary.trained_ranges));
  for (const auto& [name, error] : summary.output_errors)
    lines.push_back(fmt::format("output '{}' has a relative error of {:.2g} against float", name, error));
  for (const auto& [node, precision, error] : summary.layers) {
    if (precision == summary.usual && error > 0 && harmful.size() < kWorstLayers)
      harmful.push_back(fmt::format("'{}' ({:.2g})", node, *error));
  }
  if (!harmful.empty()) lines.push_back("the layers that make the most error alone are " + join(harmful));
  return lines;
}

}  // namespace ingot
