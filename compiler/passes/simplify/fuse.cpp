#include "compiler/passes/simplify/fuse.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/narrow_weights.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/views.h"

namespace ingot::passes {
namespace {

// Beyond these a kernel spills registers, and compiles slowly.
constexpr int kMaxWeight = 600;
constexpr size_t kMaxReductions = 8;
constexpr size_t kMaxOrigins = 24;
constexpr int64_t kShortRow = 8;

bool is_view(const Value* value) {
  const Expr& formula = formula_of(value);
  if (formula.weight() > kMaxWeight / 8) return false;
  if (formula.is_uniform()) return value->rank() > 0;
  if (value->rank() == 0) return false;
  if (widens_weights(*value->op)) return true;
  if (!formula.is(ExprKind::When)) return is_affine_load(formula);
  const uint32_t last_axis = 1u << (value->rank() - 1);
  return is_affine_load(formula.arg(1)) && formula.arg(2).is_constant() && !(formula.arg(0).index_mask() & last_axis) &&
         collect({formula.arg(0)}, [](const Expr& e) { return e.is(ExprKind::Load) && !e.is_uniform(); }).empty();
}

// Whether consecutive elements of the consumer's rows are consecutive elements of the producer's.
bool keeps_rows(const Expr& read, const Shape& domain) {
  const auto is_long = [](const Expr& size) { return !size.is_one(); };
  const Shape& shape = read.value()->shape();
  const auto last = std::find_if(domain.rbegin(), domain.rend(), is_long);
  if (last == domain.rend()) return true;
  // Short pieces of the producer's rows, as DepthToSpace reads them, would leave most of each vector empty.
  const int64_t length = last->as_int().value_or(kShortRow);
  if (length < kShortRow && !shape.empty() && length < estimate(shape.back())) return false;
  const auto axis = static_cast<int>(domain.rend() - last) - 1;
  const std::optional<Linear> step = split_linear(flatten_index(read.args(), shape), index(axis, *last));
  return step && step->slope.is_one();
}

// Whether it turns a wider tensor into 8- or 16-bit integers, as the requantisation of a product's sums does.
bool narrows(const Value* value) {
  const auto is_wider = [&](const Value* read) {
    return !read->constant && read->rank() >= value->rank() && byte_size(read->dtype()) > byte_size(value->dtype());
  };
  return is_integer(value->dtype()) && byte_size(value->dtype()) <= 2 && mentions({formula_of(value)}, is_wider);
}

bool is_epilogue(const Value* value) {
  return mentions({formula_of(value)},
                  [](const Value* read) { return is_made_by(read, OpKind::Compute) && is_product(formula_of(read)); });
}

struct Reads {
  const Op* consumer = nullptr;
  bool is_shared = false;
  double evaluations = 0;
  // Inside a reduction, a guard or an index, or across the producer's rows.
  bool is_awkward = false;
};

class Fuse : public Rewriter {
 public:
  Fuse(Program& program, Fusion level, bool keeps_epilogues)
      : Rewriter(program), level_(level), keeps_epilogues_(keeps_epilogues) {}
  bool changed() const { return changed_; }

 private:
  void count_reads(const Op& op, const Exprs& exprs, double times, bool is_awkward) {
    visit(exprs, [&](const Expr& expr) {
      if (expr.is(ExprKind::Reduce)) {
        count_reads(op, {expr.arg(0)}, times * estimate_count(reduced_extents(expr)), true);
        for (const Expr& extent : reduced_extents(expr)) count_reads(op, {extent}, times, true);
        return false;
      }
      if (expr.is(ExprKind::Load)) {
        Reads& reads = reads_[expr.value()];
        reads.is_shared |= reads.consumer && reads.consumer != &op;
        reads.consumer = &op;
        reads.evaluations += times;
        reads.is_awkward |= is_awkward || !is_affine_load(expr) || !keeps_rows(expr, op.domain);
      }
      if (is_awkward || !(expr.is(ExprKind::Load) || expr.is(ExprKind::When))) return !expr.is(ExprKind::Index);
      count_reads(op, expr.args(), times, true);
      return false;
    });
  }

