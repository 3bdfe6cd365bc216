// WAV files of 16-bit PCM.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

class WavReader {
 public:
  explicit WavReader(Text file) : rest_(file) {}

  // Returns what is wrong, or null.
  const char* read() {
    if (!is(take(4), "RIFF") || (take(4), !is(take(4), "WAVE"))) return "it does not start with RIFF and WAVE";
    // Some writers put padding or metadata first.
    while (!is(take(4), "fmt ") && !is_cut_short_) take(number<uint32_t>());
    if (const char* problem = read_format()) return problem;
    while (rest_.size > 0 && !is_cut_short_) {
      const bool is_data = is(take(4), "data");
      const int64_t size = number<uint32_t>();
      if (size > INT32_MAX) return "a chunk is too large";
      if (is_data && samples.data != nullptr) return "it has two data chunks";
      if (is_data) samples = take(size - size % (2 * channels));
      // As in TensorFlow, a last chunk of another kind may be cut short.
      if (!is_data) take(size < rest_.size ? size : rest_.size);
    }
    return is_cut_short_ ? kCutShort : samples.data == nullptr ? "it has no data chunk" : nullptr;
  }

  int64_t channels = 0;
  uint32_t sample_rate = 0;
  Text samples{};

 private:
  static constexpr const char* kCutShort = "it is cut short";

  static bool is(Text tag, const char* wanted) { return same_text(tag, {wanted, 4}); }

  Text take(int64_t count) {
    is_cut_short_ |= count > rest_.size;
    const Text taken{rest_.data, is_cut_short_ ? 0 : count};
    rest_ = text_from(rest_, taken.size);
    return taken;
  }

  template <typename T>
  T number() {
    const Text bytes = take(sizeof(T));
    return is_cut_short_ ? 0 : read_unaligned<T>(bytes.data);
  }

  const char* read_format() {
    const auto size = number<uint32_t>();
    const auto format = number<uint16_t>();
    channels = number<uint16_t>();
    sample_rate = number<uint32_t>();
    const auto bytes_per_second = number<uint32_t>();
    const auto frame_bytes = number<uint16_t>();
    const auto bits = number<uint16_t>();
    if (size == 18) take(2);
    if (is_cut_short_) return kCutShort;
    if ((size != 16 && size != 18) || format != 1 || bits != 16) return "its samples are not 16-bit PCM";
    const bool agrees =
        channels > 0 && frame_bytes == 2 * channels && bytes_per_second == uint64_t{frame_bytes} * sample_rate;
    return agrees ? nullptr : "the numbers in its header disagree";
  }

  Text rest_;
  bool is_cut_short_ = false;
};

// (file, [frames, channels] wanted, each or -1) -> f32[frames, channels], i32 sample rate.
// Missing frames are silent, and missing channels repeat the last.
inline Status wav_decode(Call& call) {
  WavReader wav(text_operand(call, 0));
  if (const char* problem = wav.read()) return call.fail("cannot decode the WAV file: ", problem);
  const int64_t stored = wav.samples.size / (2 * wav.channels);
  if (int_operand(call, 1, 0) < 0) call.results[0].sizes()[0] = stored;
  if (int_operand(call, 1, 1) < 0) call.results[0].sizes()[1] = wav.channels;
  const int64_t frames = call.results[0].size(0), channels = call.results[0].size(1);
  float* audio = call.allocate<float>(0);
  if (audio == nullptr && call.results[0].buffer_address != 0) return call.out_of_memory();
  const auto sample = [&](int64_t index) { return read_unaligned<int16_t>(wav.samples.data + 2 * index) * 0x1p-15f; };
  const int64_t kept = stored < frames ? stored : frames;
  if (channels == wav.channels) {
    for (int64_t i = 0; i < kept * channels; ++i) audio[i] = sample(i);
  } else {
    for (int64_t frame = 0; frame < kept; ++frame) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        audio[frame * channels + channel] =
            sample(frame * wav.channels + (channel < wav.channels ? channel : wav.channels - 1));
      }
    }
  }
  for (int64_t i = kept * channels; i < frames * channels; ++i) audio[i] = 0;
  *call.results[1].data<int32_t>() = static_cast<int32_t>(wav.sample_rate);
  return kOk;
}

// (i16[frames, channels], i32 sample rate) -> file
inline Status wav_encode(Call& call) {
  const Text samples{call.operands[0].data<char>(), 2 * call.operands[0].count()};
  const int64_t channels = call.operands[0].size(1), rate = *call.operands[1].data<int32_t>();
  return write_strings(call, [&](int64_t, TextWriter& out) {
    const auto add_number = [&](int64_t number, int64_t bytes) {
      out.add(Text{reinterpret_cast<char*>(&number), bytes});
    };
    out.add("RIFF");
    add_number(36 + samples.size, 4);
    out.add("WAVEfmt ");
    add_number(16, 4);
    add_number(1, 2);
    add_number(channels, 2);
    add_number(rate, 4);
    add_number(2 * channels * rate, 4);
    add_number(2 * channels, 2);
    add_number(16, 2);
    out.add("data");
    add_number(samples.size, 4);
    out.add(samples);
    return kOk;
  });
}

}  // namespace
}  // namespace ingot::rt
