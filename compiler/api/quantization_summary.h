// What quantising did to each layer and each output, for the notes and the report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

enum class Precision : uint8_t { Int4Weights, Int8Weights, Int8, Int8ByRow, Int16, Float };
std::string to_string(Precision precision);

// An output's error is the norm of its difference from the float model's over the norm of that, across all feeds. If it
// is not float, it is the share of its elements that differ.
struct QuantizationSummary {
  struct Layer {
    std::string node;
    Precision precision = Precision::Float;
    // The largest error of an output when this layer alone has the usual precision. Empty without feeds.
    std::optional<double> error;
  };
  // What was asked for.
  Precision usual = Precision::Int8;
  // Those that do the most harm first.
  std::vector<Layer> layers;
  std::vector<std::pair<std::string, double>> output_errors;
  // How many tensors have ranges from training.
  size_t trained_ranges = 0;

  std::vector<std::string> nodes_in(Precision precision) const;
};

// A few lines for the user.
std::vector<std::string> describe(const QuantizationSummary& summary);

}  // namespace ingot
