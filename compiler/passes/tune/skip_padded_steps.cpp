#include "compiler/passes/tune/skip_padded_steps.h"

#include <algorithm>

#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/readers.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// A kernel over [rows, units] that has no use for its products in some rows.
struct Cell {
  // It differs only from row to row, and `is_padding` is its value in those.
  Expr test;
  bool is_padding;
  // With the results that nothing reads in those rows set to zero there.
  Exprs formulas;
};

class SkipPaddedSteps : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Whether the tensor's readers take only their own row of it, and not that if it is padding.
  bool is_unread_in_padding(const Value* tensor, const Cell& cell) const {
    const auto ignores = [&](const Op* reader) {
      if (!reader || (reader->kind != OpKind::Compute && reader->kind != OpKind::Update) || reader->domain.empty() ||
          std::ranges::count(reader->operands, tensor) > 0)
        return false;
      const auto is_of_another_row = [&](const Expr& e) {
        return e.is(ExprKind::Load) && e.value() == tensor && e.arg(0) != indices(reader->domain)[0];
      };
      const Exprs exprs = expressions_of(*reader);
      return collect(exprs, is_of_another_row).empty() &&
             !mentions_any(replace_all(exprs, cell.test, boolean(cell.is_padding)), {tensor});
    };
    return readers_.contains(tensor) && std::ranges::all_of(readers_.at(tensor), ignores);
  }

  std::optional<Cell> find_cell(const Op& op) const {
    if (op.kind != OpKind::Compute || op.domain.size() != 2 || op.domain[0].is_one()) return {};
    const auto chooses = [](const Expr& e) {
      return e.is(ExprKind::Select) && e.arg(0).index_mask() == 1 && !e.arg(0).has_reduce();
    };
    for (const Expr& choice : collect(op.exprs, chooses)) {
      if (choice.arg(1).has_reduce() == choice.arg(2).has_reduce()) continue;
      Cell cell{choice.arg(0), choice.arg(2).has_reduce(), op.exprs};
      const auto is_needed = [&](const Expr& formula) {
        return replace(formula, cell.test, boolean(cell.is_padding)).has_reduce();
      };
      for (size_t n = 0; n < op.results.size(); ++n) {
        Expr& formula = cell.formulas[n];
        if (!is_needed(formula) || !is_unread_in_padding(op.results[n], cell)) continue;
        const Expr unused = zero(formula.dtype());
        formula = cell.is_padding ? select(cell.test, unused, formula) : select(cell.test, formula, unused);
      }
      if (std::ranges::none_of(cell.formulas, is_needed)) return cell;
    }
    return {};
  }

  // Where a product over [steps, rows, columns] is needed, in terms of its own indices. Null unless that is known
  // when it is computed.
  Expr where_needed(const Op& product, const Cell& cell, const ValueSet& inside, Value* counter) const {
    const Exprs position = indices(product.domain);
    const Expr test = transform(cell.test, [&](const Expr& expr, Recurse recurse) -> Expr {
      if (expr.is(ExprKind::Load) && expr.value() != counter && inside.contains(expr.value()) &&
          is_made_by(expr.value(), OpKind::Compute))
        return recurse(substitute(formula_of(expr.value()), expr.args()));
      return {};
    });
    const Expr at_step = transform(test, [&](const Expr& expr, auto) -> Expr {
      if (expr == cast(DType::I64, load(counter))) return position[0];
      return expr == load(counter) ? cast(expr.dtype(), position[0]) : expr.is(ExprKind::Index) ? position[1] : Expr();
    });
    const auto comes_later = [&](const Value* value) {
      return value->op && order_.at(value->op) >= order_.at(&product);
    };
    if (at_step.has_reduce() || mentions({at_step}, comes_later)) return {};
    return cell.is_padding ? ~at_step : at_step;
  }

  void find_products(const Op& op, const Cell& cell, const Op& loop) {
    const Exprs reads = collect(op.exprs, ExprKind::Load);
    const Exprs in_padding = replace_all(cell.formulas, cell.test, boolean(cell.is_padding));
    for (size_t n = 0; n < loop.arguments.size(); ++n) {
      if (!is_counter(loop, n)) continue;
      const Exprs row = {cast(DType::I64, load(loop.arguments[n])), indices(op.domain)[0]};
      for (const Expr& read : reads) {
        const Value* tensor = read.value();
        const auto is_elsewhere = [&](const Expr& other) {
          return other.value() == tensor && axes_between(other.args(), 0, 2) != row;
        };
        if (tensor->rank() != 3 || !is_made_by(tensor, OpKind::Compute) || tensor->op->results.size() > 1 ||
            !is_product(formula_of(tensor)) || tensor->size(1) != op.domain[0] || needed_.contains(tensor) ||
            std::ranges::any_of(reads, is_elsewhere) || mentions_any(in_padding, {tensor}) ||
            std::ranges::count(readers_.at(tensor), &op) != std::ssize(readers_.at(tensor)))
          continue;
        const Expr needed = where_needed(*tensor->op, cell, values_inside(loop), loop.arguments[n]);
        if (needed && order_.at(tensor->op) < order_.at(&loop)) needed_[tensor] = needed;
      }
    }
  }

  bool prepare(const Function& function) override {
    order_.clear();
    cells_.clear();
    needed_.clear();
    places_.clear();
    if (!has_loops(function)) return false;
    readers_ = readers_of(function);
    for_each_op(function.body, [&](const Op& op) { order_.emplace(&op, order_.size()); });
    for_each_op(function.body, [&](const Op& loop) {
      for (const Op* op : loop.kind == OpKind::While ? loop.regions[1].ops : std::vector<Op*>()) {
        if (const std::optional<Cell> cell = find_cell(*op)) find_products(*op, cells_[op] = *cell, loop);
      }
    });
    return !cells_.empty();
  }

  // By the checks passed so far, such as that there is a length for each row.
  bool is_in_range(const Expr& test) {
    for (const Expr& read : collect({test}, ExprKind::Load)) {
      for (int axis = 0; axis < read.value()->rank(); ++axis) {
        if (!builder().resolve(in_range(read.arg(axis), builder().resolve(read.value()->size(axis)))).is_true())
          return false;
      }
    }
    return true;
  }

  // The products of the needed rows lie one after another. Any other row finds the next one's, or a last row of zeros.
  void compute_needed_rows(const Op& op) {
    Builder& b = builder();
    const Shape shape = map(op.domain), rows = {shape[0], shape[1]};
    const Expr needed = map(needed_.at(op.result())), all = product(rows);
    const auto is_needed = [&](const Exprs& i) { return substitute(needed, {i[0], i[1], 0}); };
    // Each row's place in the list, and then the list's length.
    Value* places = b.update(b.fill({all + 1}, 0), rows, [&](const Exprs& i, Value* so_far) {
      const Expr row = flatten_index(i, rows);
      return Write{{row + 1}, load(so_far, {row}) + cast(DType::I64, is_needed(i))};
    });
    const Expr count = b.uniform(clamp(load(places, {all}), 0, all));
    const auto list = [&](int axis) {
      return b.update(b.allocate(DType::I64, {all}), rows, [&](const Exprs& i, Value*) {
        return Write{{load(places, {flatten_index(i, rows)})}, i[axis], is_needed(i)};
      });
    };
    Value *steps = list(0), *items = list(1);
    Value* products =
        b.update(b.allocate(op.result()->dtype(), {all + 1, shape[2]}), {count, shape[2]}, [&](const Exprs& i, Value*) {
          return Write{i, substitute(map(op.exprs[0]), {load(steps, {i[0]}), load(items, {i[0]}), i[1]})};
        });
    bind(op.result(), b.update(products, {shape[2]}, [&](const Exprs& i, Value*) {
      return Write{{count, i[0]}, zero(op.result()->dtype())};
    }));
    places_[op.result()] = places;
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const auto places = expr.is(ExprKind::Load) ? places_.find(expr.value()) : places_.end();
    if (places == places_.end()) return {};
    const Expr row = recurse(expr.arg(0)) * map(expr.value()->size(1)) + recurse(expr.arg(1));
    return load(map(expr.value()), {load(places->second, {row}), recurse(expr.arg(2))});
  }

  void rewrite(const Op& op) override {
    if (cells_.contains(&op))
      return bind(op.results, builder().compute_all(map(op.domain), map(cells_.at(&op).formulas)));
    const auto needed = op.results.size() == 1 ? needed_.find(op.result()) : needed_.end();
    needed != needed_.end() && is_in_range(map(needed->second)) ? compute_needed_rows(op) : copy(op);
  }

  Readers readers_;
  std::unordered_map<const Op*, size_t> order_;
  std::unordered_map<const Op*, Cell> cells_;
  // By hoisted product.
  std::unordered_map<const Value*, Expr> needed_;
  std::unordered_map<const Value*, Value*> places_;
};

}  // namespace

void skip_padded_steps(Program& program) { SkipPaddedSteps(program).run(); }

}  // namespace ingot::passes
