// Plans for products of 8- or 16-bit integers with constant 8-bit weights, on a CPU with a widening dot product.
//
// A tile first copies its rows to the stack, as flat runs of the type that the instruction takes. That copy deals
// with windows, padding and odd depths, so the loop after it is the same for every convolution and dense layer. The
// rows then serve all the panels. Zero points cost nothing there: with x = e + z, the sum of x * w is that of e * w
// plus z times the sum of w, which is a constant that the accumulator starts from, along with the bias.
// No instruction that saturates is used, so the sums are exact, and wrap as the formula's do.
#pragma once

#include "compiler/lowering/schedule/plan_context.h"

namespace ingot::lowering {

// Empty for any other kernel, which is then unchanged.
std::optional<IntegerTiles> plan_integer_tiles(Kernel& kernel, const PlanContext& context);

}  // namespace ingot::lowering
