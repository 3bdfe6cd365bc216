// See broadcast_gradient.h.
#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/training/broadcast_gradient.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), Expr(1));
  return shape;
}

// Unless the shapes are equal, every axis of size 1 is listed.
void import_broadcast_gradient_args(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = typed_inputs(ctx, 0, 2, kIntegers)[0]->dtype();
  const Shape shapes[] = {ctx.input_sizes(0), ctx.input_sizes(1)};
  const size_t rank = broadcast_shapes(ctx, shapes[0], shapes[1]).size();
  Expr are_equal = boolean(shapes[0].size() == shapes[1].size());
  for (size_t axis = 0; axis < rank; ++axis) {
    are_equal = are_equal & equal(with_rank(shapes[0], rank)[axis], with_rank(shapes[1], rank)[axis]);
  }
  for (const int side : {0, 1}) {
    const Shape own = with_rank(shapes[side], rank);
    // For each axis, how many are listed up to and including it.
    Exprs counts;
    Expr count = 0;
    for (const Expr& size : own)
      counts.push_back(count = b.resolve(count + cast(DType::I64, equal(size, 1) & ~are_equal)));
    ctx.set_output(side, b.compute({count}, [&](const Exprs& i) {
      Expr axis = 0;
      for (const Expr& so_far : counts) axis = axis + cast(DType::I64, less_equal(so_far, i[0]));
      return cast(dtype, axis);
    }));
  }
}

// The shapes that BroadcastGradientArgs was given: first that of the operand whose axes are wanted.
struct Broadcast {
  Shape own, other;
  // The gradient of Einsum adds this to the axes.
  int64_t first_axis = 0;
};

std::optional<Exprs> sizes_at(NodeContext& ctx, Edge edge) {
  const Item& item = ctx.translator().cells().get(edge);
  if (!item.is(Kind::Tensor) || !is_integer(item.value->dtype()) || !ctx.builder().is_visible(item.value)) return {};
  const auto shape = static_shape(ctx.builder().resolve(item.value->shape()));
  if (!shape || element_count(*shape) > kMaxRank) return {};
  Exprs sizes;
  for (int64_t n = 0; n < element_count(*shape); ++n) {
    sizes.push_back(ctx.builder().uniform(to_size(load(item.value, unflatten_index(n, to_shape(*shape))))));
  }
  return sizes;
}

// The node that an edge comes from, if it is one of these ops and has two inputs.
const FlatNode* binary_source(const Plan& plan, Edge edge, std::initializer_list<std::string_view> ops) {
  const FlatNode& node = plan.graph[plan.sources.of(edge).node];
  return node.role == Role::Op && node.inputs.size() == 2 && std::ranges::count(ops, node.def->op) > 0 ? &node
                                                                                                       : nullptr;
}

// `full_rank` is that of the tensor whose axes these are.
std::optional<Broadcast> find_broadcast(NodeContext& ctx, Edge axes, int64_t full_rank) {
  const Plan& plan = ctx.translator().plan();
  int64_t first_axis = 0;
  if (const FlatNode* add = binary_source(plan, axes, {"Add", "AddV2"})) {
    const auto offset = sizes_at(ctx, add->inputs[0]);
    if (!offset || offset->size() != 1 || offset->front().as_int().value_or(-1) < 0) return {};
    first_axis = *offset->front().as_int();
    axes = add->inputs[1];
  }
  const FlatNode* args = binary_source(plan, axes, {"BroadcastGradientArgs"});
  const int side = plan.sources.of(axes).port;
  if (!args) return {};
  const auto own = sizes_at(ctx, args->inputs[side]), other = sizes_at(ctx, args->inputs[1 - side]);
  if (!own || !other) return {};
  const size_t rank = std::max(own->size(), other->size());
  if (first_axis > full_rank - static_cast<int64_t>(rank)) return {};
  return Broadcast{with_rank(*own, rank), with_rank(*other, rank), first_axis};
}

// The shape of the sum, with size 1 for each reduced axis. Summing an axis of size 1 changes nothing, so the operand's
// own sizes say all, and no test at run time is left in the usual case.
Shape shape_before_broadcast(OpContext& ctx, Shape shape, const Broadcast& broadcast) {
  for (size_t n = 0; n < broadcast.own.size(); ++n) {
    Expr& size = shape[broadcast.first_axis + n];
    const Expr& own = broadcast.own[n];
    ctx.require(equal(size, own) | (equal(own, 1) & equal(size, broadcast.other[n])),
                "a gradient of size {} is not that of broadcasting {} with {}", {size, own, broadcast.other[n]});
    size = own;
  }
  return shape;
}

Shape shape_without_listed_axes(OpContext& ctx) {
  Value* axes = typed_input(ctx, 1, kIntegers);
  Shape shape = ctx.input_shape(0);
  const auto rank = std::ssize(shape);
  const auto axis_at = [&](const Exprs& i) { return to_size(load(axes, i)); };
  ctx.require_all(
      axes->shape(), [&](const Exprs& i) { return in_range(axis_at(i) + rank, 2 * rank); }, "an axis is out of range");
  const Exprs k = inner_indices(axes->shape());
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Expr is_listed = reduce(Reducer::Max, k, equal(axis_at(k) % rank, axis));
    shape[axis] = ctx.builder().uniform(select(is_listed, 1, shape[axis]));
  }
  return shape;
}

