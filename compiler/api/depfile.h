// --depfile: a rule that Make, Ninja and CMake all read the same way.
#pragma once

#include <string>
#include <vector>

namespace ingot {

// Writes a rule from `target` to this program and `sources`. A source whose path has a character that one of those
// tools cannot take is listed as a symbolic link to it, in the folder `path` + ".links". Throws UserError.
void write_depfile(const std::string& path, const std::string& target, const std::vector<std::string>& sources);

}  // namespace ingot
