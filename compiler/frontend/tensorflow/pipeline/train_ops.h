// Finds the nodes that train a TF1 graph, and the losses that they lower.
#pragma once

#include "compiler/frontend/tensorflow/structure/graph_index.h"

namespace ingot::tf {

// The last node of each training step, in the order of the file.
std::vector<std::string> find_train_ops(const NodeIndex& nodes);

// The tensors whose gradients these nodes need. TensorFlow names each gradient's scope after the node that it is of.
std::vector<std::string> find_losses(const NodeIndex& nodes, const std::vector<std::string>& train_ops);

// The nodes that nothing uses and that `used` does not need, apart from savers, initialisers and leftover gradients.
std::vector<std::string> find_other_sinks(const NodeIndex& nodes, const std::vector<std::string>& used);

}  // namespace ingot::tf
