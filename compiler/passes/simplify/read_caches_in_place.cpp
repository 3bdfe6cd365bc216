#include "compiler/passes/simplify/read_caches_in_place.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/views.h"

namespace ingot::passes {
namespace {

// Keys and values are often stacked into one tensor.
constexpr size_t kMaxStacked = 4;

bool is_loop_variable(const Value* value) {
  return is_made_by(value, OpKind::While) && std::ranges::count(value->op->arguments, value) > 0;
}

// An element of `tensor`. If that is a view, the element of the tensor that it shows.
Expr source_of(Value* tensor, const Exprs& position) {
  const bool is_view = is_made_by(tensor, OpKind::Compute) && is_affine_load(formula_of(tensor));
  return is_view ? substitute(formula_of(tensor), position) : load(tensor, position);
}

bool is_stack(const Op& concat) {
  const auto is_thin = [&](const Value* piece) { return piece->size(concat.number).is_one(); };
  return concat.operands.size() <= kMaxStacked && std::ranges::all_of(concat.operands, is_thin);
}

// The expression that is parts[n] where `at` is n: one load, if they are the layers of one tensor.
Expr choose(const Expr& at, const Exprs& parts) {
  for (size_t axis = 0; parts[0].is(ExprKind::Load) && axis < parts[0].args().size(); ++axis) {
    Exprs position = parts[0].args();
    position[axis] = at;
    Expr joined = load(parts[0].value(), position);
    size_t n = 0;
    while (n < parts.size() && replace(joined, at, n) == parts[n]) ++n;
    if (n == parts.size()) return joined;
  }
  Expr chosen = parts.back();
  for (size_t n = parts.size() - 1; n-- > 0;) chosen = when(equal(at, n), parts[n], chosen);
  return chosen;
}

class ReadCachesInPlace : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    caches_.clear();
    for_each_op(function.body, [&](const Op& op) {
      if (extends_a_cache(op)) caches_.insert(op.result());
    });
    // One that is carried on is a cache that grows, which is appended to in place.
    for_each_op(function.body, [&](const Op& op) {
      for (const Region& region : op.regions) {
        for (const Value* yield : region.yields) caches_.erase(yield);
      }
    });
    return !caches_.empty();
  }

  // A loop variable of fixed size, or a part of one, with a few more rows after it.
  static bool extends_a_cache(const Op& op) {
    if (op.kind != OpKind::Concat || op.operands.size() != 2 || op.number == op.result()->rank() - 1) return false;
    Value* kept = op.operands[0];
    const Expr source = source_of(kept, indices(kept->shape()));
    return source.is(ExprKind::Load) && is_loop_variable(source.value()) && !source.value()->owns_a_size() &&
           op.operands[1]->size(op.number).is_constant() && op.result()->rank() > 2;
  }

  // The same element, from the piece of a cache that holds it. Null unless it is known which piece that is.
  Expr from_piece(const Expr& read) const {
    if (!read || !read.is(ExprKind::Load) || read.is_uniform()) return {};
    const Value* tensor = read.value();
    if (is_made_by(tensor, OpKind::Reshape)) return from_piece(look_through_reshape(read));
    if (!is_made_by(tensor, OpKind::Concat)) return {};
    const Op& concat = *tensor->op;
    if (!caches_.contains(tensor)) return is_stack(concat) ? from_stack(concat, read) : Expr();
    Exprs position = read.args();
    Expr& at = position[concat.number];
    const Expr& boundary = concat.operands[0]->size(concat.number);
    if (less(at, boundary).is_true()) return source_of(concat.operands[0], position);
    if (!less_equal(boundary, at).is_true()) return {};
    at = at - boundary;
    return source_of(concat.operands[1], position);
  }

  Expr from_stack(const Op& stack, const Expr& read) const {
    const Expr& at = read.arg(stack.number);
    if (!at.is(ExprKind::Index)) return {};
    Exprs parts;
    for (Value* piece : stack.operands) {
      if (!parts.emplace_back(from_piece(load(piece, replace_all(read.args(), at, parts.size()))))) return {};
    }
    return choose(at, parts);
  }

  // A position that runs along all of an extended cache, and where its second piece begins.
  struct Sweep {
    Expr axis;
    Expr boundary;
  };

  Sweep find_sweep(const Expr& product, ExprKind kind) const {
    for (const Expr& read : collect({product}, ExprKind::Load)) {
      if (!caches_.contains(read.value())) continue;
      const Op& concat = *read.value()->op;
      const Expr& at = read.arg(concat.number);
      if (at.is(kind) && at.arg(0) == read.value()->size(concat.number))
        return {at, concat.operands[0]->size(concat.number)};
    }
    return {};
  }

  // The weighted sum of the values: one sum for each piece.
  static Expr split_sum(const Expr& sum, const Sweep& sweep) {
    const auto part = [&](const Expr& start, const Expr& count) {
      const Expr k = rebuild(sweep.axis, {count});
      return reduce(Reducer::Sum, replace_all(reduced_axes(sum), sweep.axis, k),
                    replace(sum.arg(0), sweep.axis, start + k));
    };
    return part(0, sweep.boundary) + part(sweep.boundary, sweep.axis.arg(0) - sweep.boundary);
  }

  // The scores of the keys: one kernel for each piece.
  Value* split_kernel(const Op& op, const Sweep& sweep) {
    const int axis = sweep.axis.number();
    const auto part = [&](const Expr& start, const Expr& count) {
      Shape domain = op.domain;
      domain[axis] = count;
      const Expr formula = replace(op.exprs[0], sweep.axis, start + index(axis, count));
      return builder().compute_all(map(domain), {map(formula)})[0];
    };
    return builder().concat({part(0, sweep.boundary), part(sweep.boundary, op.domain[axis] - sweep.boundary)}, axis);
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const Sweep sweep = is_product(expr) ? find_sweep(expr, ExprKind::Inner) : Sweep();
    const Expr direct = sweep.axis ? split_sum(expr, sweep) : from_piece(expr);
    return direct ? recurse(direct) : Expr();
  }

  void rewrite(const Op& op) override {
    const bool is_one_product = op.kind == OpKind::Compute && op.exprs.size() == 1 && is_product(op.exprs[0]);
    const Sweep sweep = is_one_product ? find_sweep(op.exprs[0], ExprKind::Index) : Sweep();
    if (!sweep.axis) return copy(op);
    bind(op.result(), split_kernel(op, sweep));
  }

  // Concats that extend a cache.
  ValueSet caches_;
};

}  // namespace

void read_caches_in_place(Program& program) { ReadCachesInPlace(program).run(); }

}  // namespace ingot::passes
