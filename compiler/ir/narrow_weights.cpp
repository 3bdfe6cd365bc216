#include "compiler/ir/narrow_weights.h"

#include "compiler/ir/walk.h"

namespace ingot::ir {
namespace {

// Smaller constants, such as biases, are not worth widening in every call.
constexpr int64_t kMinElements = 256;

bool is_cheap(ExprKind kind) {
  using enum ExprKind;
  return kind == Constant || kind == Cast || kind == Add || kind == Sub || kind == Mul || kind == Div;
}

}  // namespace

bool widens_weights(const Op& op) {
  if (op.kind != OpKind::Compute || op.results.size() != 1 || byte_size(op.result()->dtype()) > 4) return false;
  const std::optional<Ints> shape = static_shape(op.domain);
  const int64_t count = shape ? element_count(*shape) : 0;
  if (count < kMinElements) return false;
  bool reads_narrow = false;
  for (const Expr& leaf : collect(op.exprs, [](const Expr& part) { return !is_cheap(part.kind()); })) {
    const auto is_any = [](const Value*) { return true; };
    if (!leaf.is(ExprKind::Load) || !leaf.value()->constant || mentions(leaf.args(), is_any)) return false;
    if (leaf.value()->constant->size() < count) continue;
    if (leaf.dtype() == DType::Bool || byte_size(leaf.dtype()) >= byte_size(op.result()->dtype())) return false;
    reads_narrow = true;
  }
  return reads_narrow;
}

}  // namespace ingot::ir
