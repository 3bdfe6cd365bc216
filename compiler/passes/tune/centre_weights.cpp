#include "compiler/passes/tune/centre_weights.h"

#include <cmath>
#include <map>
#include <numeric>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"
#include "compiler/passes/tune/float_layers.h"
#include "compiler/passes/tune/int8_weights.h"

namespace ingot::passes {
namespace {

// With fewer, the second product would cost too much beside the first.
constexpr int64_t kLeastColumns = 256;
// Of the weights' sum of squares.
constexpr double kLeastCommonShare = 1.0 / 16;

struct Centred {
  Array weights, means, spreads;
};

// Empty if the columns have too little in common, or are not finite.
std::optional<Centred> centre(const Array& matrix, int channel_axis) {
  const std::span<const float> values = matrix.elements<float>();
  const int64_t depth = matrix.shape()[1 - channel_axis];
  const auto columns = static_cast<double>(matrix.shape()[channel_axis]);
  const auto for_each_weight = [&](auto action) {
    for (int64_t row = 0, i = 0; row < matrix.shape()[0]; ++row) {
      for (int64_t column = 0; column < matrix.shape()[1]; ++column) action(i++, channel_axis == 0 ? column : row);
    }
  };
  std::vector<double> means(depth), spreads(depth);
  for_each_weight([&](int64_t i, int64_t k) { means[k] += values[i]; });
  for (double& mean : means) mean /= columns;
  for_each_weight([&](int64_t i, int64_t k) { spreads[k] += (values[i] - means[k]) * (values[i] - means[k]); });
  const double common = std::inner_product(means.begin(), means.end(), means.begin(), 0.0) * columns;
  const double whole = std::accumulate(spreads.begin(), spreads.end(), common);
  if (!(common > whole * kLeastCommonShare)) return {};

  for (double& spread : spreads) spread = std::sqrt(spread / columns);
  Centred result{Array(DType::F32, matrix.shape()), Array::from_doubles(DType::F32, {depth}, means),
                 Array::from_doubles(DType::F32, {depth}, spreads)};
  const std::span<float> weights = result.weights.elements<float>();
  for_each_weight([&](int64_t i, int64_t k) {
    weights[i] = spreads[k] > 0 ? static_cast<float>((values[i] - means[k]) / spreads[k]) : 0;
  });
  return result;
}

class CentreWeights : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  const std::optional<Centred>& centred(const FloatProduct& product) {
    const Array& matrix = *product.weights.value()->constant;
    const std::tuple key(matrix.data(), matrix.shape(), product.channel_axis);
    if (!made_.contains(key)) made_.emplace(key, std::pair(matrix, centre(widened(matrix), product.channel_axis)));
    return made_.at(key).second;
  }

  Expr rewrite_product(const Expr& sum, const Shape& domain) {
    const std::optional<FloatProduct> product = match_float_product(sum, Quantize::Dynamic);
    if (!product || product->is_inside || product->weights.args().size() != 2 || reduced_axes(sum).size() != 1)
      return sum;
    const Expr k = reduced_axes(sum)[0];
    const Expr& column = product->weights.arg(product->channel_axis);
    const bool is_plain = product->weights.arg(1 - product->channel_axis) == k && column.is(ExprKind::Index) &&
                          column.arg(0).as_int().value_or(0) >= kLeastColumns;
    if (!is_plain || !centred(*product)) return sum;

    Builder& b = builder();
    const Centred& parts = *centred(*product);
    const Expr& x = product->activation;
    const Expr scaled = tabulate(b, x * load(b.constant(parts.spreads), {k}), join_axes({indices(domain), {k}}));
    const Expr common = tabulate(b, reduce(Reducer::Sum, {k}, x * load(b.constant(parts.means), {k})), indices(domain));
    return reduce(Reducer::Sum, {k}, scaled * load(b.constant(parts.weights), product->weights.args())) + common;
  }

  void rewrite(const Op& op) override {
    if (float_products(op, Quantize::Dynamic).empty()) return copy(op);
    const Shape domain = builder().resolve(map(op.domain));
    Exprs formulas = builder().resolve(map(op.exprs));
    for (Expr& formula : formulas) formula = substitute(formula, indices(domain));
    formulas = transform(formulas, [&](const Expr& expr, auto) {
      // What a guard protects must stay under it.
      return expr.is(ExprKind::When) ? expr : expr.is(ExprKind::Reduce) ? rewrite_product(expr, domain) : Expr();
    });
    bind(op.results, builder().compute_all(domain, formulas));
  }

  // Each original is held so that its address stays its own.
  std::map<std::tuple<const std::byte*, Ints, int>, std::pair<Array, std::optional<Centred>>> made_;
};

}  // namespace

void centre_weights(Program& program) { CentreWeights(program).run(); }

}  // namespace ingot::passes
