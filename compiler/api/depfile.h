// --depfile.
#pragma once

#include <string>
#include <vector>

namespace ingot {

std::string format_depfile(const std::string& target, const std::vector<std::string>& sources);

}  // namespace ingot
