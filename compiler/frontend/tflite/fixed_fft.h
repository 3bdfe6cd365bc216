// The real Fourier transforms of TFLite Micro's signal ops, on int16, int32 or float32.
//
// Integer results are defined by KISS FFT's steps: radix-4 stages and at most one of radix 2, each of which divides by
// its radix. So an integer transform, in either direction, is divided by its length.
#pragma once

#include "compiler/ir/builder.h"

namespace ingot::tflite {

// [rows, length] to [rows, length / 2 + 1, 2], where the last axis is real and imaginary. The length is a power of
// two, and at least 4.
ir::Value* real_fft(ir::Builder& b, ir::Value* signals, int64_t length);
// The other way. Floats are divided by the length too.
ir::Value* inverse_real_fft(ir::Builder& b, ir::Value* spectra, int64_t length);

}  // namespace ingot::tflite
