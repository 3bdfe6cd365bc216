#include "compiler/passes/simplify/sink_products.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// A smaller matrix stays in the first cache, where adding to it costs less than keeping the factors.
constexpr double kLeastElements = 4096;

// total[i, j] += sum over k of factors[0](k, i) * factors[1](k, j)
struct Accumulation {
  Expr step;
  Exprs factors;
};

std::optional<Accumulation> find_accumulation(const Op& loop, size_t number,
                                              const std::unordered_map<const Value*, int>& uses) {
  Value* total = loop.arguments[number];
  const Value* next = loop.regions[1].yields[number];
  if (!next || total->rank() != 2 || total->dtype() != DType::F32 || !static_shape(total->shape()) ||
      estimate_count(total->shape()) < kLeastElements || !is_made_by(next, OpKind::Compute) ||
      !formula_of(next).is(ExprKind::Add) || uses.at(next) != 1 || !uses.contains(total) || uses.at(total) != 1) {
    return {};
  }
  const Exprs i = indices(total->shape()), &terms = formula_of(next).args();
  const Expr& term = terms[terms[0] == load(total, i) ? 1 : 0];
  if (std::ranges::count(terms, load(total, i)) != 1 || !term.is(ExprKind::Load) || term.args() != i ||
      !is_made_by(term.value(), OpKind::Compute) || term.value()->scope != next->scope || uses.at(term.value()) != 1) {
    return {};
  }
  const Expr& sum = formula_of(term.value());
  if (!is_product(sum) || reduced_axes(sum).size() != 1 || !reduced_extents(sum)[0].is_uniform()) return {};
  Exprs factors = sum.arg(0).args();
  if (factors[0].index_mask() != 1) std::swap(factors[0], factors[1]);
  if (factors[0].index_mask() != 1 || factors[1].index_mask() != 2) return {};
  return Accumulation{reduced_axes(sum)[0], factors};
}

class SinkProducts : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    found_.clear();
    if (!has_loops(function)) return false;
    std::unordered_map<const Value*, int> uses;
    for_each_op(function.body, [&](const Op& op) { for_each_use(op, [&](Value* used, bool) { ++uses[used]; }); });
    for_each_op(function.body, [&](const Op& op) {
      for (size_t n = 0; n < op.arguments.size(); ++n) {
        if (const auto accumulation = find_accumulation(op, n, uses)) found_[op.results[n]] = *accumulation;
      }
    });
    return !found_.empty();
  }

  // In place of the total, the loop carries a matrix for each factor, with the rows of all steps so far.
  std::vector<Type> part_types(const Op& op, size_t index) override {
    const Value* total = op.results[index];
    if (!found_.contains(total)) return Rewriter::part_types(op, index);
    return {{DType::F32, {Expr(), total->size(0)}}, {DType::F32, {Expr(), total->size(1)}}};
  }

  Values parts_of(const Op& op, size_t index, const Value* source) override {
    const auto found = found_.find(op.results[index]);
    if (found == found_.end()) return Rewriter::parts_of(op, index, source);
    Builder& b = builder();
    Values parts;
    for (const int side : {0, 1}) {
      const Expr width = op.results[index]->size(side);
      parts.push_back(source == op.operands[index] ? b.fill({0, width}, zero(DType::F32))
                                                   : with_rows(kept_[op.arguments[index]][side], found->second, side));
    }
    return parts;
  }

  Value* with_rows(Value* kept, const Accumulation& accumulation, int side) {
    Builder& b = builder();
    const Expr start = kept->size(0), count = map(accumulation.step.arg(0));
    const Expr factor = map(accumulation.factors[side]);
    b.check(less_equal(start + count, kMaxSize), "the loop keeps too many rows for its gradient");
    return b.update(b.resize(kept, start + count), {count, kept->size(1)}, [&](const Exprs& i, Value*) {
      return Write{{start + i[0], i[1]}, transform(factor, [&](const Expr& expr, auto) {
                     return expr.is(ExprKind::Inner) ? i[0] : expr.is(ExprKind::Index) ? i[1] : Expr();
                   })};
    });
  }

  void bind_parts(const Op& op, size_t index, const Value* target, const Values& parts) override {
    if (!found_.contains(op.results[index])) return Rewriter::bind_parts(op, index, target, parts);
    Value* first = map(op.operands[index]);
    if (target == op.arguments[index]) {
      // Only the addition reads it, and that is now dead.
      kept_[target] = parts;
      return bind(target, first);
    }
    builder().set_origins(op.regions[1].yields[index]->op->origins);
    bind(target, builder().compute(first->shape(), [&](const Exprs& i) {
      const Exprs k = inner_indices({parts[0]->size(0)});
      return load(first, i) + reduce(Reducer::Sum, k, load(parts[0], {k[0], i[0]}) * load(parts[1], {k[0], i[1]}));
    }));
  }

  // By the loop's result.
  std::unordered_map<const Value*, Accumulation> found_;
  // By the loop's argument.
  std::unordered_map<const Value*, Values> kept_;
};

}  // namespace

void sink_products(Program& program) { SinkProducts(program).run(); }

}  // namespace ingot::passes
