// Matrix products and Einsum.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/complex_math.h"
#include "compiler/frontend/tensorflow/ops/fused_steps.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Of the first two inputs, converted to `dtype`.
Value* matrix_product(OpContext& ctx, DType dtype) {
  const auto factor = [&](int index) {
    typed_input(ctx, index, kNumbers);
    return cast_tensor(ctx.builder(), dtype, ctx.input_of_rank(index, 2));
  };
  Value* x = factor(0);
  return matmul(ctx, x, factor(1), ctx.node().get("transpose_a", false), ctx.node().get("transpose_b", false));
}

void import_mat_mul(OpContext& ctx) {
  ctx.set_output(0, matrix_product(ctx, typed_inputs(ctx, 0, 2, kNumbers)[0]->dtype()));
}

void import_batch_mat_mul(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = ctx.dtype_attr("Tout", ctx.input(0)->dtype());
  if (!(type_set(dtype) & kNumbers)) ctx.fail("the result must be of a numeric type");
  const bool adjoint_x = ctx.node().get("adj_x", false), adjoint_y = ctx.node().get("adj_y", false);
  const auto factor = [&](int index, bool adjoint) {
    Value* tensor = cast_tensor(b, dtype, typed_input(ctx, index, kNumbers));
    require_min_rank(ctx, tensor, 2);
    return adjoint && dtype == DType::C64 ? map_elements(b, tensor, [](const Expr& z) { return conjugate(z); })
                                          : tensor;
  };
  Value* x = factor(0, adjoint_x);
  Value* y = factor(1, adjoint_y);
  if (ctx.node().op == "BatchMatMul") {
    require_same_shape(ctx, axes_between(x->shape(), 0, x->rank() - 2), axes_between(y->shape(), 0, y->rank() - 2),
                       "the batches");
  }
  ctx.set_output(0, matmul(ctx, x, y, adjoint_x, adjoint_y));
}

void import_fused_mat_mul(OpContext& ctx) {
  const DType dtype = typed_inputs(ctx, 0, ctx.input_count(), kFloats)[0]->dtype();
  ctx.set_output(0, apply_fused_ops(ctx, matrix_product(ctx, dtype), [&](int index) { return ctx.input(index); }));
}

// An axis's name in an equation: a letter, or for the axes of an ellipsis -1, -2 and so on from its end.
using Labels = std::vector<int>;

bool contains(const Labels& labels, int label) { return std::count(labels.begin(), labels.end(), label) > 0; }

Labels parse_labels(OpContext& ctx, std::string_view text, int ellipsis_rank) {
  Labels labels;
  const size_t ellipsis = text.find("...");
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == ellipsis) {
      for (int label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      at += 2;
    } else if ((text[at] >= 'a' && text[at] <= 'z') || (text[at] >= 'A' && text[at] <= 'Z')) {
      labels.push_back(text[at]);
    } else {
      ctx.fail(fmt::format("'{}' is not a valid subscript", text));
    }
  }
  return labels;
}

class Einsum {
 public:
  explicit Einsum(OpContext& ctx) : ctx_(ctx), b_(ctx.builder()) {
    const auto equation = ctx.node().get<std::string>("equation");
    const size_t arrow = equation.find("->");
    const std::string left = equation.substr(0, arrow);
    const size_t comma = left.find(',');
    if (arrow == std::string::npos || ctx.input_count() != (comma == std::string::npos ? 1 : 2)) {
      ctx.fail(fmt::format("'{}' is not an equation for {} operands", equation, ctx.input_count()));
    }
    const Values tensors = typed_inputs(ctx, 0, ctx.input_count(), kNumbers);
    add_factor(tensors[0], left.substr(0, comma));
    if (tensors.size() == 2) add_factor(tensors[1], left.substr(comma + 1));
    const int ellipsis_rank = sizes_.empty() ? 0 : std::max(-sizes_.begin()->first, 0);
    output_ = parse_labels(ctx, equation.substr(arrow + 2), ellipsis_rank);
    if (ellipsis_rank > 0 && !contains(output_, -1)) ctx.fail("the result needs an ellipsis too");
    for (int label : output_) {
      if (!sizes_.contains(label)) ctx.fail(fmt::format("no operand has the result's label '{:c}'", label));
    }
  }

