#include "compiler/passes/simplify/slide_products.h"

#include <algorithm>

#include "compiler/ir/prove.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

constexpr int64_t kMaxShift = 8;
constexpr int kMaxDepth = 16;

// Along `axis`, element i of the product's next value is element i + shift of this one.
struct Slide {
  const Op* product;
  int axis;
  int64_t shift;
};

// The same element, traced back through concats, reshapes and views as far as its position is known.
Expr trace(const Expr& read, int depth = kMaxDepth) {
  const Op* op = read.is(ExprKind::Load) && depth > 0 ? read.value()->op : nullptr;
  if (!op) return read;
  Exprs position = read.args();
  if (op->kind == OpKind::Reshape) {
    Value* source = op->operands[0];
    return trace(load(source, unflatten_index(flatten_index(position, read.value()->shape()), source->shape())),
                 depth - 1);
  }
  if (op->kind == OpKind::Compute && formula_of(read.value()).is(ExprKind::Load)) {
    return trace(substitute(formula_of(read.value()), position), depth - 1);
  }
  for (Value* piece : op->kind == OpKind::Concat ? op->operands : Values()) {
    if (prove_in_range(position[op->number], piece->size(op->number))) return trace(load(piece, position), depth - 1);
    position[op->number] = position[op->number] - piece->size(op->number);
  }
  return read;
}

std::optional<Slide> find_slide(const Op& product, const Value* window, Value* next) {
  for (int axis = 0; axis < product.domain.size(); ++axis) {
    const int64_t rows = product.domain[axis].as_int().value_or(0);
    for (int64_t shift = 1; shift <= std::min(kMaxShift, rows / 2); ++shift) {
      Exprs kept = indices(product.domain);
      kept[axis] = index(axis, rows - shift);
      const Expr then = transform(substitute(product.exprs[0], kept), [&](const Expr& expr, auto) {
        return expr.is(ExprKind::Load) && expr.value() == window ? trace(load(next, expr.args())) : Expr();
      });
      kept[axis] = kept[axis] + shift;
      if (then == substitute(product.exprs[0], kept)) return Slide{&product, axis, shift};
    }
  }
  return std::nullopt;
}

class SlideProducts : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    slides_.clear();
    carried_.clear();
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind == OpKind::While) find_slides(op);
    });
    return !slides_.empty();
  }

  void find_slides(const Op& loop) {
    const ValueSet inside = values_inside(loop);
    for (const Op* op : loop.regions[1].ops) {
      if (op->kind != OpKind::Compute || op->results.size() > 1 || !op->exprs[0].has_reduce()) continue;
      const Exprs varying =
          collect(expressions_of(*op), [&](const Expr& expr) { return inside.contains(expr.value()); });
      if (varying.size() != 1 || !varying[0].is(ExprKind::Load) || mentions_any(varying[0].args(), inside)) continue;
      const Value* window = varying[0].value();
      const size_t index = std::find(loop.arguments.begin(), loop.arguments.end(), window) - loop.arguments.begin();
      Value* next = index < loop.arguments.size() ? loop.regions[1].yields[index] : nullptr;
      const auto is_natural = [](const Expr& size) { return size.range().low >= 0 && !size.has_load(); };
      if (!next || mentions_any(window->shape(), inside) ||
          !std::all_of(op->domain.begin(), op->domain.end(), is_natural) || !is_safe_anywhere(op->exprs)) {
        continue;
      }
      if (const std::optional<Slide> slide = find_slide(*op, window, next)) slides_[window].push_back(*slide);
    }
  }

  const std::vector<Slide>& slides_of(const Op& op, size_t index) {
    return slides_[op.kind == OpKind::While ? op.arguments[index] : nullptr];
  }

  // The product's rows from `first` on, for the given contents of the window.
  Value* compute_rows(const Slide& slide, const Value* window, Value* contents, int64_t first) {
    Shape shape = map(slide.product->domain);
    shape[slide.axis] = shape[slide.axis] - first;
    builder().set_origins(slide.product->origins);
    const Expr formula = transform(slide.product->exprs[0], [&](const Expr& expr, auto) -> Expr {
      if (expr.value() == window) return load(contents, map(expr.args()));
      return expr.value() ? map(expr) : Expr();
    });
    return builder().compute(shape, [&](Exprs position) {
      position[slide.axis] = position[slide.axis] + first;
      return substitute(formula, position);
    });
  }

  Value* advance(const Slide& slide, const Value* window, Value* contents) {
    Value* before = carried_.at(slide.product);
    Shape shape = before->shape();
    shape[slide.axis] = shape[slide.axis] - slide.shift;
    Value* fresh = compute_rows(slide, window, contents, *shape[slide.axis].as_int());
    Value* kept = builder().compute(shape, [&](Exprs position) {
      position[slide.axis] = position[slide.axis] + slide.shift;
      return load(before, position);
    });
    return builder().concat({kept, fresh}, slide.axis);
  }

  std::vector<Type> part_types(const Op& op, size_t index) override {
    std::vector<Type> types = Rewriter::part_types(op, index);
    for (const Slide& slide : slides_of(op, index)) types.push_back(map_type(slide.product->result()));
    return types;
  }

  Values parts_of(const Op& op, size_t index, const Value* source) override {
    Values parts = {map(source)};
    for (const Slide& slide : slides_of(op, index)) {
      const Value* window = op.arguments[index];
      parts.push_back(source == op.operands[index] ? compute_rows(slide, window, parts[0], 0)
                                                   : advance(slide, window, parts[0]));
    }
    return parts;
  }

  void bind_parts(const Op& op, size_t index, const Value* target, const Values& parts) override {
    bind(target, parts[0]);
    for (size_t i = 1; i < parts.size(); ++i) carried_[slides_of(op, index)[i - 1].product] = parts[i];
  }

  void rewrite(const Op& op) override {
    const auto carried = carried_.find(&op);
    carried == carried_.end() ? copy(op) : bind(op.result(), carried->second);
  }

  // By the loop argument that is the window.
  std::unordered_map<const Value*, std::vector<Slide>> slides_;
  std::unordered_map<const Op*, Value*> carried_;
};

}  // namespace

void slide_products(Program& program) { SlideProducts(program).run(); }

}  // namespace ingot::passes
