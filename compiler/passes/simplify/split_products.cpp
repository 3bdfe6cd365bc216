#include "compiler/passes/simplify/split_products.h"

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

constexpr size_t kMaxPieces = 4;

class SplitProducts : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    return any_op(function.body, [](const Op& op) { return op.kind == OpKind::Concat; });
  }

  static bool sweeps_a_concat(const Expr& factor, const Expr& inner) {
    if (!factor.is(ExprKind::Load) || !is_made_by(factor.value(), OpKind::Concat)) return false;
    const Op& concat = *factor.value()->op;
    const Expr& extent = factor.value()->size(concat.number);
    return concat.operands.size() <= kMaxPieces && factor.arg(concat.number) == inner && inner.arg(0) == extent &&
           extent.is_constant();
  }

  static Expr split(const Expr& sum) {
    if (!is_product(sum)) return sum;
    const Expr& term = sum.arg(0);
    const Expr& inner = sum.args().back();
    for (const Expr& factor : term.args()) {
      if (!sweeps_a_concat(factor, inner)) continue;
      const Op& concat = *factor.value()->op;
      Expr total;
      Expr start = 0;
      for (Value* piece : concat.operands) {
        Exprs axes = reduced_axes(sum);
        const Expr k = axes.back() = rebuild(inner, {piece->size(concat.number)});
        const Expr part = reduce(Reducer::Sum, axes, transform(term, [&](const Expr& expr, Recurse recurse) {
                                   if (expr != factor) return expr == inner ? start + k : Expr();
                                   Exprs position;
                                   for (const Expr& arg : factor.args()) position.push_back(recurse(arg));
                                   position[concat.number] = k;
                                   return load(piece, position);
                                 }));
        total = total ? total + part : part;
        start = start + piece->size(concat.number);
      }
      return total;
    }
    return sum;
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const Expr parts = split(expr);
    return parts == expr ? Expr() : recurse(parts);
  }
};

}  // namespace

void split_products(Program& program) { SplitProducts(program).run(); }

}  // namespace ingot::passes
