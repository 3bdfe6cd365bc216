// JSON, with keys in the order in which they were added.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ingot {

using Json = nlohmann::ordered_json;

// All ASCII, and with a newline. Names from a model need not be UTF-8, and such bytes are replaced.
inline std::string to_text(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

}  // namespace ingot
