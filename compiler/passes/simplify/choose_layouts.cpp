#include "compiler/passes/simplify/choose_layouts.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/ir/reductions.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {

namespace {

// A list of axes, outermost first.
using Order = std::vector<int>;

// How a value is really kept: axis k of `tensor` is the value's axis order[k].
struct Layout {
  Value* tensor;
  Order order;
};

Exprs in_order(const Exprs& items, const Order& order) {
  Exprs arranged;
  for (const int axis : order) arranged.push_back(items[axis]);
  return arranged;
}

Order inverse_of(const Order& order) {
  Order inverse(order.size());
  for (int k = 0; k < std::ssize(order); ++k) inverse[order[k]] = k;
  return inverse;
}

Order without_ones(Order order, const Shape& shape) {
  std::erase_if(order, [&](int axis) { return shape[axis].is_one(); });
  return order;
}

bool is_row_major(const Order& order, const Shape& shape) { return std::ranges::is_sorted(without_ones(order, shape)); }

// The order of a domain's axes in which a load at `position` walks forwards through its tensor.
Order walking_order(const Exprs& position, int rank) {
  Order order;
  const auto place_of = [&](int axis) { return std::ranges::find(order, axis); };
  for (const Expr& at : position) {
    for (int axis = 0; axis < rank; ++axis) {
      if ((at.index_mask() >> axis & 1) != 0 && place_of(axis) == order.end()) order.push_back(axis);
    }
  }
  // An axis that it does not use stays behind its neighbour.
  for (int axis = 0; axis < rank; ++axis) {
    if (place_of(axis) == order.end()) order.insert(axis == 0 ? order.begin() : place_of(axis - 1) + 1, axis);
  }
  return order;
}

// Whether it is a transpose that makes a tensor's last axis its second.
bool moves_channels_first(const Op& op) {
  const Expr& formula = op.exprs[0];
  if (!formula.is(ExprKind::Load) || op.domain.size() < 3 || formula.args().size() != op.domain.size()) return false;
  const Exprs position = indices(op.domain);
  return !formula.value()->constant && formula.args() == join_axes({remove_axis(position, 1), {position[1]}});
}

// A matrix product or a convolution has chosen its own order.
bool has_product(const Op& op) {
  return std::ranges::any_of(collect(op.exprs, ExprKind::Reduce),
                             [](const Expr& sum) { return is_product(sum) && sum.arg(0).arg(0) != sum.arg(0).arg(1); });
}

// Runs of axes before and after a reshape that hold the same elements.
struct AxisGroup {
  Order from, to;
};

std::vector<AxisGroup> group_axes(const Shape& from, const Shape& to) {
  std::vector<AxisGroup> groups(1);
  int next = 0;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    groups.back().from.push_back(axis);
    const Expr count = product(axes_between(from, 0, axis + 1));
    for (int end = next + 1; end <= std::ssize(to) && !from[axis].is_one(); ++end) {
      if (product(axes_between(to, 0, end)) != count) continue;
      while (next < end) groups.back().to.push_back(next++);
      groups.emplace_back();
      break;
    }
  }
  while (next < std::ssize(to)) groups.back().to.push_back(next++);
  return groups;
}

