#include "compiler/passes/simplify/append_in_place.h"

#include <algorithm>

#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

template <typename Items>
Items moved_to_front(Items items, int axis) {
  std::rotate(items.begin(), items.begin() + axis, items.begin() + axis + 1);
  return items;
}

Exprs moved_back(Exprs items, int axis) {
  std::rotate(items.begin(), items.begin() + 1, items.begin() + axis + 1);
  return items;
}

// The concat by which a loop's variable grows, if it is on an inner axis.
const Op* growth_of(const Op& loop, size_t index) {
  const Value* next = loop.kind == OpKind::While ? loop.regions[1].yields[index] : nullptr;
  if (!next || !is_made_by(next, OpKind::Concat) || next->op->operands[0] != loop.arguments[index]) return nullptr;
  const Shape& shape = next->shape();
  const bool is_inner = !product({shape.begin(), shape.begin() + next->op->number}).is_one();
  return is_inner && loop.arguments[index]->owns_size(next->op->number) ? next->op : nullptr;
}

class AppendInPlace : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    appends_.clear();
    transposed_.clear();
    for_each_op(function.body, [&](const Op& op) {
      for (size_t i = 0; i < op.arguments.size(); ++i) {
        if (const Op* concat = growth_of(op, i)) appends_.insert(concat);
      }
    });
    return !appends_.empty();
  }

  Value* with_axis_first(const Value* old_value, int axis) {
    if (const auto found = transposed_.find(old_value); found != transposed_.end() && found->second.first == axis) {
      return found->second.second;
    }
    Value* tensor = map(old_value);
    return builder().compute(moved_to_front(tensor->shape(), axis),
                             [&](const Exprs& i) { return load(tensor, moved_back(i, axis)); });
  }

  void bind_transposed(const Value* old_value, Value* tensor, int axis) {
    transposed_[old_value] = {axis, tensor};
    bind(old_value, builder().compute(moved_back(tensor->shape(), axis),
                                      [&](const Exprs& i) { return load(tensor, moved_to_front(i, axis)); }));
  }

  std::vector<Type> part_types(const Op& op, size_t index) override {
    std::vector<Type> types = Rewriter::part_types(op, index);
    if (const Op* concat = growth_of(op, index)) types[0].shape = moved_to_front(types[0].shape, concat->number);
    return types;
  }

  Values parts_of(const Op& op, size_t index, const Value* source) override {
    const Op* concat = growth_of(op, index);
    return {concat ? with_axis_first(source, concat->number) : map(source)};
  }

  void bind_parts(const Op& op, size_t index, const Value* target, const Values& parts) override {
    const Op* concat = growth_of(op, index);
    concat ? bind_transposed(target, parts[0], concat->number) : bind(target, parts[0]);
  }

  void rewrite(const Op& op) override {
    if (!appends_.contains(&op)) return copy(op);
    Values pieces;
    for (const Value* piece : op.operands) pieces.push_back(with_axis_first(piece, op.number));
    bind_transposed(op.result(), builder().concat(pieces, 0), op.number);
  }

  std::unordered_set<const Op*> appends_;
  // The axis that was moved, and the new value.
  std::unordered_map<const Value*, std::pair<int, Value*>> transposed_;
};

}  // namespace

void append_in_place(Program& program) { AppendInPlace(program).run(); }

}  // namespace ingot::passes