  bool prepare(const Function& function) override {
    reads_.clear();
    overwritten_ = overwritten_values(function);
    for (const Value* output : function.body.yields) reads_[output].is_shared = true;
    for_each_op(function.body, [&](const Op& op) {
      const bool is_kernel = op.kind == OpKind::Compute || op.kind == OpKind::Update;
      Exprs formulas = op.exprs;
      formulas.push_back(op.condition);
      if (is_kernel && level_ != Fusion::Views)
        count_reads(op, formulas, estimate_count(op.domain), op.kind == OpKind::Update);
      for_each_use(op, [&](Value* used, bool) { reads_[used].is_shared |= !is_kernel; });
      for (const Value* operand : op.operands) reads_[operand].is_shared = true;
    });
    return true;
  }

  bool should_inline(const Value* value) {
    const Op& producer = *value->op;
    if (producer.results.size() > 1 || mentions_any(producer.exprs, overwritten_)) return false;
    if (is_view(value)) return true;
    const Reads& reads = reads_[value];
    if (level_ == Fusion::Views || value->rank() == 0 || reads.is_shared || reads.consumer != consumer_) return false;
    if (value->scope != consumer_->result()->scope || reads.evaluations > estimate_count(value->shape())) return false;
    return !producer.exprs[0].has_reduce() || (level_ == Fusion::Reductions && !reads.is_awkward);
  }

  void note_origins(const Op& producer) {
    for (const Origin& origin : producer.origins) {
      const auto is_same = [&](const Origin& other) { return other.node == origin.node; };
      if (origins_.size() >= kMaxOrigins || std::any_of(origins_.begin(), origins_.end(), is_same)) continue;
      // A kernel is named after its product.
      const bool leads = producer.exprs[0].has_reduce() && !has_product_;
      origins_.insert(leads ? origins_.begin() : origins_.end(), origin);
      has_product_ |= leads;
    }
  }

  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    if (!consumer_ || !expr.is(ExprKind::Load)) return {};
    const Value* value = expr.value();
    if (is_made_by(value, OpKind::Reshape) && value->rank() > 0 && !overwritten_.contains(value->op->operands[0])) {
      const Expr direct = look_through_reshape(expr);
      changed_ |= static_cast<bool>(direct);
      return direct ? recurse(direct) : Expr();
    }
    if (!is_made_by(value, OpKind::Compute) || !should_inline(value)) return {};
    const Value* producer = map(value);
    if (!is_made_by(producer, OpKind::Compute)) return {};
    const Expr& formula = formula_of(producer);
    // Its new form may have taken in a reduction, or been merged with a value that has other uses.
    const size_t reductions = formula.has_reduce() ? collect({formula}, ExprKind::Reduce).size() : 0;
    if (is_view(value) ? reductions > 0 || !is_view(producer) : weight_ + formula.weight() > kMaxWeight) return {};
    if (reductions > 0 && (reads_[value].is_awkward || reductions_ + reductions > kMaxReductions)) return {};
    // The wide tensor could not follow it into this consumer, and would be stored in its place.
    if (!is_view(value) && reads_[value].is_awkward &&
        (narrows(producer) || (keeps_epilogues_ && is_epilogue(producer))))
      return {};
    if (!is_view(value)) weight_ += formula.weight();
    reductions_ += reductions;
    changed_ = true;
    note_origins(*producer->op);
    Exprs position;
    for (const Expr& arg : expr.args()) position.push_back(recurse(arg));
    return substitute(formula, position);
  }

  void rewrite(const Op& op) override {
    if (op.kind != OpKind::Compute && op.kind != OpKind::Update) return copy(op);
    const Shape domain = map(op.domain);
    consumer_ = &op;
    origins_ = op.origins;
    weight_ = 0;
    for (const Expr& formula : op.exprs) weight_ += formula.weight() / static_cast<int>(op.exprs.size());
    reductions_ = collect(op.exprs, ExprKind::Reduce).size();
    has_product_ = reductions_ > 0;
    if (op.kind == OpKind::Update) {
      copy(op);
    } else {
      const Exprs formulas = map(op.exprs);
      builder().set_origins(origins_);
      bind(op.results, builder().compute_all(domain, formulas));
    }
    consumer_ = nullptr;
  }

  Fusion level_;
  bool keeps_epilogues_;
  bool changed_ = false;
  std::unordered_map<const Value*, Reads> reads_;
  ValueSet overwritten_;
  // The kernel being rewritten, and what it has taken in.
  const Op* consumer_ = nullptr;
  std::vector<Origin> origins_;
  int weight_ = 0;
  size_t reductions_ = 0;
  bool has_product_ = false;
};

}  // namespace

bool fuse(Program& program, Fusion level, bool keeps_epilogues) {
  Fuse pass(program, level, keeps_epilogues);
  pass.run();
  return pass.changed();
}

}  // namespace ingot::passes
