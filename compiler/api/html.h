#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace ingot {

// Names come from the model, so all of them pass through here.
inline std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == 0x7f) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else if (std::string_view("<>&\"'").find(static_cast<char>(byte)) != std::string_view::npos) {
      escaped += fmt::format("&#{};", byte);
    } else {
      escaped += static_cast<char>(byte);
    }
  }
  return escaped;
}

}  // namespace ingot
