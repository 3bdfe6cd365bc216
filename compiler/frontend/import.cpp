#include "compiler/frontend/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "compiler/frontend/limits.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

std::optional<ir::InputSize> parse_size(std::string_view text) {
  const auto number = [](std::string_view digits) -> std::optional<int64_t> {
    int64_t value = -1;
    const char* end = digits.data() + digits.size();
    const bool is_whole = std::from_chars(digits.data(), end, value).ptr == end;
    return is_whole && value >= 0 && value <= ir::kMaxSize ? std::optional(value) : std::nullopt;
  };
  ir::InputSize size;
  if ((size.fixed = number(text))) return size;
  if (const size_t bound = text.find("<="); bound != text.npos) {
    if (!(size.bound = number(text.substr(bound + 2)))) return std::nullopt;
    text = text.substr(0, bound);
  }
  if (text == "?") return size;
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  const auto is_in_name = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  if (text.empty() || !is_letter(text[0]) || !std::all_of(text.begin(), text.end(), is_in_name)) return std::nullopt;
  size.name = text;
  return size;
}

}  // namespace

InputRequest parse_input_request(std::string_view text) {
  // The "=" of a bound does not count.
  size_t equals = text.rfind('=');
  while (equals != text.npos && equals > 0 && text[equals - 1] == '<') equals = text.rfind('=', equals - 1);
  InputRequest request{std::string(text.substr(0, equals))};
  if (request.name.empty()) throw UserError(fmt::format("--input '{}' has no name", text));
  if (equals == text.npos) return request;
  request.sizes.emplace();
  const std::string_view dims = text.substr(equals + 1);
  for (size_t start = 0; !dims.empty() && start <= dims.size();) {
    const std::string_view part = dims.substr(start, dims.find(',', start) - start);
    const auto size = parse_size(part);
    if (!size) {
      throw UserError(fmt::format("--input '{}': '{}' is not a size", text, part))
          .help("write sizes with commas between them: 74 is fixed, ? is free, time is named, time<=128 is bounded");
    }
    request.sizes->push_back(*size);
    start += part.size() + 1;
  }
  if (request.sizes->size() > kMaxRank)
    throw UserError(fmt::format("--input '{}' has more than {} axes", text, kMaxRank));
  return request;
}

}  // namespace ingot
