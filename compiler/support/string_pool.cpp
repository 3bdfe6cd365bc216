#include "compiler/support/string_pool.h"

#include <cstring>
#include <limits>
#include <mutex>
#include <string>
#include <unordered_set>

#include "compiler/support/error.h"

namespace ingot {

const void* string_base() {
  static const uint32_t empty_record = 0;
  return &empty_record;
}

Bits intern_string(std::string_view text) {
  if (text.empty()) return 0;
  if (text.size() > std::numeric_limits<int32_t>::max()) throw UserError("a string is longer than 2 GiB");
  const auto length = static_cast<uint32_t>(text.size());
  std::string record(reinterpret_cast<const char*>(&length), sizeof length);
  record += text;

  static std::mutex mutex;
  static std::unordered_set<std::string> records;
  const std::lock_guard lock(mutex);
  const char* address = records.insert(std::move(record)).first->data();
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(string_base());
}

std::string_view string_text(Bits handle) {
  const auto* record = reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(string_base()) + handle);
  uint32_t length = 0;
  std::memcpy(&length, record, sizeof length);
  return {record + sizeof length, length};
}

}  // namespace ingot
