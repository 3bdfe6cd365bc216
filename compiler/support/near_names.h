// "Did you mean": the names that a mistyped one may stand for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

// Nearest first. A name is near if it is a few edits away, in any letter case, or if it is the same but for its
// scope: "tower_0/dense/kernel" is near "model/dense/kernel" and "kernel".
std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates, int most = 3);

// "'a', 'b' and 3 more"
std::string quoted_list(const std::vector<std::string>& names, int most = 10);

}  // namespace ingot
