// Reductions and running totals.
#include <cmath>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/complex_math.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The axes that a node reduces. One that is chosen at run time is both kept and reduced, one of the two with size 1.
class Reduction {
 public:
  explicit Reduction(OpContext& ctx)
      : b_(ctx.builder()), x_(ctx.input(0)), keeps_axes_(ctx.node().get("keep_dims", false)) {
    if (ctx.input(1)->rank() > 1) ctx.fail("the axes must be a scalar or a vector");
    const Exprs axes = ctx.input_ints(1);
    is_reduced_ = flag_axes(ctx, axes, x_->rank());
    const Shape from = ctx.input_shape(0);
    for (size_t axis = 0; axis < from.size(); ++axis) {
      kept_.push_back(b_.uniform(select(is_reduced_[axis], 1, from[axis])));
      if (!is_reduced_[axis].is_false()) reduced_.push_back(b_.uniform(select(is_reduced_[axis], from[axis], 1)));
    }
    shape_ = keeps_axes_ ? kept_ : remaining_sizes(from, from.size() - axes.size());
  }

  // The number of terms in each result.
  Expr count() const { return product(reduced_); }

  Value* apply(Reducer reducer, FunctionRef<Expr(const Expr&)> term) const {
    Shape domain;
    for (size_t axis = 0; axis < kept_.size(); ++axis) {
      if (has_own_axis(axis)) domain.push_back(kept_[axis]);
    }
    const bool has_reducer = x_->dtype() != DType::C64 || reducer != Reducer::Product;
    Value* totals = !has_reducer ? complex_product(domain) : b_.compute(domain, [&](const Exprs& i) {
      const Exprs k = inner_indices(reduced_);
      return reduce(reducer, k, term(load(x_, source(i, k))));
    });
    return b_.reshape(totals, shape_);
  }

 private:
  Value* complex_product(const Shape& domain) const {
    const int rank = static_cast<int>(domain.size());
    return b_.update(b_.fill(domain, one(DType::C64)), join_axes({domain, reduced_}),
                     [&](const Exprs& i, Value* so_far) {
                       const Exprs outer = axes_between(i, 0, rank);
                       return Write{outer, load(so_far, outer) * load(x_, source(outer, axes_from(i, rank)))};
                     });
  }

  bool has_own_axis(size_t axis) const { return keeps_axes_ || !is_reduced_[axis].is_true(); }

  Exprs source(const Exprs& outer, const Exprs& inner) const {
    Exprs position;
    size_t next_outer = 0, next_inner = 0;
    for (size_t axis = 0; axis < kept_.size(); ++axis) {
      const Expr kept = has_own_axis(axis) ? outer[next_outer++] : Expr(0);
      const Expr reduced = is_reduced_[axis].is_false() ? Expr(0) : inner[next_inner++];
      position.push_back(is_reduced_[axis].is_true() ? reduced : kept + reduced);
    }
    return position;
  }

  Shape remaining_sizes(const Shape& from, size_t rank) const {
    Shape shape(rank, Expr(0));
    Expr place = 0;
    for (size_t axis = 0; axis < from.size(); ++axis) {
      for (size_t k = 0; k < rank; ++k) shape[k] = select(~is_reduced_[axis] & equal(place, k), from[axis], shape[k]);
      place = place + cast(DType::I64, ~is_reduced_[axis]);
    }
    return shape;
  }

  Builder& b_;
  Value* x_;
  bool keeps_axes_;
  Exprs is_reduced_;
  Shape kept_, reduced_, shape_;
};

ImportOp reduction_op(TypeSet types, Reducer reducer) {
  return [=](OpContext& ctx) {
    const DType dtype = typed_input(ctx, 0, types)->dtype();
    ctx.set_output(
        0, cast_tensor(ctx.builder(), dtype, Reduction(ctx).apply(reducer, [](const Expr& x) { return widen(x); })));
  };
}

void import_mean(OpContext& ctx) {
  const DType dtype = typed_input(ctx, 0, kNumbers)->dtype();
  const DType wide = is_signed(dtype) ? DType::I64 : is_unsigned(dtype) ? DType::U64 : widened(dtype);
  const Reduction reduction(ctx);
  Value* sums = reduction.apply(Reducer::Sum, [&](const Expr& x) { return cast(wide, x); });
  ctx.set_output(0, map_elements(ctx.builder(), sums, [&](const Expr& sum) {
                   return cast(dtype, apply(ExprKind::Div, {sum, cast(wide, reduction.count())}));
                 }));
}

