// Diagonals and bands of matrices. Diagonal d holds the elements whose column less their row is d.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using namespace ir;

namespace {

// Diagonals `low` to `high`, stored as the rows of a matrix from the highest down, or as a vector if there is one.
struct Band {
  Expr low = 0, high = 0;
  // Whether a diagonal that is shorter than the longest lies at the end of its row.
  bool upper_at_end = false, lower_at_end = false;

  int stored_rank() const { return low == high ? 1 : 2; }
  Expr contains(const Expr& d) const { return less_equal(low, d) & less_equal(d, high); }
  Expr longest(const Expr& rows, const Expr& columns) const {
    return minimum(rows + minimum(high, 0), columns - maximum(low, 0));
  }
  Shape stored_shape(const Expr& rows, const Expr& columns) const {
    return axes_from({high - low + 1, longest(rows, columns)}, 2 - stored_rank());
  }
  // Where diagonal d starts in its row.
  Expr start(const Expr& d, const Expr& rows, const Expr& columns) const {
    const Expr at_end =
        select(less(d, 0), boolean(lower_at_end), boolean(upper_at_end) & (greater(d, 0) | boolean(lower_at_end)));
    return select(at_end, longest(rows, columns) - Band{d, d}.longest(rows, columns), 0);
  }
};

// The first version of each op has no input for the band, and takes the main diagonal.
Band read_band(OpContext& ctx, int index) {
  Band band;
  if (ctx.input_count() <= index) return band;
  const Exprs bounds = ctx.input_ints(index);
  if (bounds.empty() || bounds.size() > 2) ctx.fail("k must have one or two elements");
  band.low = bounds.front();
  band.high = bounds.back();
  if (band.low != band.high && !(band.low.is_constant() && band.high.is_constant())) {
    ctx.refuse("the result's rank depends on k, which is known only at run time", "make k a constant or a scalar");
  }
  ctx.require(less_equal(band.low, band.high), "k must not fall, but is {} and {}", {band.low, band.high});
  const auto align = ctx.node().get<std::string>("align", ctx.node().op.ends_with("V3") ? "RIGHT_LEFT" : "LEFT_LEFT");
  if (align != "LEFT_LEFT" && align != "LEFT_RIGHT" && align != "RIGHT_LEFT" && align != "RIGHT_RIGHT") {
    ctx.fail(fmt::format("'{}' is not an alignment", align));
  }
  band.upper_at_end = align.starts_with("RIGHT");
  band.lower_at_end = align.ends_with("RIGHT");
  return band;
}

void require_inside(OpContext& ctx, const Band& band, Value* matrices) {
  require_min_rank(ctx, matrices, 2);
  const Expr &rows = matrices->size(-2), &columns = matrices->size(-1);
  for (const Expr& d : {band.low, band.high}) {
    ctx.require(equal(d, 0) | (less(-rows, d) & less(d, columns)), "diagonal {} is outside a matrix of {} by {}",
                {d, rows, columns});
  }
}

Value* write_band(Builder& b, const Band& band, Value* diagonals, Value* background) {
  const int batch_rank = background->rank() - 2;
  return b.compute(background->shape(), [&](const Exprs& i) {
    const Expr &row = i[batch_rank], &column = i.back(), d = column - row;
    const Exprs stored = {band.high - d,
                          minimum(row, column) + band.start(d, background->size(-2), background->size(-1))};
    const Exprs source = join_axes({axes_between(i, 0, batch_rank), axes_from(stored, 2 - band.stored_rank())});
    return when(band.contains(d), load(diagonals, source), load(background, i));
  });
}

Expr padding_value(OpContext& ctx, int index) {
  const DType dtype = ctx.input(0)->dtype();
  return ctx.input_count() > index ? scalar_input(ctx, index, type_set(dtype)) : zero(dtype);
}

void import_matrix_diag(OpContext& ctx) {
  Value* diagonals = ctx.input(0);
  const Band band = read_band(ctx, 1);
  require_min_rank(ctx, diagonals, band.stored_rank());
  if (band.stored_rank() == 2)
    ctx.require_equal(diagonals->size(-2), band.high - band.low + 1, "the numbers of diagonals");
  const Expr least_rows = diagonals->size(-1) - minimum(band.high, 0);
  const Expr least_columns = diagonals->size(-1) + maximum(band.low, 0);
  const Expr given_rows = ctx.input_count() > 2 ? ctx.input_int(2) : Expr(-1);
  const Expr given_columns = ctx.input_count() > 2 ? ctx.input_int(3) : Expr(-1);
  const auto size = [&](const Expr& given, const Expr& least) {
    const Expr is_square = equal(given_rows, -1) & equal(given_columns, -1);
    const Expr chosen = select(is_square, maximum(least_rows, least_columns), select(equal(given, -1), least, given));
    ctx.require(greater_equal(chosen, least), "a size of {} is too small for diagonals that need {}", {chosen, least});
    return require_size(ctx, chosen, "a size");
  };
  const Expr rows = size(given_rows, least_rows), columns = size(given_columns, least_columns);
  ctx.require(equal(rows, least_rows) | equal(columns, least_columns),
              "the diagonals are too short for a matrix of {} by {}", {rows, columns});
  const Shape batch = axes_between(diagonals->shape(), 0, diagonals->rank() - band.stored_rank());
  Value* background = ctx.builder().fill(join_axes({batch, {rows, columns}}), padding_value(ctx, 4));
  ctx.set_output(0, write_band(ctx.builder(), band, diagonals, background));
}

void import_matrix_set_diag(OpContext& ctx) {
  const Values operands = typed_inputs(ctx, 0, 2, kAllTypes);
  Value* x = operands[0];
  const Band band = read_band(ctx, 2);
  require_inside(ctx, band, x);
  const Shape needed =
      join_axes({axes_between(x->shape(), 0, x->rank() - 2), band.stored_shape(x->size(-2), x->size(-1))});
  require_same_shape(ctx, operands[1]->shape(), needed, "the new and the old diagonals");
  ctx.set_output(0, write_band(ctx.builder(), band, operands[1], x));
}

void import_matrix_diag_part(OpContext& ctx) {
  Value* x = ctx.input(0);
  const Band band = read_band(ctx, 1);
  require_inside(ctx, band, x);
  const int batch_rank = x->rank() - 2;
  const Expr &rows = x->size(-2), &columns = x->size(-1), filler = padding_value(ctx, 2);
  const Shape shape = join_axes({axes_between(x->shape(), 0, batch_rank), band.stored_shape(rows, columns)});
  ctx.set_output(0, ctx.builder().compute(shape, [&](const Exprs& i) {
    const Expr d = band.stored_rank() == 1 ? band.high : band.high - i[batch_rank];
    const Expr along = i.back() - band.start(d, rows, columns);
    const Exprs source = join_axes({axes_between(i, 0, batch_rank), {along + maximum(-d, 0), along + maximum(d, 0)}});
    return when(in_range(along, Band{d, d}.longest(rows, columns)), load(x, source), filler);
  }));
}

void import_matrix_band_part(OpContext& ctx) {
  Value* x = ctx.input(0);
  require_min_rank(ctx, x, 2);
  const Expr below = ctx.input_int(1), above = ctx.input_int(2);
  ctx.require(less_equal(below, x->size(-2)), "num_lower is {}, but there are {} rows", {below, x->size(-2)});
  ctx.require(less_equal(above, x->size(-1)), "num_upper is {}, but there are {} columns", {above, x->size(-1)});
  ctx.set_output(0, ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const Expr d = i.back() - i[x->rank() - 2];
    const Expr is_kept = (less(below, 0) | less_equal(-d, below)) & (less(above, 0) | less_equal(d, above));
    return select(is_kept, load(x, i), zero(x->dtype()));
  }));
}

