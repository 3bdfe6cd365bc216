// The nodes that use each node of a graph, by their places in it.
#pragma once

#include "compiler/frontend/tensorflow/structure/graph_index.h"
#include "compiler/support/function_ref.h"

namespace ingot::tf {

class Consumers {
 public:
  explicit Consumers(const NodeIndex& index) : lists_(index.nodes().size()) {
    for (size_t user = 0; user < lists_.size(); ++user) {
      for (const std::string& input : index.nodes()[user].inputs) {
        if (const Node* used = index.find(TensorName::parse(input).node))
          lists_[used - index.nodes().data()].push_back(user);
      }
    }
  }

  const std::vector<size_t>& of(size_t node) const { return lists_[node]; }

  // The nodes that `is_start` accepts, and all that follow from them.
  std::vector<bool> downstream(FunctionRef<bool(size_t)> is_start) const {
    return downstream(is_start, [](size_t) { return false; });
  }

  // The same, but not by way of a node that `is_barrier` accepts.
  std::vector<bool> downstream(FunctionRef<bool(size_t)> is_start, FunctionRef<bool(size_t)> is_barrier) const {
    std::vector<bool> reached(lists_.size());
    std::vector<size_t> work;
    for (size_t node = 0; node < lists_.size(); ++node) {
      if (is_start(node)) work.push_back(node);
    }
    while (!work.empty()) {
      const size_t node = work.back();
      work.pop_back();
      if (!reached[node] && !is_barrier(node)) work.insert(work.end(), lists_[node].begin(), lists_[node].end());
      reached[node] = true;
    }
    return reached;
  }

 private:
  std::vector<std::vector<size_t>> lists_;
};

}  // namespace ingot::tf
