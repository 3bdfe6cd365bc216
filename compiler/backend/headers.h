// The text of NAME.h and NAME.hpp.
#pragma once

#include <string>

#include "compiler/backend/common/blueprint.h"

namespace ingot {

std::string c_header(const Blueprint& blueprint);
std::string cpp_header(const Blueprint& blueprint);

}  // namespace ingot
