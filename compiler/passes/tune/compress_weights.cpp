#include "compiler/passes/tune/compress_weights.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

constexpr int64_t kMinElements = 2048;

struct Compressed {
  // Null if the values do not fit.
  Value* elements = nullptr;
  Value* scales = nullptr;
};

bool is_large_matrix(const Expr& expr) {
  const Value* tensor = expr.is(ExprKind::Load) ? expr.value() : nullptr;
  return tensor && tensor->constant && tensor->dtype() == DType::F32 && tensor->rank() >= 2 &&
         tensor->constant->size() >= kMinElements;
}

class CompressWeights : public Rewriter {
 public:
  CompressWeights(Program& program, DType storage, const std::vector<std::string>& float_nodes)
      : Rewriter(program), storage_(storage), float_nodes_(float_nodes) {}

 private:
  bool prepare(const Function&) override {
    made_.clear();
    return true;
  }

  Compressed compress(const Array& weights, int channel_axis) {
    const std::span<const float> values = weights.elements<float>();
    const double limit = bits_to_double(DType::F32, highest_bits(DType::F32));
    const double largest = storage_ == DType::F16 ? bits_to_double(DType::F16, highest_bits(DType::F16)) : limit;
    if (!std::all_of(values.begin(), values.end(), [&](float value) { return std::abs(value) <= largest; })) return {};
    auto& [narrow, scales] = arrays_[{weights.data(), storage_ == DType::F16 ? 0 : channel_axis}];
    if (narrow.size() == 0) {
      originals_.push_back(weights);
      narrow = Array(storage_, weights.shape());
      const int64_t channels = weights.shape()[channel_axis];
      const int64_t run = element_count({weights.shape().begin() + channel_axis + 1, weights.shape().end()});
      scales = Array(DType::F32, {channels});
      const auto scale_of = [&, all = scales.elements<float>()](int64_t i) -> float& {
        return all[i / run % channels];
      };
      for (int64_t i = 0; i < narrow.size(); ++i) scale_of(i) = std::max(scale_of(i), std::abs(values[i]) / INT8_MAX);
      for (int64_t i = 0; i < narrow.size(); ++i) {
        narrow.set_bits(i, bits_from_double(
                               storage_, storage_ == DType::F16 ? values[i] : std::nearbyint(values[i] / scale_of(i))));
      }
    }
    return {builder().constant(narrow.reshaped(weights.shape())),
            storage_ == DType::F16 ? nullptr : builder().constant(scales)};
  }

  // The widened element, and its scale. Null if the tensor stays as it is.
  std::pair<Expr, Expr> widen(const Expr& read, int channel_axis, Recurse recurse) {
    const auto [entry, is_new] = made_.emplace(std::pair(read.value(), channel_axis), Compressed());
    if (is_new) entry->second = compress(*read.value()->constant, channel_axis);
    const Compressed& weights = entry->second;
    if (!weights.elements) return {};
    Exprs position;
    for (const Expr& arg : read.args()) position.push_back(recurse(arg));
    return {cast(DType::F32, load(weights.elements, position)),
            weights.scales ? load(weights.scales, {position[channel_axis]}) : one(DType::F32)};
  }

  // In a product the channels are those of the result, so the scale applies once, to the sum.
  Expr rewrite_product(const Expr& sum, Recurse recurse) {
    const Expr& term = sum.arg(0);
    for (int side = 1; side >= 0; --side) {
      const Expr& read = term.arg(side);
      if (!is_large_matrix(read)) continue;
      int axis = read.value()->rank() - 1;
      while (axis >= 0 && (read.arg(axis).inner_mask() != 0 || read.arg(axis).index_mask() == 0)) --axis;
      const auto [element, scale] = axis < 0 ? std::pair<Expr, Expr>() : widen(read, axis, recurse);
      if (!element) continue;
      Exprs inner;
      for (size_t i = 1; i < sum.args().size(); ++i) inner.push_back(recurse(sum.args()[i]));
      return reduce(Reducer::Sum, inner, recurse(term.arg(1 - side)) * element) * scale;
    }
    return {};
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    if (is_product(expr)) {
      const std::vector<Origin>& origins = builder().origins();
      const bool stays = !origins.empty() && std::ranges::count(float_nodes_, origins[0].node) > 0;
      return stays ? Expr() : rewrite_product(expr, recurse);
    }
    // A table whose rows are looked up. Other constants are not weights, and may need all their bits.
    if (!is_large_matrix(expr) || collect({expr.arg(0)}, ExprKind::Load).empty() || expr.arg(0).is_uniform()) return {};
    const auto [element, scale] = widen(expr, 0, recurse);
    return element ? element * scale : Expr();
  }

  DType storage_;
  const std::vector<std::string>& float_nodes_;
  std::map<std::pair<const Value*, int>, Compressed> made_;
  // Shared by all functions. The originals are held so that their addresses stay theirs.
  std::map<std::pair<const void*, int>, std::pair<Array, Array>> arrays_;
  std::vector<Array> originals_;
};

}  // namespace

void compress_weights(Program& program, DType storage, const std::vector<std::string>& float_nodes) {
  CompressWeights(program, storage, float_nodes).run();
}

}  // namespace ingot::passes