// Each size of `shape` is that of x, or 1.
Value* sum_to_shape(Builder& b, Value* x, const Shape& wanted) {
  const Shape from = b.resolve(x->shape()), shape = b.resolve(wanted);
  Shape extents;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (shape[axis] == from[axis]) continue;
    extents.push_back(shape[axis].is_one() ? from[axis] : b.uniform(select(equal(shape[axis], 1), from[axis], 1)));
  }
  if (extents.empty()) return x;
  return cast_tensor(b, x->dtype(), b.compute(shape, [&](const Exprs& i) {
    const Exprs k = inner_indices(extents);
    Exprs position = i;
    for (size_t axis = 0, next = 0; axis < from.size(); ++axis) {
      if (shape[axis] != from[axis]) position[axis] = i[axis] + k[next++];
    }
    return reduce(Reducer::Sum, k, widen(load(x, position)));
  }));
}

}  // namespace

bool import_sum_over_open_axes(OpContext& op) {
  auto& ctx = static_cast<NodeContext&>(op);
  if (ctx.input(1)->rank() != 1 || ctx.input_shape(1)[0].is_constant()) return false;
  Value* x = typed_input(ctx, 0, kNumbers);
  const auto broadcast =
      ctx.node().op == "Sum" ? find_broadcast(ctx, ctx.flat_node().inputs[1], x->rank()) : std::nullopt;
  Value* sum = sum_to_shape(
      ctx.builder(), x,
      broadcast ? shape_before_broadcast(ctx, ctx.input_shape(0), *broadcast) : shape_without_listed_axes(ctx));
  ctx.set_item(0, {ctx.node().get("keep_dims", false) ? Kind::Tensor : Kind::Unranked, sum});
  return true;
}

// The inputs are range(rank), (axes + rank) % rank, the summed tensor's shape, and ones.
bool import_shape_of_open_sum(OpContext& op) {
  auto& ctx = static_cast<NodeContext&>(op);
  if (ctx.input_count() != 4 || ctx.input(1)->rank() != 1 || ctx.input_shape(1)[0].is_constant()) return false;
  const Plan& plan = ctx.translator().plan();
  const std::vector<Edge>& inputs = ctx.flat_node().inputs;
  const FlatNode* wrapped = binary_source(plan, inputs[1], {"FloorMod"});
  const FlatNode* raised = wrapped ? binary_source(plan, wrapped->inputs[0], {"Add", "AddV2"}) : nullptr;
  const FlatNode* ones = binary_source(plan, inputs[3], {"Fill"});
  const auto shape = sizes_at(ctx, inputs[2]);
  if (!raised || !ones || !shape || sizes_at(ctx, ones->inputs[1]) != Exprs{1}) return false;
  Exprs all_axes;
  while (all_axes.size() < shape->size()) all_axes.emplace_back(all_axes.size());
  const Exprs rank = {shape->size()};
  const auto broadcast = find_broadcast(ctx, raised->inputs[0], std::ssize(*shape));
  if (!broadcast || sizes_at(ctx, inputs[0]) != all_axes || sizes_at(ctx, wrapped->inputs[1]) != rank ||
      sizes_at(ctx, raised->inputs[1]) != rank) {
    return false;
  }
  ctx.set_output(0, ctx.builder().pack(ctx.input(2)->dtype(), shape_before_broadcast(ctx, *shape, *broadcast)));
  return true;
}

bool is_wrapped_below(OpContext& op, int input, int64_t limit) {
  auto& ctx = static_cast<NodeContext&>(op);
  const Plan& plan = ctx.translator().plan();
  const std::vector<Edge>& inputs = ctx.flat_node().inputs;
  const FlatNode* wrapped = input < std::ssize(inputs) ? binary_source(plan, inputs[input], {"FloorMod"}) : nullptr;
  const int64_t modulus = wrapped ? constant_int(plan.graph, plan.sources, wrapped->inputs[1]).value_or(0) : 0;
  return modulus > 0 && modulus <= limit;
}

bool import_unranked_reshape(OpContext& op) {
  auto& ctx = static_cast<NodeContext&>(op);
  const bool stays_unranked = ctx.item(1).is(Kind::UnrankedShape);
  if (!ctx.item(0).is(Kind::Unranked) && !stays_unranked) return false;
  Value* tensor = ctx.item(0).is(Kind::Unranked) ? ctx.item(0).value : ctx.input(0);
  Value* shape = stays_unranked ? ctx.item(1).value : ctx.input(1);
  ctx.set_item(0, {stays_unranked ? Kind::Unranked : Kind::Tensor, ctx.import_as("Reshape", {tensor, shape})});
  return true;
}

bool import_unranked_shape(OpContext& op) {
  auto& ctx = static_cast<NodeContext&>(op);
  if (ctx.input_count() != 1 || !ctx.item(0).is(Kind::Unranked)) return false;
  ctx.set_item(0, {Kind::UnrankedShape, ctx.import_as("Shape", {ctx.item(0).value})});
  return true;
}

ImportOp also_unranked(const ImportOp& elementwise) {
  return with_items([=](NodeContext& ctx) {
    if (!ctx.item(0).is(Kind::Unranked)) return elementwise(ctx);
    ctx.set_item(0, {Kind::Unranked, ctx.import_as(ctx.node().op, {ctx.item(0).value})});
  });
}

void add_broadcast_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  table.add({"BroadcastGradientArgs"}, import_broadcast_gradient_args, {.outputs = {"r0", "r1"}});
}

}  // namespace ingot::tf
