// Random bits: keys from an instance's generator, and the Philox4x32-10 stream of TensorFlow's seeded ops.
#pragma once

#include "runtime/call.h"

namespace ingot::rt {
namespace {

constexpr uint64_t kRandomStep = 0x9e3779b97f4a7c15;

// Moves the generator in the state's first eight bytes on, and returns it as it was.
inline uint64_t advance_generator(Call& call, uint64_t steps) {
  uint64_t before = 0;
  __builtin_memcpy(&before, call.state->data, sizeof before);
  const uint64_t after = before + steps * kRandomStep;
  __builtin_memcpy(call.state->data, &after, sizeof after);
  return before;
}

// i64 steps -> u64
inline Status random_skip(Call& call) {
  *call.results[0].data<uint64_t>() = advance_generator(call, *call.operands[0].data<uint64_t>());
  return kOk;
}

// -> u64[1]. One step of SplitMix64.
inline Status random_key(Call& call) {
  uint64_t key = advance_generator(call, 1) + kRandomStep;
  key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
  key = (key ^ key >> 27) * 0x94d049bb133111eb;
  *call.results[0].data<uint64_t>() = key ^ key >> 31;
  return kOk;
}

// The words of the stream that a call's first operands name: key u64[1] and counter u64[2].
class PhiloxStream {
 public:
  PhiloxStream(const Call& call, uint64_t first_block)
      : key_(*call.operands[0].data<uint64_t>()), counter_(call.operands[1].data<uint64_t>()), block_(first_block) {}

  uint32_t next() {
    if (used_ == 4) refill();
    return words_[used_++];
  }

 private:
  void refill() {
    const uint64_t low = counter_[0] + block_++;
    const uint64_t high = counter_[1] + (low < counter_[0] ? 1 : 0);
    uint32_t a = static_cast<uint32_t>(low), b = static_cast<uint32_t>(low >> 32);
    uint32_t c = static_cast<uint32_t>(high), d = static_cast<uint32_t>(high >> 32);
    uint32_t key_low = static_cast<uint32_t>(key_), key_high = static_cast<uint32_t>(key_ >> 32);
    for (int round = 0; round < 10; ++round) {
      const uint64_t from_a = uint64_t{0xd2511f53} * a;
      const uint64_t from_c = uint64_t{0xcd9e8d57} * c;
      a = static_cast<uint32_t>(from_c >> 32) ^ b ^ key_low;
      b = static_cast<uint32_t>(from_c);
      c = static_cast<uint32_t>(from_a >> 32) ^ d ^ key_high;
      d = static_cast<uint32_t>(from_a);
      key_low += 0x9e3779b9;
      key_high += 0xbb67ae85;
    }
    words_[0] = a;
    words_[1] = b;
    words_[2] = c;
    words_[3] = d;
    used_ = 0;
  }

  uint64_t key_;
  const uint64_t* counter_;
  uint64_t block_;
  uint32_t words_[4] = {};
  int used_ = 4;
};

// key, counter -> u32[count]
inline Status philox_words(Call& call) {
  PhiloxStream stream(call, 0);
  const int64_t count = call.results[0].size(0);
  for (int64_t i = 0; i < count; ++i) call.results[0].data<uint32_t>()[i] = stream.next();
  return kOk;
}

// key, counter -> f32[count] or f64[count]: normal values within two deviations, by Box-Muller and rejection.
// As in TensorFlow, each 16 bytes of the result draw from their own stretch of the stream, 64 blocks a value.
inline Status truncated_normal(Call& call) {
  const Tensor& result = call.results[0];
  const bool is_double = result.type() == Type::F64;
  const int64_t group = is_double ? 2 : 4;
  for (int64_t done = 0; done < result.size(0);) {
    PhiloxStream stream(call, static_cast<uint64_t>(done) * 64);
    const auto uniform = [&] {
      const uint64_t word = stream.next();
      if (!is_double) return static_cast<double>(word & 0x7fffff) * 0x1p-23;
      return static_cast<double>((word & 0xfffff) << 32 | stream.next()) * 0x1p-52;
    };
    const int64_t end = done + group < result.size(0) ? done + group : result.size(0);
    while (done < end) {
      const double first = uniform();
      const double radius = __builtin_sqrt(-2 * __builtin_log(first < 1e-7 ? 1e-7 : first));
      const double angle = 6.283185307179586 * uniform();
      const double pair[] = {radius * __builtin_sin(angle), radius * __builtin_cos(angle)};
      for (const double value : pair) {
        if (done == end || __builtin_fabs(value) >= 2) continue;
        if (is_double) {
          result.data<double>()[done++] = value;
        } else {
          result.data<float>()[done++] = static_cast<float>(value);
        }
      }
    }
  }
  return kOk;
}

// random u32[count] -> i32[count], a Fisher-Yates permutation.
inline Status shuffle_order(Call& call) {
  const auto count = static_cast<uint32_t>(call.results[0].size(0));
  int32_t* order = call.results[0].data<int32_t>();
  for (uint32_t i = 0; i < count; ++i) order[i] = static_cast<int32_t>(i);
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t other = i + call.operands[0].data<uint32_t>()[i] % (count - i);
    const int32_t chosen = order[other];
    order[other] = order[i];
    order[i] = chosen;
  }
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
