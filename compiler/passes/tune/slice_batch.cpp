#include "compiler/passes/tune/slice_batch.h"

#include <algorithm>

#include "compiler/ir/named_sizes.h"
#include "compiler/ir/prove.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

// A product with fewer rows spends its time waiting for large weights.
constexpr int64_t kEnoughRows = 32;

// The free size that the first axis is a multiple of, if all other sizes are fixed. Otherwise null.
Expr batch_of(const Value* tensor) {
  if (tensor->rank() == 0 || !static_shape(axes_from(tensor->shape(), 1))) return {};
  const Expr& rows = tensor->size(0);
  const bool is_multiple = rows.is(ExprKind::Mul) && rows.args().size() == 2 && rows.arg(1).as_int() > 0;
  const Expr& batch = is_multiple ? rows.arg(0) : rows;
  return batch.is(ExprKind::Size) && !batch.value()->op ? batch : Expr();
}

Shape item_shape(const Value* tensor) {
  return with_axis(tensor->shape(), 0, replace(tensor->size(0), batch_of(tensor), 1));
}

int64_t item_count(const Value* tensor) { return element_count(*static_shape(item_shape(tensor))); }

// Which item, as one more axis of the op.
Expr item_axis(const Op& op) { return index(op.result()->rank(), batch_of(op.result())); }

// A Compute's formulas over one item's shape.
Exprs item_formulas(const Op& op) {
  const Shape shape = item_shape(op.result());
  Exprs position = indices(shape);
  position[0] = position[0] + item_axis(op) * shape[0];
  Exprs formulas = op.exprs;
  for (Expr& formula : formulas) formula = substitute(formula, position);
  return formulas;
}

Expr row_in_item(const Op& op, const Expr& read) { return read.arg(0) - item_axis(op) * item_shape(read.value())[0]; }

bool waits_for_weights(const Op& op, int64_t large_bytes) {
  if (op.kind != OpKind::Compute || !batch_of(op.result())) return false;
  if (item_count(op.result()) / kEnoughRows >= item_shape(op.result()).back().as_int()) return false;
  return mentions(collect(op.exprs, is_product), [&](const Value* operand) {
    return operand->constant && operand->constant->byte_count() >= large_bytes;
  });
}

// Ops that can run item by item. Those between them do not use their results.
struct Stretch {
  std::vector<const Op*> ops;
  ValueSet made;
  Values kept;

  bool can_take(const Op& op) const {
    const Expr batch = op.results.empty() ? Expr() : batch_of(op.result());
    if (!batch || (!ops.empty() && batch != batch_of(ops[0]->result()))) return false;
    if (op.kind == OpKind::Reshape)
      return made.contains(op.operands[0]) && item_count(op.operands[0]) == item_count(op.result());
    if (op.kind == OpKind::Concat) {
      return op.number > 0 && std::all_of(op.operands.begin(), op.operands.end(), [&](const Value* piece) {
               return made.contains(piece) && piece->size(0) == op.result()->size(0);
             });
    }
    if (op.kind != OpKind::Compute) return false;
    const Exprs reads = collect(item_formulas(op), ExprKind::Load);
    return std::all_of(reads.begin(), reads.end(), [&](const Expr& read) {
      return !made.contains(read.value()) || prove_in_range(row_in_item(op, read), item_shape(read.value())[0]);
    });
  }

  bool is_used_by(const Op& user) const {
    bool is_used = false;
    const auto note = [&](const Op& op) {
      for_each_use(op, [&](Value* used, bool) { is_used |= made.contains(used); });
    };
    note(user);
    for (const Region& region : user.regions) for_each_op(region, note);
    return is_used;
  }
};

class SliceBatch : public Rewriter {
 public:
  SliceBatch(Program& program, SliceThresholds thresholds) : Rewriter(program), thresholds_(thresholds) {}

 private:
  bool is_worthwhile(const Stretch& stretch) const {
    const auto bytes = [](const Value* tensor) {
      return static_cast<double>(item_count(tensor)) * static_cast<double>(byte_size(tensor->dtype()));
    };
    double largest = 0;
    double balance = 0;
    for (const Value* tensor : stretch.made) {
      largest = std::max(largest, bytes(tensor));
      if (!is_made_by(tensor, OpKind::Reshape)) balance += bytes(tensor);
    }
    for (const Value* tensor : stretch.kept) balance -= thresholds_.made_for_each_kept * bytes(tensor);
    return largest >= thresholds_.bytes && balance >= 0;
  }

