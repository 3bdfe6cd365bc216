// Sequences of tensors. While a sequence's length and the positions in it are known, it costs nothing at run time.

#include "compiler/frontend/onnx/loops.h"
#include "compiler/frontend/onnx/ops/common.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// Past this, a sequence that is cut from a tensor is made by a loop.
constexpr int64_t kMaxListedPieces = 1024;

const Item& sequence_input(OpContext& ctx, int index) {
  if (!ctx.item(index).is(Item::Kind::Sequence)) ctx.fail(fmt::format("input {} must be a sequence", index));
  return ctx.item(index);
}

Expr length_of(OpContext& ctx, const Item& sequence) {
  return sequence.value ? ctx.builder().resolve(sequence.value->size(0)) : Expr(sequence.elements.size());
}

// Counted from the start, and checked to be below length + `beyond`.
Expr position_input(OpContext& ctx, int index, const Expr& length, int beyond, const Expr& fallback = {}) {
  const Expr given = ctx.has_input(index) || !fallback ? ctx.input_int(index) : fallback;
  const Expr position = ctx.builder().uniform(select(less(given, 0), given + length, given));
  ctx.require(in_range(position, length + beyond), "position {} is outside a sequence of {}", {given, length});
  return position;
}

// A list whose elements have a rank.
Value* readable_list(OpContext& ctx, const Item& sequence) {
  Value* list = as_value(ctx, sequence);
  if (list->type.kind == TypeKind::BlankList) ctx.fail("the sequence is empty");
  return list;
}

void import_insert(OpContext& ctx) {
  Builder& b = ctx.builder();
  Item sequence = sequence_input(ctx, 0);
  Value* element = typed_input(ctx, 1, type_set(sequence.element_type));
  const Expr length = length_of(ctx, sequence), position = position_input(ctx, 2, length, 1, length);
  if (!sequence.value && position.is_constant()) {
    sequence.elements.insert(sequence.elements.begin() + *position.as_int(), element);
    return ctx.set_item(0, sequence);
  }
  Value* longer = append_to_list(ctx, as_value(ctx, sequence), element);
  if (position == length) return ctx.set_output(0, longer);
  ctx.set_output(0, build_list(ctx, length + 1, [&](const Expr& n) {
                   return b.list_get(longer, select(less(n, position), n, select(equal(n, position), length, n - 1)));
                 }));
}

void import_erase(OpContext& ctx) {
  Builder& b = ctx.builder();
  Item sequence = sequence_input(ctx, 0);
  const Expr length = length_of(ctx, sequence), position = position_input(ctx, 1, length, 0, -1);
  if (!sequence.value && position.is_constant()) {
    sequence.elements.erase(sequence.elements.begin() + *position.as_int());
    return ctx.set_item(0, sequence);
  }
  Value* list = readable_list(ctx, sequence);
  if (position == length - 1) return ctx.set_output(0, b.list_resize(list, length - 1));
  ctx.set_output(0, build_list(ctx, length - 1,
                               [&](const Expr& n) { return b.list_get(list, select(less(n, position), n, n + 1)); }));
}

void import_at(OpContext& ctx) {
  const Item& sequence = sequence_input(ctx, 0);
  const Expr position = position_input(ctx, 1, length_of(ctx, sequence), 0);
  const bool is_known = !sequence.value && position.is_constant();
  ctx.set_output(0, is_known ? sequence.elements[*position.as_int()]
                             : ctx.builder().list_get(readable_list(ctx, sequence), position));
}

Item make_sequence(OpContext& ctx, DType dtype, const Expr& length, FunctionRef<Value*(const Expr&)> element) {
  if (!length.is_constant() || *length.as_int() > kMaxListedPieces) return Item::of(build_list(ctx, length, element));
  Values elements;
  for (int64_t n = 0; n < *length.as_int(); ++n) elements.push_back(element(n));
  return Item::sequence(dtype, elements);
}

// Input 1 is the size of each piece, or lists their sizes. Without it the pieces are single rows.
void import_split(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  const int axis = ctx.axis("axis", 0, x->rank());
  const Expr whole = ctx.input_shape(0)[axis];
  const bool keeps_axis = ctx.flag("keepdims", true) || ctx.has_input(1);
  if (!ctx.has_input(1) || ctx.input(1)->rank() == 0) {
    const Expr size = ctx.has_input(1) ? require_size(ctx, ctx.input_int(1), "a piece's size") : Expr(1);
    ctx.require(greater(size, 0), "a piece's size must be positive");
    return ctx.set_item(0, make_sequence(ctx, x->dtype(), ceil_div(whole, size), [&](const Expr& n) {
                          if (!keeps_axis) return slice_at(b, x, axis, n);
                          return slice_axis(b, x, axis, n * size,
                                            (whole % size).is_zero() ? size : clamp(whole - n * size, 0, size));
                        }));
  }
  Value* sizes = cast_tensor(b, DType::I64, typed_input(ctx, 1, kIntegers, 1));
  if (sizes->constant)
    return ctx.set_item(0, Item::sequence(x->dtype(), split_by_sizes(ctx, x, axis, ctx.input_ints(1))));
  require_indices(ctx, sizes, whole + 1);
  ctx.require_equal(b.uniform(load(reduce_axis(b, Reducer::Sum, sizes, 0))), whole,
                    "the sum of the pieces and the size");
  Value* starts = scan(b, sizes, 0, 0, merges::add, {.exclusive = true});
  ctx.set_item(0, make_sequence(ctx, x->dtype(), b.resolve(sizes->size(0)), [&](const Expr& n) {
                 return slice_axis(b, x, axis, b.uniform(load(starts, {n})),
                                   b.uniform(clamp(load(sizes, {n}), 0, whole)));
               }));
}

