// The Apply* optimisers. Each is one formula on an element, which serves its dense, sparse, reference and resource ops.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/frontend/tensorflow/ops/training/optimizers.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/ops/variables.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The operands of one node. A sparse op has its indices after the gradient, and is otherwise like the dense one.
class UpdateStep {
 public:
  UpdateStep(NodeContext& ctx, const Optimizer& optimizer, bool is_sparse) : ctx_(ctx), optimizer_(optimizer) {
    gradient_ = typed_input(ctx, optimizer.gradient_input, kFloats);
    for (int n = 0; n < optimizer.variable_count; ++n) {
      require_variable_type(ctx, n, gradient_->dtype());
      variables_.push_back(ctx.translator().read_variable(variable_input(ctx, n)));
      require_same_shape(ctx, variables_[0]->shape(), variables_[n]->shape(), "the variable and its slots");
    }
    operands_.resize(optimizer.input_count);
    for (int n = optimizer.variable_count; n < optimizer.input_count; ++n) {
      if (n == optimizer.gradient_input) continue;
      const int input = is_sparse && n > optimizer.gradient_input ? n + 1 : n;
      operands_[n] = cast(gradient_->dtype(), scalar_input(ctx, input, kReals));
    }
  }

  void apply_dense() {
    const Shape shape = require_same_shape(ctx_, variables_[0]->shape(), gradient_->shape(), "variable and gradient");
    const Exprs i = indices(shape);
    write(ctx_.builder().compute_all(shape, formulas(variables_, i, i)));
  }

  // Works on a copy of the named rows, and scatters it back. A row that is named twice takes its steps in order.
  void apply_sparse() {
    Builder& b = ctx_.builder();
    require_min_rank(ctx_, variables_[0], 1);
    Value* rows = ctx_.input_of_rank(optimizer_.gradient_input + 1, 1);
    const Shape shape = require_same_shape(ctx_, with_axis(variables_[0]->shape(), 0, rows->size(0)),
                                           gradient_->shape(), "the indexed rows and the gradient");
    require_indices(ctx_, rows, variables_[0]->size(0));
    Value* place_of_row =
        b.update(b.allocate(DType::I32, {variables_[0]->size(0)}), {shape[0]},
                 [&](const Exprs& i, Value*) { return Write{{load(rows, i)}, cast(DType::I32, i[0])}; });
    const auto place = [&](const Expr& n) { return to_size(load(place_of_row, {load(rows, {n})})); };

    Values copies;
    for (Value* variable : variables_) copies.push_back(take_rows(b, variable, rows));
    copies = repeat(b, shape[0], copies, [&](const Expr& n, const Values& so_far) {
      const Shape row_shape = axes_from(shape, 1);
      const Exprs i = indices(row_shape);
      const Expr at = b.uniform(place(n));
      Values next = b.compute_all(row_shape, formulas(so_far, insert_axis(i, 0, at), insert_axis(i, 0, n)));
      for (size_t k = 0; k < next.size(); ++k) {
        next[k] = b.update(so_far[k], row_shape,
                           [&](const Exprs& j, Value*) { return Write{insert_axis(j, 0, at), load(next[k], j)}; });
      }
      return next;
    });

    Values results;
    for (size_t k = 0; k < copies.size(); ++k) {
      results.push_back(b.update(variables_[k], shape, [&](const Exprs& i, Value*) {
        return Write{with_axis(i, 0, load(rows, {i[0]})), load(copies[k], with_axis(i, 0, place(i[0])))};
      }));
    }
    write(results);
  }

 private:
  Exprs formulas(const Values& variables, const Exprs& position, const Exprs& in_gradient) const {
    Exprs operands = operands_;
    for (size_t n = 0; n < variables.size(); ++n) operands[n] = load(variables[n], position);
    operands[optimizer_.gradient_input] = load(gradient_, in_gradient);
    return optimizer_.formula(ctx_.node(), operands);
  }

  void write(const Values& results) {
    for (int n = 0; n < optimizer_.variable_count; ++n) {
      ctx_.translator().write_variable(variable_input(ctx_, n), results[n]);
    }
    if (ctx_.item(0).is(Item::Kind::Reference)) ctx_.set_item(0, ctx_.item(0));
  }

  NodeContext& ctx_;
  const Optimizer& optimizer_;
  Value* gradient_;
  Values variables_;
  // By input of the dense op. Null for the variables and the gradient.
  Exprs operands_;
};

}  // namespace

void add_optimizer_ops(OpTable& table) {
  table.begin_family("Optimisers");
  for (const Optimizer& optimizer : optimizers()) {
    const OpNotes notes{.limits = "No complex numbers.", .traits = kWritesSlots | kReturnsVariable};
    const auto add = [&](const std::string& name, bool is_sparse) {
      const ImportOp import = with_items([&optimizer, is_sparse](NodeContext& ctx) {
        UpdateStep step(ctx, optimizer, is_sparse);
        is_sparse ? step.apply_sparse() : step.apply_dense();
      });
      table.add({"Resource" + name}, import, notes);
      if (!optimizer.is_resource_only) table.add({name}, import, notes);
    };
    add(fmt::format("Apply{}", optimizer.name), false);
    if (optimizer.has_sparse_op) add(fmt::format("SparseApply{}", optimizer.name), true);
  }
}

}  // namespace ingot::tf