class ChooseLayouts : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    layouts_.clear();
    return any_op(function.body, [](const Op& op) { return op.kind == OpKind::Compute && moves_channels_first(op); });
  }

  const Layout* layout_of(const Value* value) const {
    const auto found = layouts_.find(value);
    return found == layouts_.end() ? nullptr : &found->second;
  }

  Value* transposed(Value* tensor, const Order& order) {
    return builder().compute(in_order(tensor->shape(), order),
                             [&](const Exprs& i) { return load(tensor, in_order(i, inverse_of(order))); });
  }

  // Readers that do not follow the layout get a transpose, which is dead if there are none.
  void keep_as(const Value* value, Value* tensor, const Order& order) {
    bind(value, transposed(tensor, inverse_of(order)));
    if (!is_row_major(order, value->shape())) layouts_[value] = {tensor, order};
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const Layout* layout = expr.is(ExprKind::Load) ? layout_of(expr.value()) : nullptr;
    if (!layout) return {};
    Exprs position;
    for (const int axis : layout->order) position.push_back(recurse(expr.arg(axis)));
    return load(layout->tensor, position);
  }

  // Follows the operand that has the most of the domain's axes.
  bool rewrite_compute(const Op& op) {
    Exprs guide = moves_channels_first(op) && !layout_of(op.exprs[0].value()) ? op.exprs[0].args() : Exprs();
    int most_axes = 0;
    for (const Expr& read : collect(op.exprs, ExprKind::Load)) {
      const Layout* layout = layout_of(read.value());
      if (!layout || std::popcount(read.index_mask()) <= most_axes) continue;
      most_axes = std::popcount(read.index_mask());
      guide = in_order(read.args(), layout->order);
    }
    const Order order = walking_order(guide, static_cast<int>(op.domain.size()));
    if (is_row_major(order, op.domain) || has_product(op)) return false;
    const Expr formula = map(op.exprs[0]);
    const auto element = [&](const Exprs& i) { return substitute(formula, in_order(i, inverse_of(order))); };
    keep_as(op.result(), builder().compute(in_order(map(op.domain), order), element), order);
    return true;
  }

  bool rewrite_concat(const Op& op) {
    const auto guide = std::ranges::find_if(op.operands, [&](const Value* piece) { return layout_of(piece); });
    if (guide == op.operands.end()) return false;
    const Order order = layout_of(*guide)->order;
    Values pieces;
    for (const Value* piece : op.operands) pieces.push_back(arranged(piece, order));
    keep_as(op.result(), builder().concat(pieces, inverse_of(order)[op.number]), order);
    return true;
  }

  // Possible if the axes of each group are kept next to each other.
  bool rewrite_reshape(const Op& op) {
    const Value* source = op.operands[0];
    const Layout* layout = layout_of(source);
    if (!layout) return false;
    const Shape from = builder().resolve(map(source->shape())), to = builder().resolve(map(op.result()->shape()));
    const Order kept = without_ones(layout->order, from);
    const auto places_of = [&](const AxisGroup& group) {
      Order places;
      for (int k = 0; k < std::ssize(kept); ++k) {
        if (std::ranges::count(group.from, kept[k]) > 0) places.push_back(k);
      }
      return places;
    };
    std::vector<AxisGroup> groups = group_axes(from, to);
    std::ranges::sort(groups, {}, places_of);
    Order before, after;
    for (const AxisGroup& group : groups) {
      const Order places = places_of(group);
      if (!places.empty() && places.back() - places.front() >= std::ssize(places)) return false;
      before.insert(before.end(), group.from.begin(), group.from.end());
      after.insert(after.end(), group.to.begin(), group.to.end());
    }
    keep_as(op.result(), builder().reshape(arranged(source, before), in_order(to, after)), after);
    return true;
  }

  // The new form of an old value, with its axes in this order.
  Value* arranged(const Value* value, const Order& order) {
    const Layout* layout = layout_of(value);
    if (!layout) return transposed(map(value), order);
    const Order places = inverse_of(layout->order);
    Order steps;
    for (const int axis : order) steps.push_back(places[axis]);
    return transposed(layout->tensor, steps);
  }

  void rewrite(const Op& op) override {
    const bool is_done = (op.kind == OpKind::Compute && op.results.size() == 1 && rewrite_compute(op)) ||
                         (op.kind == OpKind::Concat && rewrite_concat(op)) ||
                         (op.kind == OpKind::Reshape && rewrite_reshape(op));
    if (!is_done) copy(op);
  }

  std::unordered_map<const Value*, Layout> layouts_;
};

}  // namespace

void choose_layouts(Program& program) { ChooseLayouts(program).run(); }

}  // namespace ingot::passes