  void find_stretches(const Region& body) {
    stretches_.emplace_back();
    for (const Op* op : body.ops) {
      const auto fits = [&] {
        return stretches_.back().can_take(*op) && !waits_for_weights(*op, thresholds_.large_weight_bytes);
      };
      if (!fits()) {
        if (!stretches_.back().is_used_by(*op)) continue;
        stretches_.emplace_back();
        if (!fits()) continue;
      }
      stretches_.back().ops.push_back(op);
      stretches_.back().made.insert(op->results.begin(), op->results.end());
      stretch_of_[op] = stretches_.size() - 1;
    }
    for (const Op* op : body.ops) {
      if (branches_on_input_sizes(*op)) find_stretches(op->regions[0]);
    }
  }

  void find_kept(const Region& body) {
    ValueSet kept;
    const auto note_use = [&](const Op* user, Value* used) {
      const auto maker = stretch_of_.find(used->op);
      const auto own = stretch_of_.find(user);
      if (maker == stretch_of_.end() || (own != stretch_of_.end() && own->second == maker->second)) return;
      if (kept.insert(used).second) stretches_[maker->second].kept.push_back(used);
    };
    for_each_op(body, [&](const Op& op) { for_each_use(op, [&](Value* used, bool) { note_use(&op, used); }); });
    for (Value* output : body.yields) note_use(nullptr, output);
  }

  bool prepare(const Function& function) override {
    stretches_.clear();
    stretch_of_.clear();
    find_stretches(function.body);
    find_kept(function.body);
    for (const Stretch& stretch : stretches_) {
      if (is_worthwhile(stretch)) continue;
      for (const Op* op : stretch.ops) stretch_of_.erase(op);
    }
    return !stretch_of_.empty();
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    if (!sliced_) return {};
    if (expr == item_axis(*sliced_)) return item_;
    if (!expr.is(ExprKind::Load) || !items_.contains(expr.value())) return {};
    Exprs position = with_axis(expr.args(), 0, row_in_item(*sliced_, expr));
    for (Expr& each : position) each = recurse(each);
    return load(items_.at(expr.value()), position);
  }

  Values copy_for_item(const Op& op) {
    const Shape shape = item_shape(op.result());
    Values operands;
    for (const Value* operand : op.operands) operands.push_back(items_.at(operand));
    if (op.kind == OpKind::Reshape) return {builder().reshape(operands[0], shape)};
    if (op.kind == OpKind::Concat) return {builder().concat(operands, op.number)};
    sliced_ = &op;
    const Exprs formulas = map(item_formulas(op));
    sliced_ = nullptr;
    return builder().compute_all(shape, formulas);
  }

  // The loop's variables are the item's number, and then the kept tensors.
  Values loop_body(const Stretch& stretch, const Values& variables) {
    Builder& b = builder();
    item_ = load(variables[0]);
    for (const Op* op : stretch.ops) {
      b.set_origins(op->origins);
      const Values results = copy_for_item(*op);
      for (size_t i = 0; i < results.size(); ++i) items_[op->results[i]] = results[i];
    }
    Values next = {b.scalar(item_ + 1)};
    for (const Value* kept : stretch.kept) {
      Value* part = items_.at(kept);
      next.push_back(b.update(variables[next.size()], part->shape(), [&](const Exprs& i, Value*) {
        return Write{with_axis(i, 0, item_ * part->size(0) + i[0]), load(part, i)};
      }));
    }
    items_.clear();
    return next;
  }

  void rewrite(const Op& op) override {
    const auto found = stretch_of_.find(&op);
    if (found == stretch_of_.end()) return copy(op);
    const Stretch& stretch = stretches_[found->second];
    if (&op != stretch.ops.back()) return;
    Values initial = {builder().scalar(0)};
    for (const Value* kept : stretch.kept) initial.push_back(builder().allocate(kept->dtype(), map(kept->shape())));
    std::vector<Type> types;
    for (const Value* variable : initial) types.push_back(variable->type);
    std::vector<Range> ranges(initial.size());
    ranges[0] = {0, kMaxSize};
    const Values results = builder().typed_loop(
        initial, types, ranges,
        [&](const Values& variables) { return less(load(variables[0]), map(batch_of(op.result()))); },
        [&](const Values& variables) { return loop_body(stretch, variables); });
    bind(stretch.kept, {results.begin() + 1, results.end()});
  }

  SliceThresholds thresholds_;
  std::vector<Stretch> stretches_;
  std::unordered_map<const Op*, size_t> stretch_of_;
  // While a loop is built: the item's number, its part of each tensor, and the Compute being rewritten.
  Expr item_;
  std::unordered_map<const Value*, Value*> items_;
  const Op* sliced_ = nullptr;
};

}  // namespace

SliceThresholds thresholds_for(const Cpu& cpu) {
  const int64_t cache = cpu.caches.l2_bytes;
  // Without a cache, slicing costs no time and still saves memory.
  return {.bytes = static_cast<double>(cache), .large_weight_bytes = cache > 0 ? cache : INT64_MAX};
}

void slice_batch(Program& program, SliceThresholds thresholds) { SliceBatch(program, thresholds).run(); }

}  // namespace ingot::passes
