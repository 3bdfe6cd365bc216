#include "compiler/frontend/tflite/census.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/frontend/format.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/tflite/constants.h"

namespace ingot::tflite {
namespace {

// Of ops, with each subgraph counted wherever it is run.
struct Extent {
  int64_t ops = 0;
  int depth = 0;
};

class OpCounter {
 public:
  explicit OpCounter(const Model& model) : model_(model) {}

  // `depth` is how many subgraphs lie around the op.
  void add(const Operator& op, int depth, Extent& extent) {
    ++extent.ops;
    for (const int subgraph : op.subgraphs) {
      const Extent inner = of_subgraph(subgraph, depth + 1);
      extent = {extent.ops + inner.ops, std::max(extent.depth, inner.depth + 1)};
    }
    require_shallow(extent.depth);
    if (extent.ops > kMaxLiveNodes)
      throw UserError(fmt::format("the model has more than {} ops once its subgraphs are inlined", kMaxLiveNodes));
  }

 private:
  static void require_shallow(int depth) {
    if (depth <= kMaxNesting) return;
    throw UserError(fmt::format("the model's subgraphs run each other more than {} deep", kMaxNesting))
        .help("write recursion as a loop");
  }

  Extent of_subgraph(int subgraph, int depth) {
    if (const auto found = known_.find(subgraph); found != known_.end()) return found->second;
    require_shallow(depth);
    Extent extent;
    for (const Operator& op : model_.subgraphs[subgraph].operators) add(op, depth, extent);
    return known_[subgraph] = extent;
  }

  const Model& model_;
  std::map<int, Extent> known_;
};

// Once decoded. Tensors that share a buffer count once.
int64_t weight_bytes(const std::vector<LiveOperator>& live) {
  std::set<std::pair<const void*, const void*>> counted;
  int64_t total = 0;
  for (const auto& [graph, op] : live) {
    for (const int input : op->inputs) {
      if (input == kAbsent) continue;
      const Tensor& tensor = graph->tensors[input];
      if (!tensor.dtype || !is_constant(tensor) || !counted.emplace(tensor.data.data(), tensor.sparsity).second)
        continue;
      // A dense tensor with more elements than bits is damaged, which decoding it says.
      const int64_t most = tensor.sparsity ? INT64_MAX >> 28 : 8 * std::ssize(tensor.data);
      total += std::min(element_count(tensor.shape), most) * byte_size(*tensor.dtype);
    }
  }
  return total;
}

}  // namespace

void require_within_limits(const Model& model, const std::vector<EntryPoint>& entries,
                           const std::vector<LiveOperator>& live, int64_t max_weight_bytes) {
  OpCounter counter(model);
  for (const EntryPoint& entry : entries) {
    Extent extent;
    for (const Operator* op : entry.operators) counter.add(*op, 0, extent);
  }
  require_weights_within(weight_bytes(live), max_weight_bytes);
}

}  // namespace ingot::tflite
