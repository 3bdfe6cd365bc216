// The messages of a compiled library, in which each "{}" shows a number.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

// `text` as part of such a message, with its braces escaped.
inline std::string literal_message(std::string_view text) {
  std::string message;
  for (const char letter : text) message.append(letter == '{' ? 2 : 1, letter);
  return message;
}

}  // namespace ingot
