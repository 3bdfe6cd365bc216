// Operations on whole lists are single IR ops in the usual case, and otherwise loops over the elements.
#include "compiler/frontend/tensorflow/ops/lists.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/ir/walk.h"

namespace ingot::tf {

using namespace ir;

namespace {

bool is_complete(const DeclaredShape& shape) {
  return shape && std::find(shape->begin(), shape->end(), Expr()) == shape->end();
}

DeclaredShape merge_shapes(NodeContext& ctx, DeclaredShape a, const DeclaredShape& b) {
  if (!a || !b) return a ? a : b;
  if (a->size() != b->size()) {
    ctx.fail(fmt::format("element shapes {} and {} do not match", describe_shape(*a), describe_shape(*b)));
  }
  for (size_t axis = 0; axis < a->size(); ++axis) {
    Expr& size = (*a)[axis];
    if ((*b)[axis]) size = size ? ctx.require_equal(size, (*b)[axis], "element sizes") : (*b)[axis];
  }
  return a;
}

// A declared size that is computed at run time may turn out to be -1, which declares nothing.
bool may_be_unknown(NodeContext& ctx, const Expr& size) {
  return size && !ctx.builder().resolve(greater_equal(size, 0)).is_true();
}

DeclaredShape certain_sizes(NodeContext& ctx, DeclaredShape shape) {
  if (shape) std::ranges::replace_if(*shape, [&](const Expr& size) { return may_be_unknown(ctx, size); }, Expr());
  return shape;
}

// Holds `shape` to the sizes that certain_sizes() left out of `declared`, unless `is_excused`.
void require_uncertain_sizes(NodeContext& ctx, const DeclaredShape& declared, const Shape& shape,
                             const Expr& is_excused) {
  for (size_t axis = 0; declared && axis < shape.size(); ++axis) {
    const Expr& size = (*declared)[axis];
    if (!shape[axis] || !may_be_unknown(ctx, size)) continue;
    ctx.require(less(size, 0) | equal(size, shape[axis]) | is_excused, "element sizes differ: {} and {}",
                {size, shape[axis]});
  }
}

// The elements of a blank list have only the declared sizes, so these must be known if there are any elements.
Shape blank_element_shape(NodeContext& ctx, const Item& list, const DeclaredShape& more, Shape certain) {
  for (size_t axis = 0; axis < certain.size(); ++axis) {
    const Expr first = list.declared ? (*list.declared)[axis] : Expr(), second = more ? (*more)[axis] : Expr();
    if (certain[axis] || (!first && !second)) continue;
    const Expr size = maximum(first ? first : second, second ? second : first);
    ctx.require(greater_equal(size, 0) | equal(length_of(list), 0),
                "nothing was written to the list, and its element shape is not fully known");
    certain[axis] = ctx.builder().uniform(maximum(size, 0));
  }
  return certain;
}

// Returns the shape to store such an element with.
Shape admit(NodeContext& ctx, const Item& list, DType dtype, const Shape& shape) {
  require_element_type(ctx, list, dtype);
  const Shape checked = *merge_shapes(ctx, certain_sizes(ctx, list.declared), shape);
  require_uncertain_sizes(ctx, list.declared, checked, boolean(false));
  if (!is_blank(list) && list.value->rank() != std::ssize(shape) + 1) {
    ctx.refuse(
        fmt::format("it puts an element of rank {} among elements of rank {}", shape.size(), list.value->rank() - 1),
        "give all elements of a list one rank");
  }
  return checked;
}

// The numbers of a tensor that may be a shape, an axis or a position.
std::optional<Exprs> numbers_of(Builder& b, Value* tensor) {
  const auto shape = static_shape(b.resolve(tensor->shape()));
  if (!is_integer(tensor->dtype()) || !shape || element_count(*shape) < 1 || element_count(*shape) > kMaxRank)
    return {};
  Exprs numbers;
  for (int64_t n = 0; n < element_count(*shape); ++n) {
    const Expr number = load(tensor, unflatten_index(n, to_shape(*shape)));
    numbers.push_back(number.is_uniform() ? b.resolve(number) : Expr());
  }
  return numbers;
}

Value* with_known_numbers(Builder& b, Value* tensor, Exprs numbers) {
  const Shape shape = b.resolve(tensor->shape());
  if (product(shape) != Expr(numbers.size()) || numbers == Exprs(numbers.size())) return tensor;
  for (size_t n = 0; n < numbers.size(); ++n) {
    if (!numbers[n]) numbers[n] = load(tensor, unflatten_index(n, shape));
  }
  return b.reshape(b.pack(tensor->dtype(), numbers), shape);
}

Value* stack_elements(NodeContext& ctx, const Item& list, const DeclaredShape& shape) {
  const DeclaredShape known = element_shape(ctx, list, shape);
  if (is_blank(list) && !known) ctx.fail("nothing was written to the list, and its element shape is unknown");
  if (is_blank(list) && !is_complete(known)) {
    ctx.require(equal(length_of(list), 0), "nothing was written to the list, and its element shape is not fully known");
  }
  return ctx.builder().list_stack(list.value, *known);
}

}  // namespace

bool is_ragged(const Item& list) { return !is_blank(list) && !is_complete(list.value->shape()); }

Item with_value(Item list, Value* value) {
  list.value = value;
  list.shared_numbers.reset();
  return list;
}

DeclaredShape declared_by_attr(NodeContext& ctx, std::string_view name) {
  return declared_by_sizes(ctx, ctx.node().get<PartialShape>(name, std::nullopt));
}

DeclaredShape declared_by_sizes(NodeContext& ctx, const PartialShape& sizes) {
  if (!sizes) return std::nullopt;
  if (sizes->size() > kMaxRank) ctx.fail(fmt::format("its elements have more than {} axes", kMaxRank));
  Shape shape;
  for (const int64_t size : *sizes) shape.push_back(size < 0 ? Expr() : require_size(ctx, size, "an element size"));
  return shape;
}

DeclaredShape declared_by_input(NodeContext& ctx, int index) {
  if (ctx.input(index)->rank() == 0) {
    ctx.require(equal(ctx.input_int(index), -1), "a scalar element shape must be -1");
    return std::nullopt;
  }
  Shape shape = ctx.input_ints(index);
  if (shape.size() > kMaxRank) ctx.fail(fmt::format("its elements have more than {} axes", kMaxRank));
  for (Expr& size : shape) {
    size = ctx.builder().uniform(size);
    ctx.require(greater_equal(size, -1) & less_equal(size, kMaxSize), "an element size cannot be {}", {size});
    if (size.as_int() == -1) size = {};
  }
  return shape;
}

DeclaredShape element_shape(NodeContext& ctx, const Item& list, const DeclaredShape& more) {
  DeclaredShape shape = merge_shapes(ctx, certain_sizes(ctx, list.declared), certain_sizes(ctx, more));
  if (is_blank(list)) return shape ? DeclaredShape(blank_element_shape(ctx, list, more, *shape)) : shape;
  const Shape typed = axes_from(list.value->shape(), 1);
  if (!shape) return typed;
  if (shape->size() != typed.size()) return merge_shapes(ctx, shape, typed);
  // The sizes in the list's type come from its elements, so an empty list may disagree with them.
  for (size_t axis = 0; axis < typed.size(); ++axis) {
    Expr& size = (*shape)[axis];
    if (size && typed[axis]) {
      ctx.require(equal(size, typed[axis]) | equal(length_of(list), 0), "element sizes differ: {} and {}",
                  {size, typed[axis]});
    }
    if (!size) size = typed[axis];
  }
  for (const DeclaredShape& declared : {list.declared, more})
    require_uncertain_sizes(ctx, declared, *shape, equal(length_of(list), 0));
  return shape;
}

Positions positions_input(NodeContext& ctx, int index) {
  typed_input(ctx, index, kIntegers);
  Value* indices = ctx.input_of_rank(index, 1);
  const Plan& plan = ctx.translator().plan();
  bool counts_up = counts_from_zero(plan.graph, plan.sources, ctx.flat_node().inputs[index]);
  if (!counts_up && indices->constant) {
    counts_up = true;
    for (int64_t n = 0; n < indices->constant->size(); ++n) counts_up &= indices->constant->int_at(n) == n;
  }
  return {ctx.input_shape(index)[0], counts_up ? nullptr : indices};
}

Expr end_of(NodeContext& ctx, const Positions& positions) {
  if (!positions.indices) return positions.count;
  const Exprs n = inner_indices({positions.count});
  const Expr greatest = load(ctx.builder().scalar(reduce(Reducer::Max, n, positions.at(n[0]))));
  return require_size(ctx, maximum(greatest, -1) + 1, "the list's length");
}

Values repeat(Builder& b, const Expr& count, const Values& initial,
              FunctionRef<Values(const Expr& n, const Values& so_far)> step) {
  Values carried = initial;
  carried.push_back(b.scalar(0));
  Values results = b.loop(
      carried, [&](const Values& arguments) { return less(load(arguments.back()), count); },
      [&](const Values& arguments) {
        const Expr n = load(arguments.back());
        Values next = step(n, {arguments.begin(), arguments.end() - 1});
        next.push_back(b.scalar(n + 1));
        return next;
      });
  results.pop_back();
  return results;
}

void require_position(NodeContext& ctx, const Item& list, const Expr& position) {
  ctx.require(in_range(position, length_of(list)), "index {} is outside a list of {} elements",
              {position, length_of(list)});
}

void require_element_type(NodeContext& ctx, const Item& list, DType dtype) {
  if (list.value->dtype() == dtype) return;
  ctx.fail(fmt::format("the list holds {}, not {}", to_string(list.value->dtype()), to_string(dtype)));
}

Item new_list(NodeContext& ctx, DType dtype, const Expr& length, const DeclaredShape& declared) {
  const Expr checked = require_size(ctx, length, "the list's length");
  Value* list =
      ctx.builder().list_new(dtype, checked, is_complete(certain_sizes(ctx, declared)) ? declared : std::nullopt);
  return {.kind = Item::Kind::List, .value = list, .declared = declared};
}

Item new_stack(NodeContext& ctx, DType dtype, const DeclaredShape& declared) {
  Item stack = new_list(ctx, dtype, 0, declared);
  stack.shared_numbers = Exprs();
  return stack;
}

Item resized(NodeContext& ctx, Item list, const Expr& length) {
  return with_value(list, ctx.builder().list_resize(list.value, require_size(ctx, length, "the list's length")));
}

Value* get_element(NodeContext& ctx, const Item& list, const Expr& position, const DeclaredShape& shape) {
  require_position(ctx, list, position);
  const DeclaredShape known = element_shape(ctx, list, shape);
  if (!is_blank(list)) return ctx.builder().list_get(list.value, position, *known);
  if (!is_complete(known)) ctx.fail("it reads an element that was not written, and whose shape is not fully known");
  return ctx.builder().fill(*known, zero(list.value->dtype()));
}

Item set_element(NodeContext& ctx, Item list, const Expr& position, Value* element) {
  Builder& b = ctx.builder();
  require_position(ctx, list, position);
  Value* admitted = b.reshape(element, admit(ctx, list, element->dtype(), element->shape()));
  return with_value(list, b.list_set(list.value, position, admitted));
}

Item push_element(NodeContext& ctx, const Item& list, Value* element) {
  const Expr length = length_of(list);
  if (list.limit)
    ctx.require(less(list.limit, 0) | less(length, list.limit), "the list is full, with {} elements", {length});
  Item pushed = set_element(ctx, resized(ctx, list, length + 1), length, element);
  pushed.shared_numbers = numbers_of(ctx.builder(), element);
  keep_shared_declarations(pushed, list);
  return pushed;
}

Value* pop_element(NodeContext& ctx, Item& list, const DeclaredShape& shape) {
  const Expr length = length_of(list);
  ctx.require(greater(length, 0), "it pops from an empty list");
  Value* element = get_element(ctx, list, length - 1, shape);
  list.value = resized(ctx, list, length - 1).value;
  return list.shared_numbers ? with_known_numbers(ctx.builder(), element, *list.shared_numbers) : element;
}

Value* gather_elements(NodeContext& ctx, const Item& list, const Positions& positions, const DeclaredShape& shape) {
  Builder& b = ctx.builder();
  if (!positions.indices || is_blank(list)) {
    if (positions.indices) require_indices(ctx, positions.indices, length_of(list));
    if (!positions.indices) {
      ctx.require(less_equal(positions.count, length_of(list)), "it reads {} elements of a list of {}",
                  {positions.count, length_of(list)});
    }
    return stack_elements(ctx, resized(ctx, list, positions.count), shape);
  }
  require_indices(ctx, positions.indices, length_of(list));
  const Shape known = *element_shape(ctx, list, shape);
  Value* chosen = b.list_new(list.value->dtype(), positions.count, axes_from(list.value->shape(), 1));
  chosen = repeat(b, positions.count, {chosen}, [&](const Expr& n, const Values& so_far) -> Values {
    return {b.list_set(so_far[0], n, b.list_get(list.value, positions.at(n), known))};
  })[0];
  return b.list_stack(chosen, known);
}

Item scatter_rows(NodeContext& ctx, Item list, const Positions& positions, Value* rows) {
  Builder& b = ctx.builder();
  require_min_rank(ctx, rows, 1);
  const Expr count = ctx.require_equal(rows->size(0), positions.count, "the numbers of rows and indices");
  const Shape row_shape = admit(ctx, list, rows->dtype(), axes_from(rows->shape(), 1));
  Value* elements = b.list_from(b.reshape(rows, insert_axis(row_shape, 0, count)));
  if (positions.indices) {
    require_indices(ctx, positions.indices, length_of(list));
  } else {
    ctx.require(less_equal(count, length_of(list)), "it writes {} elements to a list of {}", {count, length_of(list)});
    const bool is_unwritten = is_blank(list) || is_made_by(list.value, OpKind::ListNew);
    if (is_unwritten) return with_value(list, b.list_resize(elements, length_of(list)));
  }
  list.value = repeat(b, count, {list.value}, [&](const Expr& n, const Values& so_far) -> Values {
    return {b.list_set(so_far[0], positions.at(n), b.list_get(elements, n))};
  })[0];
  return list;
}

Item split_rows(NodeContext& ctx, Item list, Value* rows, Value* lengths) {
  Builder& b = ctx.builder();
  require_min_rank(ctx, rows, 1);
  const Expr count = ctx.require_equal(length_of(list), lengths->size(0), "the numbers of elements and lengths");
  require_indices(ctx, lengths, rows->size(0) + 1);
  const Exprs k = inner_indices({count});
  const Expr total = load(b.scalar(reduce(Reducer::Sum, k, to_size(load(lengths, k)))));
  ctx.require(equal(total, rows->size(0)), "the lengths add up to {}, but there are {} rows", {total, rows->size(0)});
  list.value = repeat(b, count, {list.value, b.scalar(0)}, [&](const Expr& n, const Values& so_far) -> Values {
    const Expr start = load(so_far[1]);
    const Expr length = b.uniform(to_size(load(lengths, {n})));
    Value* piece = slice_axis(b, rows, 0, start, length);
    return {set_element(ctx, with_value(list, so_far[0]), n, piece).value, b.scalar(start + length)};
  })[0];
  return list;
}

Values concat_elements(NodeContext& ctx, const Item& list, const DeclaredShape& row_shape) {
  Builder& b = ctx.builder();
  const Expr count = length_of(list);
  const DeclaredShape known =
      element_shape(ctx, list, row_shape ? DeclaredShape(insert_axis(*row_shape, 0, Expr())) : std::nullopt);
  if (known && known->empty()) ctx.fail("scalars cannot be concatenated");
  if (is_blank(list) || is_complete(axes_from(list.value->shape(), 1))) {
    Value* stacked = stack_elements(ctx, list, known);
    const Expr total = require_size(ctx, count * stacked->size(1), "the number of rows");
    return {b.reshape(stacked, insert_axis(axes_from(stacked->shape(), 2), 0, total)),
            b.fill({count}, stacked->size(1))};
  }

  // What is not known of a row's shape comes from the first element.
  const DType dtype = list.value->dtype();
  Shape no_rows = with_axis(*known, 0, 0);
  std::replace(no_rows.begin(), no_rows.end(), Expr(), Expr(0));
  Value* empty = b.fill(no_rows, zero(dtype));
  if (!is_complete(axes_from(*known, 1))) {
    const auto like_first = [&]() -> Values {
      return {b.fill(with_axis(b.list_get(list.value, 0, *known)->shape(), 0, 0), zero(dtype))};
    };
    empty = b.branch(greater(count, 0), like_first, [&] { return Values{empty}; })[0];
  }
  return repeat(b, count, {empty, b.fill({count}, 0)}, [&](const Expr& n, const Values& so_far) -> Values {
    Value* piece = b.list_get(list.value, n, *known);
    require_same_shape(ctx, axes_from(empty->shape(), 1), axes_from(piece->shape(), 1), "the rows of two elements");
    const Expr start = so_far[0]->size(0);
    Value* grown = b.resize(so_far[0], require_size(ctx, start + piece->size(0), "the number of rows"));
    return {b.update(grown, piece->shape(),
                     [&](const Exprs& i, Value*) { return Write{with_axis(i, 0, start + i[0]), load(piece, i)}; }),
            b.update(so_far[1], {}, [&](const Exprs&, Value*) { return Write{{n}, piece->size(0)}; })};
  });
}

}  // namespace ingot::tf
