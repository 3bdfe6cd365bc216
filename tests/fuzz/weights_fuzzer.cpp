// The input is a count of blocks, then pairs of bytes: where to damage a weights file, and how. The file must be taken
// if it is whole, and only then.
#include <cstdlib>
#include <cstring>
#include <vector>

#include "runtime/weights_file.h"
#include "tests/fuzz/entry.h"

using namespace ingot::rt;

void fuzz(std::string_view input) {
  if (input.empty()) return;
  constexpr uint64_t kCodeId = 7;
  const size_t weight_bytes = (input[0] & 3) * kWeightsBlockBytes;
  std::vector<uint8_t> whole(sizeof(WeightsHeader) + weight_bytes);
  // Real weights have long runs of zeros too.
  if (input[0] & 4) input.copy(reinterpret_cast<char*>(whole.data() + sizeof(WeightsHeader)), weight_bytes);
  WeightsChecksum checksum;
  checksum.add(whole.data() + sizeof(WeightsHeader), weight_bytes);
  const WeightsHeader header{kWeightsMagic, kWeightsVersion, kCodeId, weight_bytes, checksum.value()};
  std::memcpy(whole.data(), &header, sizeof header);

  std::vector<uint8_t> file = whole;
  for (size_t i = 1; i + 1 < input.size(); i += 2) {
    const auto at = static_cast<uint8_t>(input[i]), byte = static_cast<uint8_t>(input[i + 1]);
    if (at < file.size()) file[at] ^= byte;
    if (at == 255) file.resize(byte);
  }
  void* memory = nullptr;
  if (posix_memalign(&memory, alignof(WeightsHeader), file.size()) != 0) return;
  std::copy(file.begin(), file.end(), static_cast<uint8_t*>(memory));
  if ((checked_weights(memory, file.size(), kCodeId) != nullptr) != (file == whole)) std::abort();
  std::free(memory);
}
