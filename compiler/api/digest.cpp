#include "compiler/api/digest.h"

#include <fmt/core.h>
#include <llvm-c/blake3.h>

#include <algorithm>
#include <array>

#include "compiler/support/files.h"

namespace ingot {
namespace {

class Hasher {
 public:
  Hasher() { llvm_blake3_hasher_init(&state_); }
  void add(std::string_view bytes) { llvm_blake3_hasher_update(&state_, bytes.data(), bytes.size()); }

  std::string finish() const {
    std::array<uint8_t, 16> hash{};
    llvm_blake3_hasher_finalize(&state_, hash.data(), hash.size());
    std::string text;
    for (const uint8_t byte : hash) text += fmt::format("{:02x}", byte);
    return text;
  }

 private:
  llvm_blake3_hasher state_;
};

}  // namespace

std::string digest(std::string_view bytes) {
  Hasher hasher;
  hasher.add(bytes);
  return hasher.finish();
}

std::string digest_of_file(const std::string& path) {
  constexpr int64_t kPieceBytes = 1 << 20;
  const InputFile file(path);
  Hasher hasher;
  for (int64_t at = 0; at < file.size(); at += kPieceBytes) {
    hasher.add(file.read(at, std::min(kPieceBytes, file.size() - at)));
  }
  return hasher.finish();
}

}  // namespace ingot
