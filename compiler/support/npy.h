// NumPy's .npy format, in which each member of an .npz file is stored.
#pragma once

#include <string>
#include <string_view>

#include "compiler/support/array.h"

namespace ingot {

// Throws UserError.
Array decode_npy(std::string_view bytes);
std::string encode_npy(const Array& array);

}  // namespace ingot
