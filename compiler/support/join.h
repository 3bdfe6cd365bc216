// A list as text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

inline std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i > 0 ? separator : "").append(parts[i]);
  return text;
}

}  // namespace ingot
