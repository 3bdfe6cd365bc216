#include "compiler/frontend/tensorflow/ops/training/list_arithmetic.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/ragged_variants.h"
#include "compiler/ir/walk.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

Value* add_tensors(NodeContext& ctx, Value* first, Value* second) {
  if (first->dtype() != second->dtype() || first->dtype() == DType::Bool) ctx.fail("it cannot add these types");
  const Shape shape = require_same_shape(ctx, first->shape(), second->shape(), "the terms");
  if (first->dtype() == DType::String) return add_ragged(ctx, first, second);
  return ctx.builder().compute(shape, [&](const Exprs& i) { return load(first, i) + load(second, i); });
}

// An element of another shape than `amount` was never written, and has taken its shape from the others.
Value* plus_element(NodeContext& ctx, const Item& list, const Expr& position, Value* amount) {
  Builder& b = ctx.builder();
  Value* old = b.list_get(list.value, position, amount->shape());
  if (amount->dtype() == DType::String) return add_tensors(ctx, old, amount);
  Expr fits = boolean(true);
  for (int axis = 0; axis < old->rank(); ++axis) fits = fits & b.resolve(equal(old->size(axis), amount->size(axis)));
  return b.compute(amount->shape(),
                   [&](const Exprs& i) { return when(fits, load(old, i) + load(amount, i), load(amount, i)); });
}

// Rebuilds `into` with `step`, for each element of `list` that has been written. Its elements differ in shape.
Item for_written_elements(NodeContext& ctx, const Item& list, const Item& into,
                          FunctionRef<Item(const Item& so_far, const Expr& position, Value* element)> step) {
  Builder& b = ctx.builder();
  const Shape no_elements(list.value->rank() - 1, Expr(0));
  return with_value(into, repeat(b, length_of(list), {into.value}, [&](const Expr& n, const Values& so_far) {
                      Value* element = b.list_get(list.value, n, no_elements);
                      const auto take = [&] { return Values{step(with_value(into, so_far[0]), n, element).value}; };
                      return b.branch(greater(product(element->shape()), 0), take, [&] { return so_far; });
                    })[0]);
}

// The op that set the only written element of a list, as the gradient of reading one element does.
const Op* only_write(const Item& list) {
  const Op* op = list.value->op;
  return is_made_by(list.value, OpKind::ListSet) && is_made_by(op->operands[0], OpKind::ListNew) ? op : nullptr;
}

// A bundle's other lists hold what has no gradient: lengths, sizes, and whether an Optional has a value.
std::vector<Item*> float_lists(Item& bundle) {
  std::vector<Item*> lists;
  for (size_t k = 1; k < bundle.parts.size(); ++k) {
    if (type_set(bundle.parts[k].value->dtype()) & (kFloats | kComplex)) lists.push_back(&bundle.parts[k]);
  }
  return lists;
}

bool has_parts_to_add(const Item& item) { return item.is(Kind::Optional) || item.is(Kind::Either); }

Item zeros_like(NodeContext& ctx, Item item) {
  if (item.is(Kind::List)) return zeros_like_list(ctx, item);
  if (item.is(Kind::Tensor)) return Item::tensor(ctx.builder().fill(item.value->shape(), zero(item.value->dtype())));
  if (item.is(Kind::Bundle)) {
    for (Item* list : float_lists(item)) *list = zeros_like_list(ctx, *list);
    return item;
  }
  if (!has_parts_to_add(item)) {
    ctx.refuse(fmt::format("Ingot has no zeros like {}", describe(item)), "cut the graph before it, with --output");
  }
  for (Item& part : item.parts) part = zeros_like(ctx, part);
  return item;
}

Item add_items(NodeContext& ctx, Item sum, const Item& term) {
  if (sum.is(Kind::List) && term.is(Kind::List)) return add_lists(ctx, sum, term);
  if (sum.is(Kind::Tensor) && term.is(Kind::Tensor)) return Item::tensor(add_tensors(ctx, sum.value, term.value));
  if (sum.is(Kind::Bundle) && have_one_structure(sum, term)) {
    for (Item* list : float_lists(sum)) *list = add_lists(ctx, *list, term.parts[list - sum.parts.data()]);
    return sum;
  }
  if (!has_parts_to_add(sum) || sum.kind != term.kind || sum.parts.size() != term.parts.size()) {
    const std::string problem = fmt::format("Ingot cannot add {} and {}", describe(sum), describe(term));
    // TensorFlow fails too. They are what different sides of a branch kept, so no call brings them together.
    if (sum.kind != term.kind && !sum.is(Kind::Either) && !term.is(Kind::Either)) ctx.fail(problem);
    ctx.refuse(problem, "cut the graph before it, with --output");
  }
  ctx.require(equal(load(sum.value), load(term.value)), "the Optionals come from different sides of a branch");
  for (size_t k = 0; k < sum.parts.size(); ++k) sum.parts[k] = add_items(ctx, sum.parts[k], term.parts[k]);
  return sum;
}

