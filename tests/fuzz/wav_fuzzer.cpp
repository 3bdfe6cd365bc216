// The input is a WAV file.
#include "runtime/kernels/wav.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/harness.h"

using namespace ingot::rt;

void fuzz(std::string_view input) {
  Harness h;
  for (const Sizes& wanted : {Sizes{-1, -1}, Sizes{5, 3}, Sizes{-1, 1}}) {
    h.run(wav_decode, {h.text(input), h.ints(wanted)}, {h.result(Type::F32, wanted), h.result(Type::I32, {})});
  }
}
