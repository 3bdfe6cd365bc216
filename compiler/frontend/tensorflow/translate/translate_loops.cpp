// Imports a loop. The IR loop carries the variables that change, and the contents of the TensorArrays and Stacks that
// the body turns out to change; all else is used from outside. Finding one more thing to carry starts the loop again.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/translate/translator.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

class Translator::LoopTranslator {
 public:
  LoopTranslator(Translator& outer, int id)
      : outer_(outer),
        cells_(outer.cells_),
        id_(id),
        number_(outer.graph_[id].number),
        loop_(outer.graph_.loops[number_]),
        resource_cells_(outer.changed_by_loops_[number_]) {}

  void run() {
    outer_.attribute_to(id_);
    for (const LoopVariable& variable : loop_.variables) {
      Item initial = outer_.item(variable.initial, id_);
      const bool changes = !outer_.plan_.sources.is_invariant(variable);
      if (changes) initial = outer_.settled(initial, id_);
      slots_.push_back({{variable.argument}, variable.next, initial, changes, changes && can_be_carried(initial)});
    }
    for (const Edge cell : resource_cells_) add_resource_slot(cell, cells_.get(cell));

    const Cells::Mark start = cells_.mark();
    std::optional<Values> results;
    while (!results) {
      results = attempt(start);
      cells_.roll_back(start);
      for (Slot& slot : slots_) {
        forget_hidden_declarations(outer_.b_, slot.initial);
        if (slot.initial.is(Kind::Bundle)) give_empty_lists(slot.initial);
      }
    }
    const std::vector<Item> finals = items_with(*results);
    for (size_t k = 0; k < slots_.size(); ++k) {
      cells_.set(k < loop_.variables.size() ? Edge{id_, static_cast<int>(k)} : slots_[k].cell, finals[k]);
    }
  }

 private:
  // A cell as an iteration starts, and the cell that has its next value when the iteration ends.
  struct Slot {
    Edge cell, next;
    Item initial;
    bool changes, is_carried;
  };

  class StartAgain : public std::exception {};

  static bool can_be_carried(const Item& item) {
    return item.is(Kind::Tensor) || item.is(Kind::List) || item.is(Kind::Bundle);
  }

  static std::vector<Value**> carried_values(Item& item) {
    if (!item.is(Kind::Bundle)) return {&item.value};
    std::vector<Value**> values;
    for (size_t k = 1; k < item.parts.size(); ++k) values.push_back(&item.parts[k].value);
    return values;
  }

  // An empty bundle takes its structure from what the body pushes, and then needs lists that exist before the loop.
  void give_empty_lists(Item& bundle) {
    for (Value** list : carried_values(bundle)) {
      if (!outer_.b_.is_visible(*list)) *list = outer_.b_.list_new((*list)->dtype(), 0, std::nullopt);
    }
  }

  // False for a resource that is made inside the loop.
  bool add_resource_slot(Edge cell, const Item& initial) {
    if (initial.is(Kind::None)) return false;
    slots_.push_back({cell, cell, initial, true, can_be_carried(initial)});
    return true;
  }

  std::vector<Item> items_with(const Values& carried) const {
    std::vector<Item> items;
    auto value = carried.begin();
    for (const Slot& slot : slots_) {
      items.push_back(slot.initial);
      if (!slot.is_carried) continue;
      for (Value** place : carried_values(items.back())) *place = *value++;
    }
    return items;
  }

  std::optional<Values> attempt(Cells::Mark start) {
    Values initial;
    for (Slot& slot : slots_) {
      if (!slot.is_carried) continue;
      for (Value** value : carried_values(slot.initial)) initial.push_back(*value);
    }
    const Schedule::LoopBlocks& blocks = outer_.plan_.schedule.loops[number_];
    const auto condition = [&](const Values& arguments) {
      cells_.roll_back(start);
      const std::vector<Item> items = items_with(arguments);
      for (size_t k = 0; k < slots_.size(); ++k) cells_.set(slots_[k].cell, items[k]);
      const Cells::Mark before = cells_.mark();
      outer_.run_block(blocks.condition);
      refuse_writes_in_condition(before);
      return outer_.predicate(loop_.condition, id_);
    };
    const auto body = [&](const Values&) {
      Values yields(initial.size());
      outer_.survives([&] {
        outer_.run_block(blocks.body);
        yields = next_values(start);
      });
      return yields;
    };
    try {
      outer_.attribute_to(id_);
      return outer_.b_.loop(initial, condition, body);
    } catch (const StartAgain&) {
      return std::nullopt;
    }
  }

  // What the last test of the condition did would be lost. For flags, that only lets a repeated read go unnoticed.
  void refuse_writes_in_condition(Cells::Mark start) {
    for (const auto& [cell, before] : cells_.changes_since(start)) {
      if (cell.port >= 0 || cell.port == kFlagsPort || before.is(Kind::None)) continue;
      throw error_at(outer_.graph_[id_], "the loop's condition writes to a TensorArray, a Stack or a local variable")
          .help("move the write into the loop's body");
    }
  }

  Values next_values(Cells::Mark start) {
    bool is_stable = true;
    Values yields;
    for (Slot& slot : slots_) {
      if (!slot.changes) continue;
      Item next = outer_.settled(outer_.item(slot.next, id_), id_);
      if (slot.initial.is(Kind::Bundle) && slot.initial.parts.empty() && next.is(Kind::Bundle) && !next.parts.empty()) {
        slot.initial = next;
        is_stable = false;
      }
      const bool fits = slot.is_carried ? have_one_structure(next, slot.initial) : next == slot.initial;
      if (!fits) {
        throw error_at(outer_.graph_[id_], fmt::format("a loop variable starts as {} and becomes {}",
                                                       describe(slot.initial), describe(next)))
            .help("give each loop variable one rank, and keep the same resource in it in every iteration");
      }
      if (!slot.is_carried) continue;
      for (Value** value : carried_values(next)) yields.push_back(*value);
      const Item assumed = slot.initial;
      keep_shared_declarations(slot.initial, next);
      is_stable &= slot.initial == assumed;
    }

    for (const Cells::Change& change : cells_.changes_since(start)) {
      const auto is_it = [&](const Slot& slot) { return slot.cell == change.cell; };
      if (change.cell.port >= 0 || std::any_of(slots_.begin(), slots_.end(), is_it)) continue;
      if (!add_resource_slot(change.cell, change.before)) continue;
      resource_cells_.push_back(change.cell);
      is_stable = false;
    }
    if (!is_stable) throw StartAgain();
    return yields;
  }

  Translator& outer_;
  Cells& cells_;
  int id_;
  int number_;
  const Loop& loop_;
  std::vector<Edge>& resource_cells_;
  // The loop's variables, then the resources.
  std::vector<Slot> slots_;
};

// A value that enters with one of two ranks gets a loop for each.
void Translator::run_loop(int id) {
  attribute_to(id);
  for (const LoopVariable& variable : graph_.loops[graph_[id].number].variables) {
    const Item entering = item(variable.initial, id);
    if (!entering.is(Kind::Either) || !settled(entering, id).is(Kind::Either)) continue;
    const auto side = [&](bool taken) {
      cells_.set(variable.initial, entering.parts[taken]);
      run_loop(id);
      cells_.set(variable.initial, entering);
    };
    return branch(id, b_.uniform(load(entering.value)), side, [&](Edge cell) { return cell.node == id; });
  }
  LoopTranslator(*this, id).run();
}

}  // namespace ingot::tf