bool takes_tensors(NodeContext& ctx) {
  return (ctx.item(0).is(Kind::Tensor) && !ctx.item(0).ragged) || ctx.item(0).is(Kind::Reference);
}

}  // namespace

Item zeros_like_list(NodeContext& ctx, const Item& list) {
  Builder& b = ctx.builder();
  if (is_blank(list)) return with_value(list, list.value);
  const Item unwritten =
      with_value(list, b.list_new(list.value->dtype(), length_of(list), axes_from(list.value->shape(), 1)));
  if (!is_ragged(list)) return unwritten;
  return for_written_elements(ctx, list, unwritten, [&](const Item& so_far, const Expr& n, Value* element) {
    return set_element(ctx, so_far, n, b.fill(element->shape(), zero(element->dtype())));
  });
}

Item blank_like(NodeContext& ctx, const Item& list) {
  return new_list(ctx, list.value->dtype(), length_of(list), std::nullopt);
}

Item add_to_element(NodeContext& ctx, const Item& list, const Expr& position, Value* amount) {
  if (is_blank(list) || list.value->rank() != amount->rank() + 1) return set_element(ctx, list, position, amount);
  require_position(ctx, list, position);
  require_element_type(ctx, list, amount->dtype());
  return set_element(ctx, list, position, plus_element(ctx, list, position, amount));
}

Item add_rows(NodeContext& ctx, const Item& list, const Positions& positions, Value* rows) {
  if (!positions.indices) {
    Item fresh = blank_like(ctx, list);
    fresh.declared = list.declared;
    return add_lists(ctx, list, scatter_rows(ctx, fresh, positions, rows));
  }
  Builder& b = ctx.builder();
  const Expr count = ctx.require_equal(rows->size(0), positions.count, "the numbers of rows and indices");
  Value* elements = b.list_from(rows);
  return with_value(
      list, repeat(b, count, {list.value}, [&](const Expr& n, const Values& so_far) {
        const Expr position = b.uniform(positions.at(n));
        return Values{add_to_element(ctx, with_value(list, so_far[0]), position, b.list_get(elements, n)).value};
      })[0]);
}

Item add_lists(NodeContext& ctx, const Item& first, const Item& second) {
  Builder& b = ctx.builder();
  require_element_type(ctx, first, second.value->dtype());
  ctx.require_equal(length_of(first), length_of(second), "the lengths of the lists");
  for (const auto& [sum, term] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    if (is_blank(*term) || (is_made_by(term->value, OpKind::ListNew) && !is_blank(*sum))) return *sum;
  }
  // A loop's gradient adds one element in each iteration, which must not cost a pass over the whole list.
  for (const auto& [sum, term] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    if (const Op* write = only_write(*term)) return add_to_element(ctx, *sum, write->exprs[0], write->operands[1]);
  }
  if (!is_ragged(first) && !is_ragged(second)) {
    return with_value(first,
                      b.list_from(add_tensors(ctx, b.list_stack(first.value, {}), b.list_stack(second.value, {}))));
  }
  return for_written_elements(ctx, second, first, [&](const Item& so_far, const Expr& n, Value* element) {
    return add_to_element(ctx, so_far, n, element);
  });
}

Item with_row_counts(NodeContext& ctx, const Item& list, Value* counts, const DeclaredShape& shape) {
  Builder& b = ctx.builder();
  const Expr length =
      ctx.require_equal(length_of(list), counts->size(0), "the numbers of elements and of leading_dims");
  require_indices(ctx, counts, kMaxSize);
  DeclaredShape known = element_shape(ctx, list, shape);
  if (!known || known->empty() || std::count(known->begin() + 1, known->end(), Expr()) > 0) {
    ctx.refuse("it gives leading_dims, and the shape of a row is not known", "give the list an element shape");
  }
  Item filled = blank_like(ctx, list);
  filled.value = repeat(b, length, {filled.value}, [&](const Expr& n, const Values& so_far) {
    Value* element = b.fill(with_axis(*known, 0, b.uniform(to_size(load(counts, {n})))), zero(list.value->dtype()));
    if (!is_blank(list)) element = plus_element(ctx, list, n, element);
    return Values{b.list_set(so_far[0], n, element)};
  })[0];
  return filled;
}

bool import_zeros_like_variant(OpContext& op) {
  auto& ctx = static_cast<NodeContext&>(op);
  if (takes_tensors(ctx)) return false;
  ctx.set_item(0, zeros_like(ctx, ctx.item(0)));
  return true;
}

bool import_add_variants(OpContext& op) {
  auto& ctx = static_cast<NodeContext&>(op);
  if (takes_tensors(ctx)) return false;
  Item sum = ctx.item(0);
  for (int n = 1; n < ctx.input_count(); ++n) sum = add_items(ctx, sum, ctx.item(n));
  ctx.set_item(0, std::move(sum));
  return true;
}

}  // namespace ingot::tf
