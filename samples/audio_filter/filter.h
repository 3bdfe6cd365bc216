// The model with all of its memory. It has no allocator, so nothing can allocate, and it is safe on an audio thread.
#pragma once

#include <array>

#include "denoiser.hpp"

class Filter {
 public:
  // The output lags the input by one frame.
  using Frame = std::array<float, 128>;

  Filter() = default;
  // The instance lives in this object's own buffers.
  Filter(Filter&&) = delete;

  ingot::Status process(const Frame& in, Frame& out) {
    denoiser::Inputs inputs;
    inputs.samples = {in, {static_cast<int64_t>(in.size())}};
    denoiser::Outputs outputs;
    outputs.filtered.use_buffer(out.data(), out.size());
    return model_.run(inputs, outputs);
  }

 private:
  ingot_options options() {
    ingot_options fixed = INGOT_OPTIONS_INIT;
    fixed.state = state_;
    fixed.state_bytes = sizeof state_;
    fixed.scratch = scratch_;
    fixed.scratch_bytes = sizeof scratch_;
    return fixed;
  }

  alignas(DENOISER_ALIGNMENT) unsigned char state_[DENOISER_STATE_BYTES];
  alignas(DENOISER_ALIGNMENT) unsigned char scratch_[DENOISER_SCRATCH_BYTES];
  denoiser::Model model_{options()};
};
