// Imports both sides of a condition, and joins the cells that they set.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/frontend/tensorflow/translate/translator.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

// Whether one item can stand for both.
bool fit_together(const Item& a, const Item& b) {
  if (a.kind != b.kind || a.resource != b.resource) return false;
  if (a.is(Kind::Either)) return a.value == b.value;
  if (a.is(Kind::Optional)) return a.parts.empty() || b.parts.empty() || a.parts.size() == b.parts.size();
  if (a.is(Kind::Bundle)) return have_one_structure(a, b);
  if (!a.value) return true;
  const Type& first = a.value->type;
  const Type& second = b.value->type;
  return first.dtype == second.dtype && (first.kind != second.kind || first.shape.size() == second.shape.size());
}

// Whether the item may be a rank, a shape or a list of axes.
bool may_describe_shape(const Item& item) {
  return item.is(Kind::Tensor) && is_integer(item.value->dtype()) && item.value->rank() <= 1 &&
         static_shape(item.value->shape());
}

// For their gradients, the sides may keep the shapes of unrelated tensors in one Optional, or lists of such shapes.
bool are_shapes_of_other_ranks(const Item& a, const Item& b) {
  const auto rank_described = [](const Item& item) {
    const bool is_vector =
        item.is(Kind::Tensor) ? item.value->rank() == 1 : item.is(Kind::List) && item.value->rank() == 2;
    return is_vector && is_integer(item.value->dtype()) ? item.value->shape().back() : Expr();
  };
  const Expr first = rank_described(a), second = rank_described(b);
  return first && second && first.is_constant() && second.is_constant() && first != second;
}

// Collects the values that must leave an `if`, and the places where its results then go.
class Joiner {
 public:
  Joiner(Builder& b, Expr condition, bool keeps_shapes_apart)
      : b_(b), condition_(std::move(condition)), keeps_shapes_apart_(keeps_shapes_apart) {}

  // An item is null where its side fails, or has not set it. `out` must stay where it is until finish().
  void join(Item& out, const Item* if_false, const Item* if_true, bool is_in_optional = false) {
    if (if_false && if_true && stay_apart(*if_false, *if_true, is_in_optional)) {
      out = {Kind::Either, b_.scalar(condition_)};
      out.parts.resize(2);
      join(out.parts[0], if_false, nullptr);
      join(out.parts[1], nullptr, if_true);
      return;
    }
    out = if_true ? *if_true : *if_false;
    if (if_false && if_true) keep_shared_declarations(out, *if_false);
    forget_hidden_declarations(b_, out);
    Value* known = out.value && !(if_false && if_true) ? made_outside(out) : nullptr;
    if (known) {
      out.value = known;
    } else if (out.value) {
      yields_[0].push_back(if_false ? if_false->value : nullptr);
      yields_[1].push_back(if_true ? if_true->value : nullptr);
      places_.push_back(&out.value);
    }
    if (if_false && out.parts.empty()) out.parts.resize(if_false->parts.size());
    const auto part = [](const Item* item, size_t k) {
      return item && k < item->parts.size() ? &item->parts[k] : nullptr;
    };
    for (size_t k = 0; k < out.parts.size(); ++k)
      join(out.parts[k], part(if_false, k), part(if_true, k), out.is(Kind::Optional));
  }

  void finish(std::array<Region, 2> regions) {
    for (const int side : {0, 1}) regions[side].yields = yields_[side];
    const Values results = b_.make_if(condition_, std::move(regions[1]), std::move(regions[0]));
    for (size_t k = 0; k < results.size(); ++k) *places_[k] = results[k];
  }

 private:
  bool stay_apart(const Item& a, const Item& b, bool is_in_optional) const {
    return !fit_together(a, b) || (keeps_shapes_apart_ && a != b && may_describe_shape(a) && may_describe_shape(b)) ||
           (is_in_optional && are_shapes_of_other_ranks(a, b));
  }

