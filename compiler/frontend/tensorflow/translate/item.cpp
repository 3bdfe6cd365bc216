// Items and cells.
#include "compiler/frontend/tensorflow/translate/item.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace ingot::tf {
namespace {

void keep_shared(std::optional<ir::Exprs>& known, const std::optional<ir::Exprs>& other) {
  if (!known || !other || known->size() != other->size()) return known.reset();
  for (size_t n = 0; n < known->size(); ++n) {
    if ((*known)[n] != (*other)[n]) (*known)[n] = {};
  }
}

}  // namespace

std::string describe(const Item& item) {
  switch (item.kind) {
    case Item::Kind::Tensor:
      return fmt::format("{}{}", to_string(item.value->dtype()), ir::describe_shape(item.value->shape()));
    case Item::Kind::Either: return fmt::format("{} or {}", describe(item.parts[1]), describe(item.parts[0]));
    case Item::Kind::List: return fmt::format("a TensorList of {}", to_string(item.value->dtype()));
    case Item::Kind::Reference:
    case Item::Kind::Variable: return "a variable";
    case Item::Kind::Table: return "a table";
    case Item::Kind::Array: return "a TensorArray";
    case Item::Kind::Stack: return "a Stack";
    case Item::Kind::Optional: return "an Optional";
    case Item::Kind::Bundle: return "a TensorList of TensorLists or Optionals";
    case Item::Kind::Unranked: return "a sum whose rank is known only at run time";
    case Item::Kind::UnrankedShape: return "a shape whose length is known only at run time";
    default: return "nothing";
  }
}

void add_ragged_form(Item& item, const Item& other) {
  if (!other.ragged || !item.value || item.value->dtype() != DType::String) return;
  if (!item.ragged) item.ragged = other.ragged;
  Ints& sizes = item.ragged->value_shape;
  for (size_t axis = 0; axis < sizes.size() && axis < other.ragged->value_shape.size(); ++axis) {
    if (sizes[axis] != other.ragged->value_shape[axis]) sizes[axis] = -1;
  }
}

void keep_shared_declarations(Item& list, const Item& other) {
  add_ragged_form(list, other);
  if (list.limit != other.limit) list.limit = {};
  keep_shared(list.declared, other.declared);
  if (list.shared_numbers == ir::Exprs()) {
    list.shared_numbers = other.shared_numbers;
  } else if (other.shared_numbers != ir::Exprs()) {
    keep_shared(list.shared_numbers, other.shared_numbers);
  }
  if (list.parts.size() != other.parts.size()) return;
  for (size_t k = 0; k < list.parts.size(); ++k) keep_shared_declarations(list.parts[k], other.parts[k]);
}

void forget_hidden_declarations(const ir::Builder& b, Item& item) {
  const auto forget = [&](ir::Expr& expr) {
    if (expr && !b.is_visible(expr)) expr = {};
  };
  forget(item.limit);
  if (item.declared) std::ranges::for_each(*item.declared, forget);
  if (item.shared_numbers) std::ranges::for_each(*item.shared_numbers, forget);
  for (Item& part : item.parts) forget_hidden_declarations(b, part);
}

bool have_one_structure(const Item& a, const Item& b) {
  return a.kind == b.kind && a.resource == b.resource && std::ranges::equal(a.parts, b.parts, have_one_structure);
}

const Item& Cells::get(Edge cell) const {
  static const Item kNothing;
  const auto found = items_.find(cell.key());
  return found == items_.end() ? kNothing : found->second;
}

void Cells::set(Edge cell, Item item) {
  journal_.push_back({cell, std::exchange(items_[cell.key()], std::move(item))});
}

std::vector<Cells::Change> Cells::changes_since(Mark mark) const {
  std::vector<Change> changes;
  std::unordered_set<uint64_t> seen;
  for (size_t n = mark; n < journal_.size(); ++n) {
    const Change& change = journal_[n];
    if (seen.insert(change.cell.key()).second && get(change.cell) != change.before) changes.push_back(change);
  }
  return changes;
}

void Cells::roll_back(Mark mark) {
  for (; journal_.size() > mark; journal_.pop_back()) {
    items_[journal_.back().cell.key()] = std::move(journal_.back().before);
  }
}

}  // namespace ingot::tf
