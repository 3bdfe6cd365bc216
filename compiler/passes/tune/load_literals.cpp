#include "compiler/passes/tune/load_literals.h"

#include <cmath>

#include "compiler/ir/walk.h"

namespace ingot::passes {
namespace {

using namespace ir;

bool may_be_trained(const Expr& expr) {
  if (!expr.is_constant() || !is_float(expr.dtype())) return false;
  const double steps = bits_to_double(expr.dtype(), expr.bits()) * 256;
  return std::isfinite(steps) && steps != std::trunc(steps);
}

class Loader {
 public:
  explicit Loader(Function& function) : function_(function) {}

  void rewrite(Region& region) {
    for (Op* op : region.ops) {
      for (Region& inner : op->regions) rewrite(inner);
      if (op->kind != OpKind::Compute && op->kind != OpKind::Update) continue;
      for (Expr& expr : op->exprs) expr = rewrite(expr);
    }
  }

 private:
  // transform() passes over constants.
  Expr rewrite(const Expr& expr) {
    if (const auto found = done_.find(expr); found != done_.end()) return found->second;
    Exprs args;
    for (const Expr& arg : expr.args()) args.push_back(rewrite(arg));
    const Expr result = may_be_trained(expr) ? as_load(expr) : args == expr.args() ? expr : rebuild(expr, args);
    return done_[expr] = result;
  }

  Expr as_load(const Expr& literal) {
    Array array(literal.dtype(), {1});
    array.set_bits(0, literal.bits());
    Value* constant = function_.new_constant(array);
    constant->is_splat = false;
    return load(constant, {0});
  }

  Function& function_;
  ExprMap<Expr> done_;
};

}  // namespace

void load_literals(Program& program) {
  for (Function& function : program.functions) Loader(function).rewrite(function.body);
}

}  // namespace ingot::passes
