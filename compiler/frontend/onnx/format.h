// ONNX behind the interface that all formats share.
#pragma once

#include "compiler/frontend/format.h"

namespace ingot::onnx {

Format format();

}  // namespace ingot::onnx