void import_euclidean_norm(OpContext& ctx) {
  const DType dtype = typed_input(ctx, 0, kNumbers)->dtype();
  Value* sums =
      Reduction(ctx).apply(Reducer::Sum, [](const Expr& x) { return real_part(widen(x) * conjugate(widen(x))); });
  ctx.set_output(0, map_elements(ctx.builder(), sums, [&](const Expr& sum) {
                   return cast(dtype, unary(ExprKind::Sqrt, is_integer(dtype) ? cast(DType::F64, sum) : sum));
                 }));
}

void import_l2_loss(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kFloats);
  const Exprs k = inner_indices(ctx.input_shape(0));
  Value* sum = ctx.builder().scalar(reduce(Reducer::Sum, k, widen(load(x, k)) * widen(load(x, k))));
  ctx.set_output(0, ctx.builder().scalar(cast(x->dtype(), load(sum) * 0.5)));
}

// First the extreme, then the least position that has it. As in TensorFlow, NaN never wins, and infinity on the
// losing side counts as the last finite value.
Value* position_of_extreme(Builder& b, Reducer reducer, Value* x, int axis) {
  Value* keys = x;
  if (is_float(x->dtype())) {
    const bool seeks_max = reducer == Reducer::Max;
    const Expr worst = from_bits(x->dtype(), seeks_max ? lowest_bits(x->dtype()) : highest_bits(x->dtype()));
    keys = map_elements(b, x, [&](const Expr& element) {
      return widen(select(seeks_max ? greater(element, worst) : less(element, worst), element, worst));
    });
  }
  Value* extremes = reduce_axis(b, reducer, keys, axis);
  return b.compute(extremes->shape(), [&](const Exprs& i) {
    const Exprs k = inner_indices({b.resolve(x->size(axis))});
    const Expr is_extreme = equal(load(keys, insert_axis(i, axis, k[0])), load(extremes, i));
    return reduce(Reducer::Min, k, select(is_extreme, cast(DType::I32, k[0]), integer(DType::I32, kMaxSize)));
  });
}

ImportOp arg_op(Reducer reducer) {
  return [reducer](OpContext& ctx) {
    Builder& b = ctx.builder();
    Value* x = typed_input(ctx, 0, kReals | kBools);
    const DType dtype = ctx.dtype_attr("output_type", DType::I64);
    if (!is_integer(dtype)) ctx.fail("output_type must be an integer type");
    ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
      ctx.require(greater(x->size(axis), 0), "axis {} is empty", {axis});
      return Values{cast_tensor(b, dtype, position_of_extreme(b, reducer, x, axis))};
    }));
  };
}

void import_scan(OpContext& ctx, const Expr& identity, FunctionRef<Expr(const Expr&, const Expr&)> step) {
  Value* x = ctx.input(0);
  const ScanOptions options = {.exclusive = ctx.node().get("exclusive", false),
                               .reverse = ctx.node().get("reverse", false)};
  ctx.set_outputs(for_each_axis(ctx, ctx.input_int(1), x->rank(), [&](int axis) {
    return Values{scan(ctx.builder(), x, axis, identity, step, options)};
  }));
}

ImportOp scan_op(Reducer reducer) {
  return [reducer](OpContext& ctx) {
    import_scan(ctx, reducer_identity(reducer, typed_input(ctx, 0, kNumbers)->dtype()),
                [&](const Expr& total, const Expr& x) { return combine(reducer, total, x); });
  };
}

void import_cumulative_logsumexp(OpContext& ctx) {
  import_scan(ctx, real(typed_input(ctx, 0, kFloats)->dtype(), -HUGE_VAL), [](const Expr& total, const Expr& x) {
    const Expr high = maximum(total, x), low = minimum(total, x);
    return select(equal(high, -HUGE_VAL), high, high + unary(ExprKind::Log1p, unary(ExprKind::Exp, low - high)));
  });
}

}  // namespace

void add_reduction_ops(OpTable& table) {
  table.begin_family("Reductions");
  table.add({"Sum"}, reduction_op(kNumbers, Reducer::Sum));
  table.add({"Prod"}, reduction_op(kNumbers, Reducer::Product));
  table.add({"Min"}, reduction_op(kReals, Reducer::Min));
  table.add({"Max"}, reduction_op(kReals, Reducer::Max));
  table.add({"All"}, reduction_op(kBools, Reducer::Min));
  table.add({"Any"}, reduction_op(kBools, Reducer::Max));
  table.add({"Mean"}, import_mean);
  table.add({"EuclideanNorm"}, import_euclidean_norm);
  table.add({"L2Loss"}, import_l2_loss);
  table.add({"ArgMin"}, arg_op(Reducer::Min));
  table.add({"ArgMax"}, arg_op(Reducer::Max));
  table.add({"Cumsum"}, scan_op(Reducer::Sum));
  table.add({"Cumprod"}, scan_op(Reducer::Product));
  table.add({"CumulativeLogsumexp"}, import_cumulative_logsumexp, {kKeepsNan});
}

}  // namespace ingot::tf
