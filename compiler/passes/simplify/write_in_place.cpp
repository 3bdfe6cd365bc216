#include "compiler/passes/simplify/write_in_place.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// A smaller tensor is copied in no time, and shorter runs of elements would leave vectors half empty.
constexpr double kMinElements = 1024;
constexpr double kMinRun = 16;

// Where a tensor lies in a larger one. The margins are constant, so no check has to pass before it is written there.
struct Place {
  const Op* whole = nullptr;
  Ints before;
  Ints after;

  Shape whole_shape(Shape shape) const {
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] + before[axis] + after[axis];
    return shape;
  }

  Exprs in_whole(Exprs position) const {
    for (size_t axis = 0; axis < position.size(); ++axis) position[axis] = position[axis] + before[axis];
    return position;
  }

  bool has_margin(int axis) const { return before[axis] + after[axis] > 0; }
};

// The place of the tensor that `op` surrounds with a constant, if that is all it does.
std::optional<Place> place_in_padding(const Op& op) {
  if (op.kind != OpKind::Compute || op.results.size() != 1) return std::nullopt;
  const Expr& formula = op.exprs[0];
  if (!formula.is(ExprKind::When) || !formula.arg(1).is(ExprKind::Load) || !formula.arg(2).is_constant())
    return std::nullopt;
  const Expr& read = formula.arg(1);
  if (read.args().size() != op.domain.size()) return std::nullopt;
  const Exprs position = indices(op.domain);
  Place place{&op};
  Expr is_inside = boolean(true);
  for (int axis = 0; axis < position.size(); ++axis) {
    const Expr& size = read.value()->size(axis);
    const Expr before = position[axis] - read.arg(axis);
    place.before.push_back(before.as_int().value_or(-1));
    place.after.push_back((op.domain[axis] - size - before).as_int().value_or(-1));
    if (place.before.back() < 0 || place.after.back() < 0 || size.range().low < 0) return std::nullopt;
    is_inside = is_inside & in_range(read.arg(axis), size);
  }
  const Exprs bounds = flatten(is_inside, ExprKind::And);
  for (const Expr& test : flatten(formula.arg(0), ExprKind::And)) {
    if (std::find(bounds.begin(), bounds.end(), test) == bounds.end()) return std::nullopt;
  }
  return place;
}

// The place of a piece that begins at `start`. All pieces have a constant size on the concat's axis.
std::optional<Place> place_in_concat(const Op& op, const Value* piece, int64_t start) {
  const Shape& shape = op.result()->shape();
  Place place{&op, Ints(shape.size()), Ints(shape.size())};
  place.before[op.number] = start;
  place.after[op.number] = *shape[op.number].as_int() - start - *piece->size(op.number).as_int();
  return place.whole_shape(piece->shape()) == shape ? std::optional(place) : std::nullopt;
}

bool suits(const Value* tensor, const Place& place) {
  if (!is_made_by(tensor, OpKind::Compute) || tensor->op->results.size() != 1 || tensor->dtype() == DType::String ||
      tensor->scope != place.whole->result()->scope || estimate_count(tensor->shape()) < kMinElements) {
    return false;
  }
  int axis = tensor->rank() - 1;
  while (axis > 0 && !place.has_margin(axis)) --axis;
  return estimate_count(axes_from(tensor->shape(), axis)) >= kMinRun;
}

