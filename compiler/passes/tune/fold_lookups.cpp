#include "compiler/passes/tune/fold_lookups.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tabulate.h"

namespace ingot::passes {
namespace {

// What is made from one table may be this many times the size of the table and its weights.
constexpr int64_t kMaxGrowth = 4;
// For a whole program.
constexpr int64_t kMaxBytes = 16 << 20;
constexpr int64_t kMaxMultiplications = 4'000'000'000;

// sum[k](table[choice..., k] * weights), where the weights are constant.
struct Lookup {
  Array table;
  Exprs choice;
  Expr weights;
};

bool reads_a_constant(const Expr& expr) { return expr.is(ExprKind::Load) && expr.value()->constant; }

std::optional<Lookup> match(const Expr& sum) {
  if (!is_product(sum) || sum.dtype() != DType::F32 || reduced_axes(sum).size() != 1) return std::nullopt;
  const Expr k = reduced_axes(sum)[0];
  for (int side = 0; side < 2; ++side) {
    const Expr& row = sum.arg(0).arg(side);
    const Expr& weights = sum.arg(0).arg(1 - side);
    if (!reads_a_constant(row) || !reads_a_constant(weights) || row.is_uniform() || !uses_axis(weights, k)) continue;
    const Exprs choice = remove_axis(row.args(), row.value()->rank() - 1);
    const bool is_whole_row =
        row.args().back() == k && k.arg(0) == row.value()->size(-1) && collect(choice, ExprKind::Inner).empty();
    const auto is_any = [](const Value*) { return true; };
    if (is_whole_row && mentions(choice, is_any) && !mentions(weights.args(), is_any))
      return Lookup{*row.value()->constant, choice, weights};
  }
  return std::nullopt;
}

// `weights` is [depth, columns...], and the table's last axis is as deep.
Array multiply(const Array& table, const Array& weights) {
  const int64_t depth = weights.shape()[0];
  const int64_t columns = weights.size() / depth;
  Ints shape(table.shape().begin(), table.shape().end() - 1);
  shape.insert(shape.end(), weights.shape().begin() + 1, weights.shape().end());
  Array products(DType::F32, shape);
  const float* right = weights.elements<float>().data();
  for (int64_t row = 0; row < table.size() / depth; ++row) {
    std::vector<double> totals(columns);
    for (int64_t k = 0; k < depth; ++k) {
      const double left = table.elements<float>()[row * depth + k];
      for (int64_t column = 0; column < columns; ++column) totals[column] += left * right[k * columns + column];
    }
    std::copy(totals.begin(), totals.end(), products.elements<float>().begin() + row * columns);
  }
  return products;
}

class FoldLookups : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  struct Folded {
    Array table;
    Array weights;
    Array products;
  };

  bool prepare(const Function& function) override {
    const auto is_lookup = [](const Expr& expr) { return match(expr).has_value(); };
    return any_op(function.body, [&](const Op& op) { return !collect(op.exprs, is_lookup).empty(); });
  }

  // Signatures that share a table and weights share the products.
  std::optional<Array> products_of(const Array& table, const Array& weights) {
    const int64_t depth = weights.shape()[0];
    const int64_t columns = weights.size() / depth;
    const int64_t bytes = table.byte_count() / depth * columns;
    const int64_t multiplications = table.size() * columns;
    int64_t made = bytes;
    int64_t replaced = table.byte_count() + weights.byte_count();
    for (const Folded& earlier : folded_) {
      if (earlier.table.data() != table.data() || earlier.table.shape() != table.shape()) continue;
      if (earlier.weights == weights) return earlier.products;
      made += earlier.products.byte_count();
      replaced += earlier.weights.byte_count();
    }
    if (made > kMaxGrowth * replaced || bytes > bytes_left_ || multiplications > multiplications_left_)
      return std::nullopt;
    bytes_left_ -= bytes;
    multiplications_left_ -= multiplications;
    return folded_.emplace_back(Folded{table, weights, multiply(table, weights)}).products;
  }

  Expr fold(const Expr& sum, const Shape& domain) {
    const std::optional<Lookup> lookup = match(sum);
    if (!lookup || lookup->table.size() == 0) return sum;
    const Expr weights = tabulate(builder(), lookup->weights, join_axes({reduced_axes(sum), indices(domain)}));
    if (!reads_a_constant(weights)) return sum;
    const std::optional<Array> products = products_of(lookup->table, *weights.value()->constant);
    if (!products) return sum;
    return load(builder().constant(*products), join_axes({lookup->choice, axes_from(weights.args(), 1)}));
  }

  void rewrite(const Op& op) override {
    if (op.kind != OpKind::Compute) return copy(op);
    const Shape domain = map(op.domain);
    const Exprs formulas = transform(map(op.exprs), [&](const Expr& expr, auto) -> Expr {
      // What a guard protects must stay under it.
      if (expr.is(ExprKind::When)) return expr;
      return expr.is(ExprKind::Reduce) ? fold(expr, domain) : Expr();
    });
    bind(op.results, builder().compute_all(domain, formulas));
  }

  std::vector<Folded> folded_;
  int64_t bytes_left_ = kMaxBytes;
  int64_t multiplications_left_ = kMaxMultiplications;
};

}  // namespace

void fold_lookups(Program& program) { FoldLookups(program).run(); }

}  // namespace ingot::passes
