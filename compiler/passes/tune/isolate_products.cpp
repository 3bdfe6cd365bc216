#include "compiler/passes/tune/isolate_products.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

bool is_float_product(const Expr& expr) { return is_product(expr) && expr.dtype() == DType::F32; }

// The Load under a cast from half precision, perhaps with padding around it. Null for anything else.
Expr widened_load(const Expr& expr) {
  if (!expr.is(ExprKind::Cast) || expr.dtype() != DType::F32 || !is_half(expr.arg(0).dtype())) return {};
  const Expr& read = expr.arg(0).is(ExprKind::When) ? expr.arg(0).arg(1) : expr.arg(0);
  return read.is(ExprKind::Load) && !read.is_uniform() ? read : Expr();
}

bool has_narrow_result(const Op& op) {
  return std::any_of(op.exprs.begin(), op.exprs.end(), [](const Expr& each) { return each.dtype() != DType::F32; });
}

class IsolateProducts : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  static bool applies_to(const Op& op) {
    if (op.kind != OpKind::Compute || op.domain.empty()) return false;
    const Exprs products = collect(op.exprs, is_float_product);
    const auto is_widened = [](const Expr& part) { return static_cast<bool>(widened_load(part)); };
    return !products.empty() && (has_narrow_result(op) || !collect(products, is_widened).empty());
  }

  bool prepare(const Function& function) override { return any_op(function.body, applies_to); }

  Expr widen_operands(const Expr& product) {
    return transform(product, [&](const Expr& expr, auto) -> Expr {
      const Expr read = widened_load(expr);
      if (!read) return {};
      Value* tensor = read.value();
      // Tiles widen weights as they load them.
      const bool stays = tensor->constant.has_value();
      const auto widen = [&](const Exprs& i) { return cast(DType::F32, load(tensor, i)); };
      const Expr wide = stays ? cast(DType::F32, read) : load(builder().compute(tensor->shape(), widen), read.args());
      const Expr& operand = expr.arg(0);
      return operand == read ? wide : when(operand.arg(0), wide, cast(DType::F32, operand.arg(2)));
    });
  }

  void rewrite(const Op& op) override {
    if (!applies_to(op)) return copy(op);
    const Shape domain = builder().resolve(map(op.domain));
    const Exprs formulas = transform(builder().resolve(map(op.exprs)), [&](const Expr& expr, auto) -> Expr {
      // What a guard protects must stay under it.
      if (expr.is(ExprKind::When)) return expr;
      if (!is_float_product(expr)) return expr.is(ExprKind::Reduce) ? expr : Expr();
      const Expr product = widen_operands(expr);
      return has_narrow_result(op) ? load(builder().compute_all(domain, {product})[0], indices(domain)) : product;
    });
    bind(op.results, builder().compute_all(domain, formulas));
  }
};

}  // namespace

void isolate_products(Program& program) { IsolateProducts(program).run(); }

}  // namespace ingot::passes
