// Maxima and averages over sliding windows, channels last.
#pragma once

#include "compiler/tensor/window.h"

namespace ingot::tensor {

// Padding takes no part.
ir::Value* pool(ir::Builder& b, ir::Reducer reducer, ir::Value* image, const Window& window);
// How many taps of the window at a position (spatial axes only) lie inside the image.
ir::Expr taps_inside(const Window& window, const ir::Exprs& position);
// For floats. Padding is left out of the divisor, which is the number of taps inside `counted`.
ir::Value* average_pool(ir::Builder& b, ir::Value* image, const Window& window, const Window& counted);
inline ir::Value* average_pool(ir::Builder& b, ir::Value* image, const Window& window) {
  return average_pool(b, image, window, window);
}
// i64: the least `place` of a position in the image that holds its window's maximum.
ir::Value* places_of_maxima(ir::Builder& b, ir::Value* image, const Window& window, ir::Value* maxima,
                            FunctionRef<ir::Expr(const ir::Exprs& source)> place);

}  // namespace ingot::tensor