void import_concat(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Item& sequence = sequence_input(ctx, 0);
  const int new_axes = ctx.flag("new_axis") ? 1 : 0;
  const Expr length = length_of(ctx, sequence);
  ctx.require(greater(length, 0), "the sequence is empty");
  Value* list = sequence.value ? readable_list(ctx, sequence) : nullptr;
  const int axis = normalize_axis(ctx, ctx.get<int64_t>("axis"),
                                  (list ? list->rank() - 1 : sequence.elements[0]->rank()) + new_axes);
  if (!list)
    return ctx.set_output(0,
                          new_axes ? stack(ctx, sequence.elements, axis) : concatenate(ctx, sequence.elements, axis));
  if (new_axes || list->size(axis + 1)) {
    Value* stacked = move_axis(b, b.list_stack(list, {}), 0, axis);
    if (new_axes) return ctx.set_output(0, stacked);
    const Expr joined = require_size(ctx, length * stacked->size(axis + 1), "the joined size");
    return ctx.set_output(0, b.reshape(stacked, with_axis(remove_axis(stacked->shape(), axis), axis, joined)));
  }
  const LoopState last = run_loop(
      ctx, length - 1, {.carried = {Item::of(b.list_get(list, 0))}}, [&](const Expr& n, const LoopState& state) {
        return LoopState{
            .carried = {Item::of(concatenate(ctx, {state.carried[0].value, b.list_get(list, n + 1)}, axis))}};
      });
  ctx.set_item(0, last.carried[0]);
}

// The body gets an element of each input that is a sequence, and the whole of each that is a tensor.
void import_map(OpContext& ctx) {
  Expr length = length_of(ctx, sequence_input(ctx, 0));
  Values operands;
  for (int index = 0; index < ctx.input_count(); ++index) {
    const bool is_sequence = ctx.item(index).is(Item::Kind::Sequence);
    operands.push_back(is_sequence ? readable_list(ctx, ctx.item(index)) : ctx.input(index));
    if (is_sequence) length = ctx.require_equal(length, operands.back()->size(0), "the lengths of the sequences");
  }
  const LoopState last = run_loop(ctx, length, {}, [&](const Expr& n, const LoopState&) {
    Items arguments;
    for (Value* operand : operands)
      arguments.push_back(Item::of(operand->is_list() ? ctx.builder().list_get(operand, n) : operand));
    LoopState state;
    for (const Item& result : ctx.run_subgraph("body", arguments, ctx.output_count())) {
      if (!result.is(Item::Kind::Tensor)) ctx.fail("the body must give tensors");
      state.collected.push_back(as_value(ctx, result));
    }
    return state;
  });
  ctx.set_outputs(last.collected);
}

void import_construct(OpContext& ctx) {
  const Values elements = typed_inputs(ctx, 0, ctx.input_count(), kAllTypes);
  ctx.set_item(0, Item::sequence(elements[0]->dtype(), elements));
}

}  // namespace

void add_sequence_ops(OpTable& table) {
  table.begin_family("Sequences");
  const OpNotes one_rank{"In a loop or a branch, or at a position that is not constant, the elements have one rank."};
  table.add({"SequenceEmpty"},
            [](OpContext& ctx) { ctx.set_item(0, Item::sequence(ctx.dtype("dtype", DType::F32), {})); });
  table.add({"SequenceConstruct"}, import_construct, one_rank);
  table.add({"SequenceInsert"}, import_insert, one_rank);
  table.add({"SequenceErase"}, import_erase);
  table.add({"SequenceAt"}, import_at);
  table.add({"SequenceLength"},
            [](OpContext& ctx) { ctx.set_output(0, ctx.builder().scalar(length_of(ctx, sequence_input(ctx, 0)))); });
  table.add({"SplitToSequence"}, import_split);
  table.add({"ConcatFromSequence"}, import_concat);
  table.add({"SequenceMap"}, import_map);
}

}  // namespace ingot::onnx
