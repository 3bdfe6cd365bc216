// What the live graph may do to its variables and TensorArrays, found before anything is imported.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "compiler/frontend/tensorflow/structure/sources.h"

namespace ingot::tf {

// TensorFlow fails if an element of a TensorArray is written twice, or read twice with clear_after_read. Checking that
// takes a flag for each element. The usual array needs none, since one op visits each position once.
struct ArrayUse {
  bool may_write_twice = false;
  bool may_read_twice = false;
};

struct ResourceUses {
  // Variable nodes.
  std::set<int> written;
  // By the node that makes the array.
  std::map<int, ArrayUse> arrays;
  // For each TensorArrayGrad, and each pop of a TensorArray, the first node that gives the same array. That one stands
  // as its maker.
  std::map<int, int> makers;
  // For such a maker, the array whose gradients it holds, or the array that was pushed.
  std::map<int, int> parent_arrays;
};

// After recover_loops(), and before recover_branches().
ResourceUses find_resource_uses(const FlatGraph& graph, const Sources& sources);

// Whether the value is a Range that starts at 0 and counts up by 1.
bool counts_from_zero(const FlatGraph& graph, const Sources& sources, Edge edge);

// The value of an integer scalar that comes from a Const.
std::optional<int64_t> constant_int(const FlatGraph& graph, const Sources& sources, Edge edge);

}  // namespace ingot::tf
