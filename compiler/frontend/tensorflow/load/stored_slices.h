// Checkpoints store a partitioned variable as boxes of the whole tensor.
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/model.h"
#include "compiler/support/function_ref.h"

namespace ingot::tf {

struct Extent {
  static constexpr int64_t kWholeAxis = -1;
  int64_t start = 0;
  int64_t length = kWholeAxis;
};
using Slice = std::vector<Extent>;

// The table key under which a slice of the tensor `name` is stored.
std::string slice_key(const std::string& name, const Slice& slice);

// The part `wanted` of a tensor of this shape. `read` gives the slice of that index, which must have that shape, and is
// asked only for those that overlap the part. Throws UserError unless they cover it exactly once.
Array join_slices(DType dtype, const Ints& shape, const Box& wanted, const std::vector<Slice>& slices,
                  FunctionRef<Array(size_t index, const Ints& shape)> read);

}  // namespace ingot::tf
