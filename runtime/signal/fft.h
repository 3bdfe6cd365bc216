// Fourier transforms of any length.
//
// A length whose prime factors are small is transformed in place, by decimation in time. Any other becomes a
// convolution of power-of-two length (Bluestein's method). A real signal of even length is packed into half as many
// complex points. Each SIMD lane holds another signal, so the arithmetic needs no shuffles.
//
// The permutation and the roots of unity are a plan, which the kernel fft_plan makes: at compile time, if the length
// is known then.
#pragma once

#include "runtime/vector_width.h"

namespace ingot::rt {
namespace {

template <typename T>
struct FftPoint {
  T re, im;

  FftPoint operator+(const FftPoint& other) const { return {re + other.re, im + other.im}; }
  FftPoint operator-(const FftPoint& other) const { return {re - other.re, im - other.im}; }
  template <typename Scalar>
  FftPoint operator*(const FftPoint<Scalar>& other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  template <typename Scalar>
  FftPoint scaled(Scalar factor) const {
    return {re * factor, im * factor};
  }
  FftPoint conjugate() const { return {re, -im}; }
  FftPoint times_minus_i() const { return {im, -re}; }
};

constexpr int64_t kLargestRadix = 13;

// The radix of the next stage, or 0 if no small one divides what remains.
inline int64_t next_radix(int64_t remaining) {
  if (remaining % 4 == 0) return 4;
  for (int32_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (static_cast<int32_t>(remaining) % radix == 0) return radix;
  }
  return 0;
}

// The sizes of a plan, and where its parts lie in its table of complex numbers. The table starts with `size` roots.
struct FftLayout {
  FftLayout(int64_t length, bool is_real) : is_packed(is_real && length % 2 == 0), points(length >> is_packed) {
    int64_t remaining = points;
    while (remaining > 1 && next_radix(remaining) != 0) remaining /= next_radix(remaining);
    size = remaining > 1 ? 1 : points;
    while (remaining > 1 && size < 2 * points - 1) size *= 2;
  }

  bool is_convolution() const { return size != points; }
  int64_t unpacking_roots_at() const { return size; }
  int64_t chirp_at() const { return size + (is_packed ? points : 0); }
  int64_t filter_at() const { return chirp_at() + points; }
  int64_t table_size() const { return is_convolution() ? filter_at() + size : chirp_at(); }

  bool is_packed;
  // The complex points to transform, and the length of the in-place transform that does it.
  int64_t points, size;
};

// The in-place transform of points that are already in the plan's order.
template <typename Lanes, typename T>
class FftStages {
 public:
  using Point = FftPoint<Lanes>;

  __attribute__((always_inline)) static void run(Point* points, int64_t size, const FftPoint<T>* roots) {
    for (int64_t span = 1; span < size;) {
      const int64_t radix = next_radix(size / span), step = size / span / radix;
      for (Point* block = points; block < points + size; block += span * radix) {
        if (radix == 4) {
          radix_4(block, span, block[span], block[2 * span], block[3 * span]);
          for (int64_t k = 1; k < span; ++k) {
            Point* p = block + k;
            radix_4(p, span, p[span] * roots[k * step], p[2 * span] * roots[2 * k * step],
                    p[3 * span] * roots[3 * k * step]);
          }
        } else if (radix == 2) {
          for (int64_t k = 0; k < span; ++k) {
            const Point even = block[k], odd = block[k + span] * roots[k * step];
            block[k] = even + odd;
            block[k + span] = even - odd;
          }
        } else {
          for (int64_t k = 0; k < span; ++k) odd_radix(block + k, span, radix, roots, k * step, span * step);
        }
      }
      span *= radix;
    }
  }

 private:
  __attribute__((always_inline)) static void radix_4(Point* p, int64_t span, const Point& b, const Point& c,
                                                     const Point& d) {
    const Point even_sum = p[0] + c, even_difference = p[0] - c, odd_sum = b + d,
                odd_difference = (b - d).times_minus_i();
    p[0] = even_sum + odd_sum;
    p[span] = even_difference + odd_difference;
    p[2 * span] = even_sum - odd_sum;
    p[3 * span] = even_difference - odd_difference;
  }

  // Inputs q and radix - q meet conjugate roots, so their sum and difference need only real factors.
  __attribute__((always_inline)) static void odd_radix(Point* p, int64_t span, int64_t radix, const FftPoint<T>* roots,
                                                       int64_t twiddle, int64_t turn) {
    Point sums[kLargestRadix / 2], differences[kLargestRadix / 2];
    const Point first = p[0];
    for (int64_t q = 1; 2 * q < radix; ++q) {
      const Point low = p[q * span] * roots[q * twiddle], high = p[(radix - q) * span] * roots[(radix - q) * twiddle];
      sums[q - 1] = low + high;
      differences[q - 1] = (high - low).times_minus_i();
      p[0] = p[0] + sums[q - 1];
    }
    for (int64_t out = 1; 2 * out < radix; ++out) {
      Point shared = first, opposed{};
      for (int64_t q = 1, angle = out; 2 * q < radix; ++q, angle += out - (angle + out >= radix ? radix : 0)) {
        shared = shared + sums[q - 1].scaled(roots[angle * turn].re);
        opposed = opposed + differences[q - 1].scaled(roots[angle * turn].im);
      }
      p[out * span] = shared + opposed;
      p[(radix - out) * span] = shared - opposed;
    }
  }
};

template <typename T, int kBytes>
struct FftLanes {
  typedef T Type __attribute__((vector_size(kBytes)));
};

template <typename T>
struct FftLanes<T, 0> {
  using Type = T;
};

// Transforms `kLanes` signals at a time.
template <typename T, typename Width>
class Fft {
 public:
  using Lanes = typename FftLanes<T, Width::kBytes>::Type;
  using Point = FftPoint<Lanes>;
  static constexpr int64_t kLanes = Width::kBytes ? Width::kBytes / sizeof(T) : 1;

