// Selection, sorting and searching. These kernels give positions, and generated code gathers the elements.
#pragma once

#include "runtime/call.h"
#include "runtime/heap.h"
#include "runtime/radix_sort.h"
#include "runtime/vector_width.h"

namespace ingot::rt {
namespace {

// The first position from `start` whose element exceeds `threshold`, or `count`.
template <typename T>
__attribute__((always_inline)) inline int64_t find_above(const T* row, int64_t start, int64_t count, T threshold) {
  // A block has no branch, so that it becomes a few vector comparisons.
  constexpr int kBlock = 32;
  for (; start + kBlock <= count; start += kBlock) {
    int found = 0;
    for (int i = 0; i < kBlock; ++i) found |= row[start + i] > threshold ? -1 : 0;
    if (found != 0) break;
  }
  while (start < count && !(row[start] > threshold)) ++start;
  return start;
}

// The best k so far are a heap with the worst at its root, which nearly all of a long row fails to beat.
template <typename T>
__attribute__((always_inline)) inline void select_by_heap(const T* row, int64_t count, int32_t* best, int64_t k) {
  const auto is_nan = [row](int32_t i) { return __builtin_isnan(static_cast<double>(row[i])) != 0; };
  const auto worse = [&](int32_t a, int32_t b) {
    if (row[a] < row[b] || row[a] > row[b]) return row[a] < row[b];
    return is_nan(a) == is_nan(b) ? a > b : is_nan(a);
  };
  for (int32_t i = 0; i < k; ++i) best[i] = i;
  build_heap(best, k, worse);
  for (int64_t i = k; i < count; ++i) {
    if (!is_nan(best[0])) i = find_above(row, i, count, row[best[0]]);
    if (i == count || is_nan(static_cast<int32_t>(i))) continue;
    best[0] = static_cast<int32_t>(i);
    sift_down(best, k, 0, worse);
  }
  unwind_heap(best, k, worse);
}

template <typename T>
void select_by_sorting(const T* row, int64_t count, int32_t* best, int64_t k, const Tensor& workspace) {
  auto* items = workspace.data<Keyed<decltype(key_of(T{}))>>();
  for (int32_t i = 0; i < count; ++i) items[i] = {~key_of(row[i]), i};
  items = radix_sort(items, items + count, count);
  for (int64_t i = 0; i < k; ++i) best[i] = items[i].position;
}

// T[rows, count] -> i32[rows, k], largest first, and a workspace. Of equal elements the earlier wins, and NaN loses to
// everything. The workspace is empty, or holds two Keyed for each element of a row.
template <typename T>
Status top_k(Call& call) {
  const int64_t count = call.operands[0].size(1);
  const int64_t k = call.results[0].size(1);
  for (int64_t r = 0; r < call.operands[0].size(0) && k > 0; ++r) {
    const T* row = call.operands[0].data<T>() + r * count;
    int32_t* best = call.results[0].data<int32_t>() + r * k;
    if (call.results[1].count() > 0) {
      select_by_sorting(row, count, best, k, call.results[1]);
      continue;
    }
    with_widest(call, [&](auto width) { decltype(width)::run([&] { select_by_heap(row, count, best, k); }); });
  }
  return kOk;
}

inline Status top_k_f32(Call& call) { return top_k<float>(call); }
inline Status top_k_f64(Call& call) { return top_k<double>(call); }
inline Status top_k_i64(Call& call) { return top_k<int64_t>(call); }

// sorted T[rows, count], values T[rows, n], after_equals bool -> i32[rows, n], where each value would be inserted.
template <typename T>
Status search_sorted(Call& call) {
  const int64_t count = call.operands[0].size(1);
  const int64_t n = call.operands[1].size(1);
  const bool after_equals = *call.operands[2].data<uint8_t>() != 0;
  for (int64_t r = 0; r < call.operands[0].size(0); ++r) {
    const T* sorted = call.operands[0].data<T>() + r * count;
    for (int64_t i = r * n; i < (r + 1) * n; ++i) {
      const T value = call.operands[1].data<T>()[i];
      int64_t low = 0;
      for (int64_t high = count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (after_equals ? !(value < sorted[middle]) : sorted[middle] < value) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      call.results[0].data<int32_t>()[i] = static_cast<int32_t>(low);
    }
  }
  return kOk;
}

inline Status search_sorted_f32(Call& call) { return search_sorted<float>(call); }
inline Status search_sorted_f64(Call& call) { return search_sorted<double>(call); }
inline Status search_sorted_i64(Call& call) { return search_sorted<int64_t>(call); }

// i64[count, width] -> i32[count], the rows in lexicographic order, and a workspace as for top_k. Equal rows keep
// their order.
inline Status sort_rows(Call& call) {
  const int64_t* rows = call.operands[0].data<int64_t>();
  const int64_t count = call.operands[0].size(0);
  const int64_t width = call.operands[0].size(1);
  int32_t* order = call.results[0].data<int32_t>();
  const auto later = [=](int32_t a, int32_t b) {
    for (int64_t i = 0; i < width; ++i) {
      if (rows[a * width + i] != rows[b * width + i]) return rows[a * width + i] > rows[b * width + i];
    }
    return a > b;
  };
  bool is_sorted = true;
  for (int32_t i = 0; i < count; ++i) {
    order[i] = i;
    is_sorted = is_sorted && (i == 0 || later(i, i - 1));
  }
  if (is_sorted) return kOk;
  if (call.results[1].count() == 0) {
    build_heap(order, count, later);
    unwind_heap(order, count, later);
    return kOk;
  }
  auto* items = call.results[1].data<Keyed<uint64_t>>();
  for (int64_t column = width - 1; column >= 0; --column) {
    for (int64_t i = 0; i < count; ++i) items[i] = {key_of(rows[order[i] * width + column]), order[i]};
    const Keyed<uint64_t>* sorted = radix_sort(items, items + count, count);
    for (int64_t i = 0; i < count; ++i) order[i] = sorted[i].position;
  }
  return kOk;
}

// A counting sort by row that gives each empty row one place.
// row i64[count], each in [0, rows) -> is_empty bool[rows], place i64[count], source i64[count + rows], places i64.
// The source of a place is its entry, or -1 - row for an empty row.
inline Status fill_empty_rows(Call& call) {
  const int64_t* row = call.operands[0].data<int64_t>();
  const int64_t count = call.operands[0].size(0);
  const int64_t rows = call.results[0].size(0);
  int64_t* source = call.results[2].data<int64_t>();
  int64_t* place = call.results[1].data<int64_t>();
  int64_t* next = call.temporary<int64_t>(rows);
  if (next == nullptr) return call.out_of_memory();
  for (int64_t r = 0; r < rows; ++r) next[r] = 0;
  // Entries mostly come row by row, so both passes take them in runs.
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && row[end] == row[begin]) ++end;
    next[row[begin]] += end - begin;
  }
  int64_t places = 0;
  for (int64_t r = 0; r < rows; ++r) {
    const int64_t entries = next[r];
    call.results[0].data<uint8_t>()[r] = entries == 0;
    next[r] = places;
    source[places] = -1 - r;
    places += entries == 0 ? 1 : entries;
  }
  for (int64_t i = 0; i < count;) {
    const int64_t r = row[i];
    int64_t at = next[r];
    for (; i < count && row[i] == r; ++i, ++at) place[i] = at, source[at] = i;
    next[r] = at;
  }
  for (int64_t i = places; i < count + rows; ++i) source[i] = 0;
  *call.results[3].data<int64_t>() = places;
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
