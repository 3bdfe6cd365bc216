#include "compiler/frontend/tensorflow/ops/tensor_array.h"

#include "compiler/frontend/tensorflow/ops/training/list_arithmetic.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

// The TensorArray node that an array is, or derives from.
const Node& original_of(const Plan& plan, int array) {
  while (plan.uses.parent_arrays.contains(array)) array = plan.uses.parent_arrays.at(array);
  return *plan.graph[array].def;
}

bool is_pop(const Plan& plan, int node) { return op_table().has_traits(plan.graph[node].def->op, kPops); }

}  // namespace

TensorArray::TensorArray(NodeContext& ctx, int maker) : ctx_(ctx), cells_(ctx.translator().cells()), maker_(maker) {
  const Plan& plan = ctx.translator().plan();
  const Node& original = original_of(plan, maker);
  may_grow_ = original.get<bool>("dynamic_size", false);
  if (const auto parent = plan.uses.parent_arrays.find(maker); parent != plan.uses.parent_arrays.end()) {
    parent_ = parent->second;
    is_popped_ = is_pop(plan, maker);
  } else if (const auto use = plan.uses.arrays.find(maker); use != plan.uses.arrays.end()) {
    use_ = use->second;
  }
  use_.may_read_twice &= original.get<bool>("clear_after_read", true);
}

TensorArray::TensorArray(NodeContext& ctx) : TensorArray(ctx, ctx.item(0, Kind::Array, "a TensorArray").resource) {
  if (is_popped_) ctx.refuse("its TensorArray has been through a Stack", "push the elements instead of the array");
  require_element_type(ctx, list(), ctx.dtype_attr("dtype", list().value->dtype()));
}

void TensorArray::create(Item list) {
  if (has_flags()) set_flags(ctx_.builder().fill({length_of(list)}, zero(DType::U8)));
  const Plan& plan = ctx_.translator().plan();
  for (const auto& [child, parent] : plan.uses.parent_arrays) {
    if (parent == maker_ && !is_pop(plan, child)) TensorArray(ctx_, child).create(blank_like(ctx_, list));
  }
  cells_.set({maker_, kContentsPort}, std::move(list));
}

Item TensorArray::list() {
  Item list = cells_.get({maker_, kContentsPort});
  if (!list.is(Kind::List)) ctx_.refuse("the TensorArray's elements differ in rank", "give all elements one rank");
  if (!holds_gradients()) return list;
  const Item forward = forward_list();
  list.declared = element_shape(ctx_, forward);
  if (is_blank(list) && is_ragged(forward)) {
    list.value = ctx_.builder().list_new(list.value->dtype(), length_of(list), list.declared);
  }
  return may_grow_ ? resized(ctx_, list, maximum(length_of(list), length_of(forward))) : list;
}

Item TensorArray::whole_list() {
  if (!holds_gradients() || !is_ragged(forward_list())) return list();
  return add_lists(ctx_, zeros_like_list(ctx_, forward_list()), list());
}

DeclaredShape TensorArray::unwritten_shape(const Expr& position) {
  if (!holds_gradients() || !is_ragged(forward_list())) return std::nullopt;
  return get_element(ctx_, forward_list(), position, std::nullopt)->shape();
}

Item TensorArray::with_room(FunctionRef<Expr()> length) {
  if (!may_grow_) return list();
  Item grown = resized(ctx_, list(), maximum(length_of(list()), length()));
  if (has_flags()) set_flags(ctx_.builder().resize(flags(), length_of(grown)));
  return grown;
}

void TensorArray::finish_write(Item list) {
  if (holds_gradients()) list.declared.reset();
  cells_.set({maker_, kContentsPort}, std::move(list));
  ctx_.set_output(0, ctx_.input(ctx_.input_count() - 1));
}

void TensorArray::mark(const Expr& position, ElementFlag flag) {
  if (is_tracked(flag)) set_flags(marked(flags(), position, flag));
}

void TensorArray::mark(const Positions& positions, ElementFlag flag) {
  if (!is_tracked(flag)) return;
  set_flags(repeat(ctx_.builder(), positions.count, {flags()}, [&](const Expr& n, const Values& so_far) {
    return Values{marked(so_far[0], positions.at(n), flag)};
  })[0]);
}

Value* TensorArray::marked(Value* flags, const Expr& position, ElementFlag flag) {
  Builder& b = ctx_.builder();
  const Expr before = b.uniform(load(flags, {position}));
  if (flag == kWritten) {
    b.check(equal(before, 0), "element {} of the TensorArray has already been written or read", {position});
  } else {
    b.check(less(before, int{kCleared}), "element {} of the TensorArray was cleared by an earlier read", {position});
  }
  return b.update(flags, {}, [&](const Exprs&, Value*) { return Write{{position}, integer(DType::U8, flag)}; });
}

Expr array_length(NodeContext& ctx, const Item& handle) { return length_of(TensorArray(ctx, handle.resource).list()); }

Item popped_array(NodeContext& ctx, const Expr& length) {
  const Plan& plan = ctx.translator().plan();
  if (!plan.uses.makers.contains(ctx.id())) {
    ctx.refuse("it pops a handle that was not made in the loop that pushed it", "pass the handle around the Stack");
  }
  const int maker = plan.uses.makers.at(ctx.id());
  if (ctx.translator().cells().get({maker, kContentsPort}).is(Kind::List)) return Item::handle(Kind::Array, maker);
  const Node& original = original_of(plan, maker);
  const auto dtype = to_dtype(original.get<DataType>("dtype"));
  if (!dtype) ctx.fail("it pops the handle of something other than a TensorArray");
  DeclaredShape declared;
  if (const auto sizes = original.get<PartialShape>("element_shape", std::nullopt)) {
    declared.emplace();
    for (const int64_t size : *sizes) declared->push_back(size < 0 ? Expr() : Expr(size));
  }
  TensorArray(ctx, maker).create(new_list(ctx, *dtype, length, declared));
  return Item::handle(Kind::Array, maker);
}

}  // namespace ingot::tf
