// Breaks generated C++ into lines that fit on a screen.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

// Appends one statement and its comment to `text`, indented, in lines of at most 120 columns where that can be done.
// Either may be empty. The comment must be safe in C++.
void append_wrapped(std::string_view code, std::string_view comment, int indent, std::string& text);

}  // namespace ingot
