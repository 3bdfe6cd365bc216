// Makes the plan that signal/fft.h follows.
#pragma once

#include "runtime/signal/fft.h"

namespace ingot::rt {
namespace {

// exp(-2 pi i * turns / whole)
template <typename T>
FftPoint<T> root_of_unity(int64_t turns, int64_t whole) {
  const double angle = -6.283185307179586477 * static_cast<double>(turns) / static_cast<double>(whole);
  return {static_cast<T>(__builtin_cos(angle)), static_cast<T>(__builtin_sin(angle))};
}

// Where each input goes: its digits reversed, in the mixed radix of the stages.
inline void write_fft_order(int32_t* order, int64_t size) {
  order[0] = 0;
  for (int64_t span = 1; span < size;) {
    const int64_t radix = next_radix(size / span);
    for (int64_t i = span * radix - 1; i >= 0; --i)
      order[i] = static_cast<int32_t>(i % radix * span + order[i / radix]);
    span *= radix;
  }
}

template <typename T>
void write_fft_table(FftPoint<T>* table, const FftLayout& layout, const int32_t* order) {
  const int64_t points = layout.points, size = layout.size;
  for (int64_t i = 0; i < size; ++i) table[i] = root_of_unity<T>(i, size);
  for (int64_t i = 0; layout.is_packed && i < points; ++i) {
    table[layout.unpacking_roots_at() + i] = root_of_unity<T>(i, 2 * points);
  }
  if (!layout.is_convolution()) return;
  FftPoint<T>*chirp = table + layout.chirp_at(), *filter = table + layout.filter_at();
  for (int64_t i = 0; i < size; ++i) filter[i] = {};
  for (int64_t i = 0; i < points; ++i) {
    chirp[i] = root_of_unity<T>(i * i % (2 * points), 2 * points);
    filter[order[i]] = filter[order[(size - i) % size]] = chirp[i].conjugate().scaled(1 / static_cast<T>(size));
  }
  FftStages<T, T>::run(filter, size, table);
}

// (i64 length, i64: whether the signal is real) -> i32 order, table[n, 2] of f32 or f64
inline Status fft_plan(Call& call) {
  const int64_t length = *call.operands[0].data<int64_t>();
  if (length > 1 << 28) return call.fail("a transform of length ", length, " is too long");
  const FftLayout layout(length < 1 ? 1 : length, *call.operands[1].data<int64_t>() != 0);
  call.results[0].sizes()[0] = layout.size;
  call.results[1].sizes()[0] = layout.table_size();
  int32_t* order = call.allocate<int32_t>(0);
  if (order == nullptr || call.allocate<void>(1) == nullptr) return call.out_of_memory();
  write_fft_order(order, layout.size);
  const Tensor& table = call.results[1];
  table.type() == Type::F32 ? write_fft_table(table.data<FftPoint<float>>(), layout, order)
                            : write_fft_table(table.data<FftPoint<double>>(), layout, order);
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
