// Operations on the sets along the last axis of tensors. The members of both sides are sorted together, so that
// equal ones become neighbours.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

enum class Operation { AMinusB, BMinusA, Intersection, Union };
enum class Form { Dense, Sparse };
enum Column { kSet, kValue, kSide, kColumns };

struct Sets {
  // All axes but the last.
  Shape shape;
  DType dtype;
  // i64[members, kColumns]
  Value* members;
};

Value* values_input(OpContext& ctx, int index) {
  if (ctx.input(index)->dtype() == DType::String) {
    ctx.refuse("sets of strings are not supported", "look the strings up in a table, or hash them, first");
  }
  return typed_input(ctx, index, kIntegers);
}

Sets dense_sets(OpContext& ctx, int index, int side) {
  Builder& b = ctx.builder();
  Value* values = values_input(ctx, index);
  require_min_rank(ctx, values, 2);
  Value* flat = flatten(b, values);
  return {remove_axis(values->shape(), values->rank() - 1), values->dtype(),
          b.compute({flat->size(0), int{kColumns}}, [&](const Exprs& i) {
            return pick({i[0] / values->size(-1), cast(DType::I64, load(flat, {i[0]})), side}, i[1]);
          })};
}

// From the inputs indices, values and shape.
Sets sparse_sets(OpContext& ctx, int first, int side) {
  Value* values = values_input(ctx, first + 1);
  Value* places = typed_input(ctx, first, type_set(DType::I64));
  const Shape dense = ctx.input_sizes(first + 2);
  if (dense.size() < 2) ctx.fail("the sparse tensor must have a rank of at least 2");
  const Shape listed =
      require_same_shape(ctx, places->shape(), {ctx.input_of_rank(first + 1, 1)->size(0), dense.size()},
                         "the indices and one for each value");
  ctx.require_all(
      listed, [&](const Exprs& i) { return in_range(load(places, i), pick(dense, i[1])); },
      "an index lies outside the dense shape");
  const Shape shape = remove_axis(dense, static_cast<int>(dense.size()) - 1);
  require_size(ctx, product(shape), "the number of sets");
  return {shape, values->dtype(), ctx.builder().compute({listed[0], int{kColumns}}, [&](const Exprs& i) {
            Exprs position;
            for (size_t axis = 0; axis < shape.size(); ++axis) position.push_back(load(places, {i[0], axis}));
            return pick({flatten_index(position, shape), cast(DType::I64, load(values, {i[0]})), side}, i[1]);
          })};
}

// The distinct members that the operation leaves, in order.
Value* combine_members(Builder& b, Value* members, Operation operation) {
  Value* sorted = take_rows(b, members, sorted_order(b, members));
  const Expr count = sorted->size(0);
  const auto at = [&](const Expr& row, int column) { return load(sorted, {row, column}); };
  const auto is_kept = [&](const Expr& row) {
    const Expr before = maximum(row - 1, 0), after = minimum(row + 1, count - 1);
    const auto is_twin = [&](const Expr& other) {
      return not_equal(other, row) & equal(at(other, kSet), at(row, kSet)) & equal(at(other, kValue), at(row, kValue));
    };
    switch (operation) {
      case Operation::AMinusB: return ~is_twin(after) & equal(at(row, kSide), 0);
      case Operation::BMinusA: return ~is_twin(before) & equal(at(row, kSide), 1);
      case Operation::Intersection: return is_twin(after) & less(at(row, kSide), at(after, kSide));
      default: return ~is_twin(before);
    }
  };
  return take_rows(b, sorted, kept_positions(b, count, is_kept));
}

Sets sets_input(OpContext& ctx, Form form, int first, int side) {
  ctx.node().get("validate_indices", true);
  return form == Form::Dense ? dense_sets(ctx, first, side) : sparse_sets(ctx, first, side);
}

ImportOp set_operation(Form first_form, Form second_form) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Sets first = sets_input(ctx, first_form, 0, 0);
    const Sets second = sets_input(ctx, second_form, first_form == Form::Dense ? 1 : 3, 1);
    if (first.dtype != second.dtype) ctx.fail("the sets differ in type");
    Shape shape = require_same_shape(ctx, first.shape, second.shape, "the two tensors of sets");
    const auto operation =
        static_cast<Operation>(ctx.choice_attr("set_operation", {"a-b", "b-a", "intersection", "union"}));
    Value* kept = combine_members(b, b.concat({first.members, second.members}, 0), operation);

    const Expr count = kept->size(0);
    const auto set_of = [&](const Expr& row) { return load(kept, {row, int{kSet}}); };
    Value* ranks = b.update(b.fill({count}, 0), {maximum(count - 1, 0)}, [&](const Exprs& i, Value* so_far) {
      return Write{{i[0] + 1}, select(equal(set_of(i[0]), set_of(i[0] + 1)), load(so_far, i) + 1, 0)};
    });
    ctx.set_output(0, b.compute({count, shape.size() + 1}, [&](const Exprs& i) {
      return pick(join_axes({unflatten_index(set_of(i[0]), shape), {load(ranks, {i[0]})}}), i[1]);
    }));
    ctx.set_output(
        1, b.compute({count}, [&](const Exprs& i) { return cast(first.dtype, load(kept, {i[0], int{kValue}})); }));
    shape.push_back(maximum(load(reduce_axis(b, Reducer::Max, ranks, 0)), -1) + 1);
    ctx.set_output(2, b.pack(DType::I64, shape));
  };
}

void import_set_size(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Sets sets = sets_input(ctx, Form::Sparse, 0, 0);
  Value* kept = combine_members(b, sets.members, Operation::Union);
  Value* owners = b.compute({kept->size(0)}, [&](const Exprs& i) { return load(kept, {i[0], int{kSet}}); });
  ctx.set_output(0, b.reshape(cast_tensor(b, DType::I32, count_ids(b, owners, product(sets.shape))), sets.shape));
}

}  // namespace

void add_set_ops(OpTable& table) {
  table.begin_family("Sets");
  const std::string limits = "No strings. Sparse indices need not be sorted.";
  const OpNotes notes{.limits = limits, .outputs = {"result_indices", "result_values", "result_shape"}};
  table.add({"DenseToDenseSetOperation"}, set_operation(Form::Dense, Form::Dense), notes);
  table.add({"DenseToSparseSetOperation"}, set_operation(Form::Dense, Form::Sparse), notes);
  table.add({"SparseToSparseSetOperation"}, set_operation(Form::Sparse, Form::Sparse), notes);
  table.add({"SetSize"}, import_set_size, {.limits = limits});
}

}  // namespace ingot::tf
