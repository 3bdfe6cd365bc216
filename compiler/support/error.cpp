#include "compiler/support/error.h"

#include <fmt/core.h>

namespace ingot {

UserError& UserError::detail(std::string_view label, std::string_view text) {
  text_ += fmt::format("\n  {}: {}", label, text);
  return *this;
}

void fail_assertion(const char* file, int line, std::string_view what) {
  throw InternalError(fmt::format("{}:{}: {}", file, line, what));
}

}  // namespace ingot