  // The call's last two operands are the plan.
  Fft(Call& call, int64_t length, bool is_real)
      : length_(length),
        layout_(length, is_real),
        order_(call.operands[call.operand_count - 2].data<int32_t>()),
        table_(call.operands[call.operand_count - 1].data<FftPoint<T>>()),
        work_(new_points(call, layout_.size + 1)),
        spare_(layout_.is_convolution() ? new_points(call, layout_.size) : work_) {}

  bool has_memory() const { return work_ != nullptr && spare_ != nullptr; }

  // For each batch of rows, calls `read(row, lane)`, then `transform()`, then `write(row, lane)`.
  template <typename Read, typename Transform, typename Write>
  void for_each_row(int64_t rows, Read read, Transform transform, Write write) {
    // Idle lanes must hold numbers, since garbage could be slow.
    for (int64_t i = 0; rows < kLanes && i <= layout_.size; ++i) work_[i] = Point{};
    for (int64_t first = 0; first < rows; first += kLanes) {
      const int64_t lanes = rows - first < kLanes ? rows - first : kLanes;
      for (int64_t lane = 0; lane < lanes; ++lane) read(first + lane, lane);
      transform();
      for (int64_t lane = 0; lane < lanes; ++lane) write(first + lane, lane);
    }
  }

  void set_input(int64_t index, int64_t lane, FftPoint<T> point) {
    T* parts = reinterpret_cast<T*>(work_ + order_[index]);
    parts[lane] = point.re;
    parts[kLanes + lane] = point.im;
  }

  FftPoint<T> output(int64_t index, int64_t lane) const {
    const T* parts = reinterpret_cast<const T*>(work_ + index);
    return {parts[lane], parts[kLanes + lane]};
  }

  void transform() {
    if (layout_.is_convolution()) return convolve();
    run_stages(work_);
  }

  // `T sample(index)` gives the real signal.
  template <typename Sample>
  void set_real_input(int64_t lane, Sample sample) {
    if (layout_.is_packed) {
      for (int64_t i = 0; i < layout_.points; ++i) set_input(i, lane, {sample(2 * i), sample(2 * i + 1)});
    } else {
      for (int64_t i = 0; i < length_; ++i) set_input(i, lane, {sample(i), 0});
    }
  }

  // Leaves length / 2 + 1 outputs.
  void transform_real() {
    transform();
    if (!layout_.is_packed) return;
    const int64_t points = layout_.points;
    work_[points] = work_[0];
    Width::run([&] {
      for (int64_t k = 0; 2 * k <= points; ++k) {
        const Point low = work_[k].scaled(T{0.5}), high = work_[points - k].conjugate().scaled(T{0.5});
        const Point even = low + high, odd = (low - high).times_minus_i() * table_[layout_.unpacking_roots_at() + k];
        work_[k] = even + odd;
        work_[points - k] = (even - odd).conjugate();
      }
    });
  }

  // Sets the input whose transform() gives real_output() for a spectrum of length / 2 + 1 bins.
  void set_spectrum(int64_t lane, const FftPoint<T>* bins) {
    const int64_t points = layout_.points;
    // A real signal's first bin, and its last if the length is even, have no imaginary part.
    set_input(0, lane, {bins[0].re, 0});
    if (layout_.is_packed) set_input(0, lane, {bins[0].re + bins[points].re, bins[points].re - bins[0].re});
    for (int64_t k = 1; 2 * k <= points; ++k) {
      if (layout_.is_packed) {
        const FftPoint<T> low = bins[k].conjugate(), high = bins[points - k], even = low + high;
        const FftPoint<T> odd = (low - high).times_minus_i() * table_[layout_.unpacking_roots_at() + k];
        set_input(k, lane, even + odd);
        set_input(points - k, lane, (even - odd).conjugate());
      } else {
        set_input(k, lane, bins[k].conjugate());
        set_input(points - k, lane, bins[k]);
      }
    }
  }

  // Not yet divided by the length.
  T real_output(int64_t index, int64_t lane) const {
    if (!layout_.is_packed) return output(index, lane).re;
    return index % 2 == 0 ? output(index / 2, lane).re : -output(index / 2, lane).im;
  }

 private:
  static Point* new_points(Call& call, int64_t count) {
    const uint64_t address = to_word(call.temporary<Point>(count + 1));
    return from_word<Point>((address + sizeof(Lanes) - 1) / sizeof(Lanes) * sizeof(Lanes));
  }

  __attribute__((noinline)) void run_stages(Point* points) const {
    Width::run([&] { FftStages<Lanes, T>::run(points, layout_.size, table_); });
  }

  // Multiplies by the chirp, convolves with its conjugate, and multiplies by it again.
  void convolve() {
    const FftPoint<T>*chirp = table_ + layout_.chirp_at(), *filter = table_ + layout_.filter_at();
    Width::run([&] {
      for (int64_t i = 0; i < layout_.size; ++i)
        work_[order_[i]] = i < layout_.points ? work_[order_[i]] * chirp[i] : Point{};
      run_stages(work_);
      for (int64_t i = 0; i < layout_.size; ++i) spare_[order_[i]] = (work_[i] * filter[i]).conjugate();
      run_stages(spare_);
      for (int64_t i = 0; i < layout_.points; ++i) work_[i] = spare_[i].conjugate() * chirp[i];
    });
  }

  int64_t length_;
  FftLayout layout_;
  const int32_t* order_;
  const FftPoint<T>* table_;
  Point *work_, *spare_;
};

}  // namespace
}  // namespace ingot::rt
