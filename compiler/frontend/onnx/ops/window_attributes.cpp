// From a node's attributes to a WindowSpec.
#include "compiler/frontend/onnx/ops/window_attributes.h"

namespace ingot::onnx {

using namespace ir;

Exprs spatial_ints(OpContext& ctx, std::string_view name, size_t count, int64_t least) {
  Ints numbers = ctx.get<Ints>(name, {});
  if (numbers.empty()) numbers.assign(count, least);
  if (numbers.size() != count) ctx.fail(fmt::format("'{}' must have {} numbers, not {}", name, count, numbers.size()));
  for (const int64_t number : numbers) {
    if (number < least || number > kMaxSize) ctx.fail(fmt::format("'{}' cannot hold {}", name, number));
  }
  return to_shape(numbers);
}

WindowSpec read_window(OpContext& ctx, const Exprs& taps) {
  const int count = static_cast<int>(taps.size());
  WindowSpec spec{taps, spatial_ints(ctx, "strides", count, 1), spatial_ints(ctx, "dilations", count, 1),
                  WindowPadding::Explicit};
  Exprs pads = spatial_ints(ctx, "pads", 2 * taps.size(), 0);
  const std::string_view automatic = ctx.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (automatic == "SAME_UPPER") spec.padding = WindowPadding::Same;
  if (automatic == "SAME_LOWER") spec.padding = WindowPadding::SameLower;
  if (automatic != "NOTSET" && !automatic.empty()) pads.assign(pads.size(), 0);
  spec.before = axes_between(pads, 0, count);
  spec.after = axes_from(pads, count);
  return spec;
}

}  // namespace ingot::onnx