void import_diag(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kNumbers);
  require_min_rank(ctx, x, 1);
  ctx.set_output(0, ctx.builder().compute(join_axes({x->shape(), x->shape()}), [&](const Exprs& i) {
    Expr is_diagonal = boolean(true);
    for (int axis = 0; axis < x->rank(); ++axis) is_diagonal = is_diagonal & equal(i[axis], i[x->rank() + axis]);
    return select(is_diagonal, load(x, axes_between(i, 0, x->rank())), zero(x->dtype()));
  }));
}

void import_diag_part(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kNumbers);
  require_min_rank(ctx, x, 2);
  const int half = x->rank() / 2;
  const Shape shape = require_same_shape(ctx, axes_between(x->shape(), 0, half), axes_from(x->shape(), half),
                                         "the two halves of the axes");
  ctx.set_output(0, ctx.builder().compute(shape, [&](const Exprs& i) { return load(x, join_axes({i, i})); }));
}

}  // namespace

void add_diagonal_ops(OpTable& table) {
  table.begin_family("Diagonals");
  const OpNotes band = {.limits = "A pair `k` must be constant."};
  table.add({"MatrixDiag", "BatchMatrixDiag"}, import_matrix_diag);
  table.add({"MatrixDiagV2", "MatrixDiagV3"}, import_matrix_diag, band);
  table.add({"MatrixSetDiag", "BatchMatrixSetDiag"}, import_matrix_set_diag);
  table.add({"MatrixSetDiagV2", "MatrixSetDiagV3"}, import_matrix_set_diag, band);
  table.add({"MatrixDiagPart", "BatchMatrixDiagPart"}, import_matrix_diag_part);
  table.add({"MatrixDiagPartV2", "MatrixDiagPartV3"}, import_matrix_diag_part, band);
  table.add({"MatrixBandPart", "BatchMatrixBandPart"}, import_matrix_band_part);
  table.add({"Diag"}, import_diag);
  table.add({"DiagPart"}, import_diag_part);
}

}  // namespace ingot::tf
