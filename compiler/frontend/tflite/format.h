// TFLite and LiteRT models: .tflite files.
#pragma once

#include "compiler/frontend/format.h"

namespace ingot::tflite {

Format format();

}  // namespace ingot::tflite
