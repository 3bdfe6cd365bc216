// Where a model is.
#pragma once

#include <string>
#include <vector>

namespace ingot {

struct LoadOptions {
  std::string model;
  // These two are empty for a format that is one file.
  std::string checkpoint;
  std::vector<std::string> tags;
};

}  // namespace ingot
