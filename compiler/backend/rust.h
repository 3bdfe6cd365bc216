// NAME.rs: a safe Rust wrapper of the C API.
#pragma once

#include <string>

#include "compiler/backend/common/blueprint.h"

namespace ingot {

std::string rust_module(const Blueprint& blueprint);

}  // namespace ingot
