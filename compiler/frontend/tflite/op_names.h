// The names of TFLite's built-in ops.
#pragma once

#include <string>

namespace ingot::tflite {

// "CONV_2D" for 3. A code that is newer than Ingot gives "BUILTIN_300".
std::string builtin_op_name(int code);

}  // namespace ingot::tflite
