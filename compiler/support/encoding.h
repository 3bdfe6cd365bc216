// Text files as editors save them.
#pragma once

#include <string>

namespace ingot {

// UTF-8 with no byte order mark, from the encoding that the mark names. Bytes with no mark stay as they are.
std::string decode_text(std::string bytes);

}  // namespace ingot
