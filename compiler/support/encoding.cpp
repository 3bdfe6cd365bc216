#include "compiler/support/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

namespace ingot {

std::string decode_text(std::string bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  int32_t mark = 0;
  UErrorCode status = U_ZERO_ERROR;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
  if (encoding == nullptr) return bytes;
  std::string text;
  return icu::UnicodeString(bytes.data() + mark, size - mark, encoding).toUTF8String(text);
}

}  // namespace ingot
