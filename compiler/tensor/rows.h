// Picking, counting, searching and ordering rows: the steps that segment, sparse, ragged and sorting ops are made of.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

// The rows that a vector of valid positions names.
ir::Value* take_rows(ir::Builder& b, ir::Value* tensor, ir::Value* positions);
// A count that was computed from data, as a size. Stating its limit keeps memory bounded.
ir::Expr counted_size(ir::Builder& b, const ir::Expr& count, const ir::Expr& limit);
// i64[count + 1]: the sum of the terms before each position.
ir::Value* offsets_of(ir::Builder& b, const ir::Expr& count, FunctionRef<ir::Expr(const ir::Expr&)> term);
// i64[?]: the positions below `count` that are kept, in order.
ir::Value* kept_positions(ir::Builder& b, const ir::Expr& count, FunctionRef<ir::Expr(const ir::Expr&)> is_kept);
// i64[count]: the row that each position lies in, given offsets that rise from 0 to `count`.
ir::Value* rows_from_offsets(ir::Builder& b, ir::Value* offsets, const ir::Expr& count);
// The most positions that a row of such offsets has.
ir::Expr longest_row(ir::Builder& b, ir::Value* offsets);
// Requires such offsets.
void require_offsets(Checker& checker, ir::Value* offsets, const ir::Expr& count);
// Requires a vector of integers that never fall. `what` names it.
void require_sorted(Checker& checker, ir::Value* numbers, std::string_view what);

// i64[limit]: how often each id below `limit` occurs in a vector of valid ones.
ir::Value* count_ids(ir::Builder& b, ir::Value* ids, const ir::Expr& limit);
// Like Builder::update, but combines each element with the one that is there.
ir::Value* accumulate(ir::Builder& b, ir::Reducer reducer, ir::Value* base, const ir::Shape& domain,
                      FunctionRef<ir::Write(const ir::Exprs&)> write);

// i32[rows, k]: where the k largest elements of each row of a matrix are, largest first.
ir::Value* top_k_positions(ir::Builder& b, ir::Value* matrix, const ir::Expr& k);
// The k largest elements along the last axis, and their i32 positions.
ir::Values top_k(ir::Builder& b, ir::Value* tensor, const ir::Expr& k);

enum class Side { BeforeEquals, AfterEquals };
// i32, shaped as `values`: where each would go in its row of `sorted`. Both are matrices of one type.
ir::Value* search_sorted(ir::Builder& b, ir::Value* sorted, ir::Value* values, Side side);

// i32[rows]: the rows of an i64 matrix in lexicographic order.
ir::Value* sorted_order(ir::Builder& b, ir::Value* matrix);

// Equal rows form a group, and groups are numbered as they appear.
struct Groups {
  ir::Value* of_row;     // i32[rows]
  ir::Value* first_row;  // i32[groups]
};
Groups group_rows(ir::Builder& b, ir::Value* tensor);

struct FilledRows {
  ir::Value* is_empty;  // bool[rows]
  ir::Value* place;     // i64[entries]
  ir::Value* source;    // i64[places]: an entry, or -1 - row
};
// Orders entries by their row (an i64 vector, checked here), and gives each empty row one place.
FilledRows fill_empty_rows(Checker& checker, ir::Value* row_of_entry, const ir::Expr& rows);

}  // namespace ingot::tensor
