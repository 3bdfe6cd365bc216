// Items and cells.
#include "compiler/frontend/tensorflow/translate/item.h"

#include <fmt/core.h>

#include <unordered_set>
#include <utility>

namespace ingot::tf {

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
  if (!list.declared || !other.declared || list.declared->size() != other.declared->size())
    return list.declared.reset();
  for (size_t axis = 0; axis < list.declared->size(); ++axis) {
    if ((*list.declared)[axis] != (*other.declared)[axis]) (*list.declared)[axis] = {};
  }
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
