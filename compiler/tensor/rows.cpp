// Offsets and counts are formulas. Sorting and grouping call the runtime.
#include "compiler/tensor/rows.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/shapes.h"
#include "compiler/tensor/slices.h"

namespace ingot::tensor {

using namespace ir;

namespace {

// The kernels that compare take f32, f64 or i64. This keeps the order.
Value* comparable(Builder& b, Value* tensor) {
  const DType dtype = tensor->dtype();
  if (dtype != DType::U64) return cast_tensor(b, is_float(dtype) ? widened(dtype) : DType::I64, tensor);
  return map_elements(b, tensor, [](const Expr& x) { return cast(DType::I64, x) ^ INT64_MIN; });
}

std::string kernel_for(const std::string& stem, const Value* operand) {
  return stem + "_" + std::string(to_string(operand->dtype()));
}

// An i64 that is the same for equal numbers. Both zeros are equal, and a NaN is unlike that of any other row.
Expr equality_key(const Expr& x, const Expr& row) {
  if (!is_float(x.dtype())) return cast(DType::I64, x);
  constexpr int64_t kFirstNan = 0x7ff8000000000000;
  const Expr bits = select(equal(x, 0), 0, bitcast(DType::I64, cast(DType::F64, x)));
  return select(not_equal(x, x), row + kFirstNan, bits);
}

// For finding the first `k` of `count` keys by a radix sort. It is empty where a heap is as fast.
Type sorting_workspace(DType keys, const Expr& count, const Expr& k) {
  constexpr int64_t kLeastSorted = 128, kLeastShare = 32;
  const Expr pays = less_equal(kLeastSorted, k) & less_equal(count, k * kLeastShare);
  return {DType::U64, {select(pays, count * (byte_size(keys) / 2), 0)}};
}

}  // namespace

Value* take_rows(Builder& b, Value* tensor, Value* positions) {
  return b.compute(with_axis(tensor->shape(), 0, positions->size(0)),
                   [&](const Exprs& i) { return load(tensor, with_axis(i, 0, to_size(load(positions, {i[0]})))); });
}

Expr counted_size(Builder& b, const Expr& count, const Expr& limit) {
  return minimum(b.uniform(maximum(to_size(count), 0)), limit);
}

Value* offsets_of(Builder& b, const Expr& count, FunctionRef<Expr(const Expr&)> term) {
  return b.update(b.fill({count + 1}, 0), {count}, [&](const Exprs& i, Value* so_far) {
    return Write{{i[0] + 1}, load(so_far, i) + cast(DType::I64, term(i[0]))};
  });
}

Value* kept_positions(Builder& b, const Expr& count, FunctionRef<Expr(const Expr&)> is_kept) {
  Value* offsets = offsets_of(b, count, is_kept);
  Value* blank = b.fill({counted_size(b, load(offsets, {count}), count)}, 0);
  return b.update(blank, {count}, [&](const Exprs& i, Value*) {
    return Write{{load(offsets, i)}, i[0], less(load(offsets, i), load(offsets, {i[0] + 1}))};
  });
}

Value* rows_from_offsets(Builder& b, Value* offsets, const Expr& count) {
  Value* starts = b.update(b.fill({count}, 0), {offsets->size(0)}, [&](const Exprs& i, Value*) {
    const Expr start = to_size(load(offsets, i));
    return Write{{start}, i[0], less(start, count)};
  });
  return scan(b, starts, 0, 0, [](const Expr& x, const Expr& y) { return maximum(x, y); });
}

Expr longest_row(Builder& b, Value* offsets) {
  const Exprs row = inner_indices({offsets->size(0) - 1});
  const Expr length = to_size(load(offsets, {row[0] + 1})) - to_size(load(offsets, row));
  return clamp(load(b.scalar(reduce(Reducer::Max, row, length))), 0, kMaxSize);
}

void require_offsets(Checker& checker, Value* offsets, const Expr& count) {
  require_sorted(checker, offsets, "the row splits");
  const auto at = [&](const Expr& position) { return to_size(load(offsets, {position})); };
  const Expr rows = offsets->size(0) - 1;
  checker.require(greater_equal(rows, 0), "row splits cannot be empty");
  checker.require(equal(at(0), 0) & equal(at(rows), count), "row splits must go from 0 to {}, not from {} to {}",
                  {count, at(0), at(rows)});
}

void require_sorted(Checker& checker, Value* numbers, std::string_view what) {
  if (numbers->rank() != 1 || !is_integer(numbers->dtype())) {
    checker.fail(std::string(what) + " must be a vector of integers");
  }
  const auto is_in_order = [&](const Exprs& i) { return less_equal(load(numbers, i), load(numbers, {i[0] + 1})); };
  checker.require_all({maximum(numbers->size(0) - 1, 0)}, is_in_order, std::string(what) + " are not sorted");
}

Value* count_ids(Builder& b, Value* ids, const Expr& limit) {
  return accumulate(b, Reducer::Sum, b.fill({limit}, 0), ids->shape(),
                    [&](const Exprs& i) { return Write{{to_size(load(ids, i))}, 1}; });
}

Value* accumulate(Builder& b, Reducer reducer, Value* base, const Shape& domain,
                  FunctionRef<Write(const Exprs&)> write) {
  return b.update(base, domain, [&](const Exprs& i, Value* so_far) {
    Write step = write(i);
    step.element = combine(reducer, load(so_far, step.position), step.element);
    return step;
  });
}

Value* top_k_positions(Builder& b, Value* matrix, const Expr& k) {
  Value* keys = comparable(b, matrix);
  const std::vector<Type> results = {{DType::I32, {matrix->size(0), k}},
                                     sorting_workspace(keys->dtype(), matrix->size(1), k)};
  return b.call(kernel_for("top_k", keys), {keys}, results, Effect::None)[0];
}

Values top_k(Builder& b, Value* tensor, const Expr& k) {
  const int last = tensor->rank() - 1;
  const Shape batch = remove_axis(tensor->shape(), last);
  Value* matrix = b.reshape(tensor, {product(batch), tensor->size(last)});
  Value* positions = b.reshape(top_k_positions(b, matrix, k), join_axes({batch, {k}}));
  return {b.compute(positions->shape(),
                    [&](const Exprs& i) { return load(tensor, with_axis(i, last, to_size(load(positions, i)))); }),
          positions};
}

Value* search_sorted(Builder& b, Value* sorted, Value* values, Side side) {
  const Values operands = {comparable(b, sorted), comparable(b, values), b.scalar(boolean(side == Side::AfterEquals))};
  return b.call(kernel_for("search_sorted", operands[0]), operands, {{DType::I32, values->shape()}}, Effect::None)[0];
}

Value* sorted_order(Builder& b, Value* matrix) {
  const Expr& count = matrix->size(0);
  return b.call("sort_rows", {matrix}, {{DType::I32, {count}}, sorting_workspace(DType::I64, count, count)},
                Effect::None)[0];
}

Groups group_rows(Builder& b, Value* tensor) {
  const Expr rows = tensor->size(0);
  Value* keys = b.reshape(tensor, {rows, product(axes_from(tensor->shape(), 1))});
  const bool is_text = keys->dtype() == DType::String;
  if (!is_text) keys = b.compute(keys->shape(), [&](const Exprs& i) { return equality_key(load(keys, i), i[0]); });
  const Values found =
      b.call(is_text ? "unique_strings" : "unique_numbers", {keys},
             {{DType::I32, {rows}}, {DType::I32, {rows}}, {DType::I64, {}}, {DType::I32, {rows, 2}}}, Effect::None);
  return {found[0], slice_axis(b, found[1], 0, 0, counted_size(b, load(found[2]), rows))};
}

FilledRows fill_empty_rows(Checker& checker, Value* row_of_entry, const Expr& rows) {
  Builder& b = checker.builder();
  require_indices(checker, row_of_entry, rows);
  const Expr entries = row_of_entry->size(0);
  const Expr most = require_size(checker, entries + rows, "the number of entries and rows");
  const Values filled =
      b.call("fill_empty_rows", {row_of_entry},
             {{DType::Bool, {rows}}, {DType::I64, {entries}}, {DType::I64, {most}}, {DType::I64, {}}}, Effect::None);
  return {filled[0], filled[1], slice_axis(b, filled[2], 0, 0, counted_size(b, load(filled[3]), most))};
}

}  // namespace ingot::tensor
