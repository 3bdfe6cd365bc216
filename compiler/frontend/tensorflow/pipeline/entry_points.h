// Chooses the functions of the library, and the tensors that each takes and gives.
#pragma once

#include "compiler/frontend/tensorflow/import.h"
#include "compiler/frontend/tensorflow/structure/graph_plan.h"
#include "compiler/ir/builder.h"

namespace ingot::tf {

constexpr const char* kDefaultSignature = "serving_default";

struct EntryInput {
  // As the user or the signature calls it.
  std::string name;
  TensorName tensor;
  // From --input.
  std::optional<std::vector<ir::InputSize>> sizes;
  const SignatureTensor* in_signature = nullptr;
};

struct EntryPoint {
  std::string name;
  bool is_signature = false;
  std::vector<EntryInput> inputs;
  std::vector<std::string> output_names;
  std::vector<TensorName> outputs;
  // The nodes that it runs for what they write.
  std::vector<std::string> effects;
  // Its feeds are the model's assets, then `inputs`.
  Plan plan;
};

// Adds to `remarks` what it chose for the user.
std::vector<EntryPoint> choose_entry_points(const Model& model, const ImportOptions& options, const GraphIndex& index,
                                            std::vector<std::string>& remarks);

// The tensors that stand for asset files, which come first among any plan's feeds, and their values.
std::vector<TensorName> asset_feeds(const Model& model, const GraphIndex& index);
ir::Values asset_values(const Model& model, const GraphIndex& index, ir::Builder& b);

// The nodes that are likely to be the graph's outputs.
std::vector<std::string> find_evident_outputs(const NodeIndex& nodes);

}  // namespace ingot::tf
