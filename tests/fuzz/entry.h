// libFuzzer's entry point. Each fuzzer defines `fuzz`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

void fuzz(std::string_view input);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