  Value* build() {
    if (factors_.size() == 2) {
      sum_own_axes(factors_[0], factors_[1]);
      sum_own_axes(factors_[1], factors_[0]);
    }
    Labels distinct;
    for (int label : output_) {
      if (!contains(distinct, label)) distinct.push_back(label);
    }
    Value* sums = cast_tensor(b_, ctx_.input(0)->dtype(), contract(factors_, distinct));
    return distinct == output_ ? sums : place_on_diagonal({sums, distinct});
  }

 private:
  struct Factor {
    Value* tensor;
    Labels labels;
  };
  using Positions = std::map<int, Expr>;

  void add_factor(Value* tensor, std::string_view text) {
    const int named = static_cast<int>(parse_labels(ctx_, text, 0).size());
    const Labels labels = parse_labels(ctx_, text, tensor->rank() - named);
    if (std::ssize(labels) != tensor->rank()) {
      ctx_.fail(fmt::format("subscript '{}' does not suit shape {}", text, describe_shape(tensor->shape())));
    }
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      const Expr& own = tensor->size(axis);
      Expr& size = sizes_.try_emplace(labels[axis], own).first->second;
      size = labels[axis] < 0 ? broadcast_shapes(ctx_, {size}, {own})[0]
                              : ctx_.require_equal(size, own, fmt::format("the sizes of label '{:c}'", labels[axis]));
    }
    factors_.push_back({tensor, labels});
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (int label : labels) shape.push_back(b_.resolve(sizes_.at(label)));
    return shape;
  }

  Expr element(const Factor& factor, const Positions& positions) const {
    Exprs position;
    for (int label : factor.labels) position.push_back(positions.at(label));
    return load(factor.tensor, broadcast_position(b_, factor.tensor->shape(), shape_of(factor.labels), position));
  }

  // The product of the factors, summed over every label but `kept`.
  Value* contract(const std::vector<Factor>& factors, const Labels& kept) const {
    Labels summed;
    for (const Factor& factor : factors) {
      for (int label : factor.labels) {
        if (!contains(kept, label) && !contains(summed, label)) summed.push_back(label);
      }
    }
    return b_.compute(shape_of(kept), [&](const Exprs& i) {
      const Exprs k = inner_indices(shape_of(summed));
      Positions positions;
      for (size_t n = 0; n < i.size(); ++n) positions[kept[n]] = i[n];
      for (size_t n = 0; n < k.size(); ++n) positions[summed[n]] = k[n];
      Expr term = widen(element(factors[0], positions));
      if (factors.size() == 2) term = term * widen(element(factors[1], positions));
      return k.empty() ? term : reduce(Reducer::Sum, k, term);
    });
  }

  void sum_own_axes(Factor& factor, const Factor& other) const {
    Labels kept;
    for (int label : factor.labels) {
      if (!contains(kept, label) && (contains(other.labels, label) || contains(output_, label))) kept.push_back(label);
    }
    if (kept != factor.labels) factor = {contract({factor}, kept), kept};
  }

  // For a result that repeats a label.
  Value* place_on_diagonal(const Factor& diagonal) const {
    return b_.compute(shape_of(output_), [&](const Exprs& i) {
      Positions positions;
      Expr is_diagonal = boolean(true);
      for (size_t n = 0; n < i.size(); ++n)
        is_diagonal = is_diagonal & equal(positions.try_emplace(output_[n], i[n]).first->second, i[n]);
      return select(is_diagonal, element(diagonal, positions), zero(diagonal.tensor->dtype()));
    });
  }

  OpContext& ctx_;
  Builder& b_;
  std::vector<Factor> factors_;
  Labels output_;
  std::map<int, Expr> sizes_;
};

}  // namespace

void add_product_ops(OpTable& table) {
  table.begin_family("Matrix products");
  table.add({"MatMul"}, import_mat_mul);
  table.add({"SparseMatMul"}, [](OpContext& ctx) { ctx.set_output(0, matrix_product(ctx, DType::F32)); });
  table.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, import_batch_mat_mul);
  table.add({"_FusedMatMul"}, import_fused_mat_mul);
  table.add({"Einsum"}, [](OpContext& ctx) { ctx.set_output(0, Einsum(ctx).build()); });
}

}  // namespace ingot::tf