  // A shape, or an inner branch's condition, that one side made from what exists outside is made again there, so that
  // it stays known.
  Value* made_outside(const Item& item) const {
    const Value* tensor = item.value;
    const Exprs& known = tensor->known_elements;
    if (known.empty() || !(item.is(Kind::Either) || (item.is(Kind::Tensor) && is_integer(tensor->dtype()))))
      return nullptr;
    if (!std::ranges::all_of(known, [&](const Expr& element) { return element && b_.is_visible(element); }))
      return nullptr;
    return b_.reshape(b_.pack(tensor->dtype(), known), tensor->shape());
  }

  Builder& b_;
  Expr condition_;
  bool keeps_shapes_apart_;
  std::array<Values, 2> yields_;
  std::vector<Value**> places_;
};

}  // namespace

Item Translator::settled(const Item& item, int user) {
  if (item.is(Kind::Reference)) return Item::tensor(read_variable(item.resource));
  if (!item.is(Kind::Either)) return item;
  const Edge scratch{user, kScratchPort};
  const Cells::Mark start = cells_.mark();
  branch(
      user, b_.uniform(load(item.value)), [&](bool side) { cells_.set(scratch, settled(item.parts[side], user)); },
      [](Edge) { return true; });
  Item joined = cells_.get(scratch);
  cells_.roll_back(start);
  return joined;
}

bool Translator::survives(FunctionRef<void()> build) {
  try {
    build();
    return true;
  } catch (const AlwaysFails& failure) {
    last_failure_ = failure.what();
    b_.check(boolean(false), literal_message(last_failure_));
    return false;
  }
}

void Translator::branch(int id, const Expr& condition, FunctionRef<void(bool)> side, FunctionRef<bool(Edge)> is_kept,
                        bool keeps_shapes_apart) {
  if (condition.is_constant()) return side(condition.is_true());

  std::array<Region, 2> regions;
  std::array<bool, 2> survived = {};
  std::array<std::unordered_map<uint64_t, Item>, 2> changes;
  std::vector<Edge> changed;
  const Cells::Mark start = cells_.mark();
  for (const bool taken : {true, false}) {
    regions[taken] =
        b_.record(taken ? condition : ~condition, [&] { survived[taken] = survives([&] { side(taken); }); });
    for (const auto& [cell, before] : cells_.changes_since(start)) {
      if (!survived[taken] || (cell.port >= 0 && !is_kept(cell))) continue;
      if (!changes[!taken].contains(cell.key())) changed.push_back(cell);
      changes[taken].emplace(cell.key(), cells_.get(cell));
    }
    cells_.roll_back(start);
  }

  attribute_to(id);
  Joiner joiner(b_, condition, keeps_shapes_apart);
  std::vector<Item> joined(changed.size());
  for (size_t k = 0; k < changed.size(); ++k) {
    const auto on_side = [&](bool taken) -> const Item* {
      const auto found = changes[taken].find(changed[k].key());
      const Item& item = found == changes[taken].end() ? cells_.get(changed[k]) : found->second;
      return survived[taken] && !item.is(Kind::None) ? &item : nullptr;
    };
    const Item* if_false = on_side(false);
    const Item* if_true = on_side(true);
    const bool are_tensors = if_false && if_true && if_false->is(Kind::Tensor) && if_true->is(Kind::Tensor);
    if (are_tensors && if_false->value->dtype() != if_true->value->dtype()) {
      throw error_at(graph_[changed[k].port == kVariablePort ? id : changed[k].node],
                     fmt::format("its branches disagree: they give {} and {}", describe(*if_true), describe(*if_false)))
          .help("make every branch return the same types, and export the model again");
    }
    joiner.join(joined[k], if_false, if_true);
  }
  joiner.finish(std::move(regions));
  for (size_t k = 0; k < changed.size(); ++k) cells_.set(changed[k], std::move(joined[k]));
  if (!survived[0] && !survived[1]) throw AlwaysFails(last_failure_);
}

}  // namespace ingot::tf
