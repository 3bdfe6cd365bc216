// The index arithmetic of ragged results: rows that are given by their splits.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

// (valid row splits) -> i64[values, 2]: the row of each value, and its place there
inline Status ragged_positions(Call& call) {
  const int64_t* splits = call.operands[0].data<int64_t>();
  int64_t* position = call.results[0].data<int64_t>();
  for (int64_t row = 0; row + 1 < call.operands[0].size(0); ++row) {
    for (int64_t place = 0, length = splits[row + 1] - splits[row]; place < length; ++place) {
      *position++ = row;
      *position++ = place;
    }
  }
  return kOk;
}

// (sparse indices[n, 2]) -> row splits. As in TensorFlow, entries from the first that is out of order are left out.
inline Status ragged_splits_of_sparse(Call& call) {
  const int64_t* indices = call.operands[0].data<int64_t>();
  int64_t* splits = call.results[0].data<int64_t>();
  for (int64_t row = 0, end = 0; row < call.results[0].size(0); ++row) {
    splits[row] = end;
    while (end < call.operands[0].size(0) && indices[2 * end] == row) ++end;
  }
  return kOk;
}

// (the valid row splits of each column...) -> i64[crosses, columns], row splits.
// A cross picks one value of the row from each column; the last column varies fastest.
inline Status ragged_cross(Call& call) {
  const int64_t columns = call.operand_count, rows = call.results[1].size(0) - 1;
  const auto split = [&](int64_t column, int64_t row) { return call.operands[column].data<int64_t>()[row]; };
  int64_t* splits = call.results[1].data<int64_t>();
  splits[0] = 0;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t count = 1;
    for (int64_t column = 0; column < columns; ++column) {
      count = multiply_sizes(count, split(column, row + 1) - split(column, row));
    }
    splits[row + 1] = splits[row] + count;
    if (splits[row + 1] > INT32_MAX) return call.fail("the cross has too many elements");
  }
  call.results[0].sizes()[0] = splits[rows];
  int64_t* picks = call.allocate<int64_t>(0);
  if (picks == nullptr) return call.out_of_memory();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t cross = splits[row]; cross < splits[row + 1]; ++cross) {
      for (int64_t column = columns - 1, rest = cross - splits[row]; column >= 0; --column) {
        const int64_t length = split(column, row + 1) - split(column, row);
        picks[cross * columns + column] = split(column, row) + rest % length;
        rest /= length;
      }
    }
  }
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