class WriteInPlace : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void count_uses(const Function& function) {
    uses_.clear();
    for (const Value* output : function.body.yields) ++uses_[output].as_a_whole;
    for_each_op(function.body, [&](const Op& op) {
      for (const Value* operand : op.operands) ++uses_[operand].as_a_whole;
      for (const Region& region : op.regions) {
        for (const Value* yield : region.yields) ++uses_[yield].as_a_whole;
      }
      for (const Expr& read : collect(expressions_of(op), ExprKind::Load)) ++uses_[read.value()].loads;
    });
  }

  void add_place(const Value* tensor, const Place& place) {
    if (suits(tensor, place) && !wholes_.contains(tensor->op) && places_.emplace(tensor, place).second)
      wholes_[place.whole] = nullptr;
  }

  void plan_concat(const Op& op) {
    const auto is_fixed = [&](const Value* tensor) { return tensor->size(op.number).is_constant(); };
    if (!is_fixed(op.result()) || !std::all_of(op.operands.begin(), op.operands.end(), is_fixed)) return;
    int64_t start = 0;
    for (const Value* piece : op.operands) {
      const std::optional<Place> place = place_in_concat(op, piece, start);
      start += *piece->size(op.number).as_int();
      if (place && uses_[piece].as_a_whole == 1 && uses_[piece].loads == 0) add_place(piece, *place);
      // The first piece may be extended where it is, which is better still.
      if (!wholes_.contains(&op) && product(axes_between(piece->shape(), 0, op.number)).is_one()) return;
    }
  }

  bool prepare(const Function& function) override {
    places_.clear();
    wholes_.clear();
    count_uses(function);
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind == OpKind::Concat) plan_concat(op);
      if (const std::optional<Place> place = place_in_padding(op)) {
        const Value* inside = op.exprs[0].arg(1).value();
        if (uses_[inside].as_a_whole == 0) add_place(inside, *place);
      }
    });
    return !places_.empty();
  }

  Value* fill_margins(Value* whole, const Place& place, const Expr& padding) {
    for (int axis = 0; axis < whole->rank(); ++axis) {
      const int64_t margins = place.before[axis] + place.after[axis];
      whole = builder().update(whole, with_axis(whole->shape(), axis, margins), [&](const Exprs& i, Value*) {
        const Expr skipped = select(less(i[axis], place.before[axis]), Expr(0), whole->size(axis) - margins);
        return Write{with_axis(i, axis, i[axis] + skipped), padding};
      });
    }
    return whole;
  }

  void write(const Op& op, const Place& place) {
    const Shape domain = map(op.domain);
    Value*& whole = wholes_.at(place.whole);
    if (!whole) whole = builder().allocate(op.result()->dtype(), place.whole_shape(domain));
    whole = builder().update(whole, domain, [&](const Exprs& i, Value*) {
      return Write{place.in_whole(i), substitute(map(op.exprs[0]), i)};
    });
    if (place.whole->kind == OpKind::Compute) whole = fill_margins(whole, place, place.whole->exprs[0].arg(2));
  }

  Value* copy_other_pieces(const Op& concat, Value* whole) {
    Expr start = 0;
    for (const Value* piece : concat.operands) {
      const Expr& size = piece->size(concat.number);
      if (!places_.contains(piece)) {
        whole = builder().update(whole, with_axis(whole->shape(), concat.number, size), [&](const Exprs& i, Value*) {
          return Write{with_axis(i, concat.number, start + i[concat.number]), load(map(piece), i)};
        });
      }
      start = start + size;
    }
    return whole;
  }

  // Other readers of a padded tensor find it inside the padding.
  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    const auto place = expr.is(ExprKind::Load) ? places_.find(expr.value()) : places_.end();
    if (place == places_.end()) return {};
    Exprs position;
    for (const Expr& arg : expr.args()) position.push_back(recurse(arg));
    return load(wholes_.at(place->second.whole), place->second.in_whole(position));
  }

  void rewrite(const Op& op) override {
    if (const auto whole = wholes_.find(&op); whole != wholes_.end())
      return bind(op.result(), op.kind == OpKind::Concat ? copy_other_pieces(op, whole->second) : whole->second);
    const auto place = op.results.empty() ? places_.end() : places_.find(op.result());
    place == places_.end() ? copy(op) : write(op, place->second);
  }

  struct Uses {
    int as_a_whole = 0;
    int loads = 0;
  };
  std::unordered_map<const Value*, Uses> uses_;
  std::unordered_map<const Value*, Place> places_;
  // For each concat or padding that is written in place, its new value so far.
  std::unordered_map<const Op*, Value*> wholes_;
};

}  // namespace

void write_in_place(Program& program) { WriteInPlace(program).run(); }

}  // namespace ingot::passes
