// Tells files apart by their content.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

// The first 128 bits of the BLAKE3 hash, in hexadecimal.
std::string digest(std::string_view bytes);
// Throws UserError.
std::string digest_of_file(const std::string& path);

}  // namespace ingot
