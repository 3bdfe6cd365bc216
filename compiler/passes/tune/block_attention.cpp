#include "compiler/passes/tune/block_attention.h"

#include <algorithm>

#include "compiler/ir/estimate.h"
#include "compiler/ir/reductions.h"
#include "compiler/passes/loop_analysis.h"
#include "compiler/passes/readers.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/tune/block_loop.h"
#include "compiler/passes/tune/masked_keys.h"

namespace ingot::passes {
namespace {

// With fewer queries in a block, its products would wait for the keys and values.
constexpr int64_t kLeastRows = 48;
// A guess for free sizes, which errs towards long sequences: a block that covers everything costs little.
constexpr int64_t kLongSize = 256;
// A block needs the keys of its last query, so under a causal mask it is kept short.
constexpr int64_t kMostCausalRows = 96;
// The keys that a block takes are a multiple of this, to fill its tiles.
constexpr int64_t kKeyGroup = 64;

// The kernels that run in one loop. Each has the same leading axes, those of the scores' rows, and reads the others
// only in its own row.
struct Group {
  Value* scores = nullptr;
  // For each axis of the rows, that of the last product, or -1 if it has one element.
  std::vector<int> axes;
  // In program order, without the last product.
  std::vector<const Op*> members;
  std::optional<MaskedSoftmax> softmax;
};

// The operand that a product sums along its last axis, if each other axis is one of the product's own.
std::optional<Group> find_scores(const Op& op) {
  if (op.kind != OpKind::Compute || op.exprs.size() != 1 || op.domain.empty()) return std::nullopt;
  const Exprs sums = collect(op.exprs, ExprKind::Reduce);
  if (sums.size() != 1 || !is_product(sums[0]) || sums[0].args().size() != 2) return std::nullopt;
  // Weights would be read again for every block.
  if (mentions(sums, [](const Value* operand) { return operand->constant.has_value(); })) return std::nullopt;
  for (const Expr& read : sums[0].arg(0).args()) {
    if (!read.is(ExprKind::Load) || read.args().size() < 2 || read.args().back() != sums[0].arg(1)) continue;
    Group group{read.value()};
    uint32_t seen = indices(op.domain).back().index_mask();
    for (size_t axis = 0; axis + 1 < read.args().size(); ++axis) {
      const Expr &at = read.args()[axis], &size = group.scores->shape()[axis];
      if (!size.is_one() && (!at.is(ExprKind::Index) || at.arg(0) != size || (seen & at.index_mask()))) break;
      seen |= at.index_mask();
      group.axes.push_back(size.is_one() ? -1 : at.number());
    }
    if (group.axes.size() + 1 == read.args().size()) return group;
  }
  return std::nullopt;
}

class GroupFinder {
 public:
  GroupFinder(const Op& product, Group& group, const Readers& users)
      : product_(product),
        group_(group),
        users_(users),
        rows_(remove_axis(group.scores->shape(), group.scores->rank() - 1)) {}

  // `earlier` are the ops before the product in its region. A tensor's users come after it, so they are decided first.
  void take_members(std::span<Op* const> earlier) {
    std::unordered_set<const Value*> wanted = {group_.scores};
    const auto want_operands = [&](const Op& op) {
      for (const Expr& read : collect(op.exprs, ExprKind::Load)) {
        if (is_in_own_row(read, op) && !is_product_operand(read, op)) wanted.insert(read.value());
      }
    };
    want_operands(product_);
    for (auto op = earlier.rbegin(); op != earlier.rend() && !wanted.empty(); ++op) {
      size_t found = 0;
      for (const Value* result : (*op)->results) found += wanted.erase(result);
      if (found == 0 || !can_take(**op)) continue;
      group_.members.insert(group_.members.begin(), *op);
      want_operands(**op);
    }
  }

 private:
  static bool is_product_operand(const Expr& read, const Op& op) {
    const Exprs products = collect(op.exprs, is_product);
    return std::ranges::any_of(products, [&](const Expr& sum) { return contains(sum, read); });
  }

  bool is_in_own_row(const Expr& read, const Op& reader) const {
    const auto count = static_cast<int>(rows_.size());
    if (std::ssize(read.args()) < count) return false;
    const Exprs at = indices(reader.domain);
    for (int axis = 0; axis < count; ++axis) {
      const int own = &reader == &product_ ? group_.axes[axis] : axis;
      if (read.arg(axis) != (own < 0 ? Expr(0) : at[own])) return false;
    }
    return true;
  }

  bool can_take(const Op& op) const {
    if (op.kind != OpKind::Compute || op.domain.size() < rows_.size() ||
        !std::equal(rows_.begin(), rows_.end(), op.domain.begin()))
      return false;
    for (const Value* result : op.results) {
      const auto users = users_.find(result);
      if (users == users_.end()) return false;
      for (const Op* user : users->second) {
        if (user != &product_ && std::ranges::count(group_.members, user) == 0) return false;
        for (const Expr& read : collect(user->exprs, ExprKind::Load)) {
          if (read.value() == result && !is_in_own_row(read, *user)) return false;
        }
      }
    }
    return true;
  }

  const Op& product_;
  Group& group_;
  const Readers& users_;
  Shape rows_;
};

class BlockAttention : public Rewriter {
 public:
  BlockAttention(Program& program, int64_t block_bytes) : Rewriter(program), block_bytes_(block_bytes) {}

 private:
  bool prepare(const Function& function) override {
    groups_.clear();
    members_.clear();
    const Readers users = readers_of(function);
    for_each_hot_region(function.body, [&](const Region& region) {
      for (size_t n = region.ops.size(); n-- > 0;) {
        if (!members_.contains(region.ops[n])) find_group(*region.ops[n], {region.ops.data(), n}, users);
      }
    });
    return !groups_.empty();
  }

  void find_group(const Op& product, std::span<Op* const> earlier, const Readers& users) {
    std::optional<Group> group = find_scores(product);
    if (!group || estimate(group->scores->size(-2), kLongSize) <= kLeastRows) return;
    const double elements = estimate_count(group->scores->shape(), kLongSize);
    if (elements * byte_size(group->scores->dtype()) <= 2 * static_cast<double>(block_bytes_) ||
        elements < 2 * estimate_count(product.domain, kLongSize))
      return;
    GroupFinder(product, *group, users).take_members(earlier);
    if (std::ranges::count(group->members, group->scores->op) == 0) return;
    group->softmax = find_masked_softmax(group->members, group->scores, collect(product.exprs, ExprKind::Reduce)[0]);
    members_.insert(group->members.begin(), group->members.end());
    groups_.emplace(&product, std::move(*group));
  }

  // Of a member, a block holds only its own rows.
  Expr rewrite_expr(const Expr& expr, Recurse recurse) override {
    if (position_.empty()) return {};
    if (expr.is(ExprKind::Index)) return position_[expr.number()];
    if (keys_ && std::ranges::count(key_reductions_, expr) > 0) {
      const Exprs k = inner_indices({keys_});
      return reduce(reducer_of(expr), k, replace(recurse(expr.arg(0)), recurse(expr.arg(1)), k[0]));
    }
    if (!expr.is(ExprKind::Load) || !parts_.contains(expr.value())) return {};
    Exprs at;
    for (const Expr& arg : expr.args())
      at.push_back(recurse(arg) - (at.size() < rows_.start.size() ? rows_.start[at.size()] : Expr(0)));
    return load(parts_.at(expr.value()), at);
  }

  Exprs formulas_in(const Op& op, const Block& block) {
    position_ = block.position();
    Exprs formulas = map(op.exprs);
    position_.clear();
    return formulas;
  }

  // The most keys that any row of the block needs.
  Expr keys_of_block(const Expr& needed_keys, const Expr& all_keys) {
    Shape extents = rows_.shape;
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      if (!(needed_keys.index_mask() >> axis & 1)) extents[axis] = 1;
    }
    const Exprs k = inner_indices(extents);
    Exprs position = rows_.start;
    for (size_t axis = 0; axis < k.size(); ++axis) position[axis] = position[axis] + k[axis];
    const Expr most =
        cast(DType::I64, load(builder().scalar(reduce(Reducer::Max, k, substitute(needed_keys, position)))));
    return builder().uniform(clamp(ceil_div(most, kKeyGroup) * kKeyGroup, 0, all_keys));
  }

  // With a mask, a row has room for all keys, so that the memory needed does not depend on the data.
  Values compute_part(const Op& member, const Group& group, Block part) {
    if (!keys_ || member.domain != group.scores->shape())
      return builder().compute_all(part.shape, formulas_in(member, part));
    Value* room = builder().allocate(member.result()->dtype(), part.shape);
    part.shape.back() = keys_;
    const Expr formula = formulas_in(member, part)[0];
    return {
        builder().update(room, part.shape, [&](const Exprs& i, Value*) { return Write{i, substitute(formula, i)}; })};
  }

  Expr build_block(const Op& product, const Group& group, const Block& block, const Expr& needed_keys) {
    rows_ = {};
    for (const int axis : group.axes) {
      rows_.start.push_back(axis < 0 ? Expr(0) : block.start[axis]);
      rows_.shape.push_back(axis < 0 ? Expr(1) : block.shape[axis]);
    }
    keys_ = needed_keys ? keys_of_block(needed_keys, map(group.scores->size(-1))) : Expr();
    key_reductions_ = needed_keys ? group.softmax->key_reductions : Exprs();
    for (const Op* member : group.members) {
      Block part{rows_.start,
                 join_axes({rows_.shape, map(axes_from(member->domain, static_cast<int>(group.axes.size())))})};
      part.start.resize(part.shape.size(), Expr(0));
      builder().set_origins(member->origins);
      const Values results = compute_part(*member, group, part);
      for (size_t n = 0; n < results.size(); ++n) parts_[member->results[n]] = results[n];
    }
    builder().set_origins(product.origins);
    Expr formula = formulas_in(product, block)[0];
    parts_.clear();
    return formula;
  }

  void rewrite(const Op& op) override {
    if (members_.contains(&op)) return;
    const auto found = groups_.find(&op);
    if (found == groups_.end()) return copy(op);
    const Group& group = found->second;
    const Shape domain = map(op.domain);
    std::vector<int> axes = group.axes;
    std::erase(axes, -1);
    const Shape scores = map(group.scores->shape());
    const Expr rows = block_bytes_ / byte_size(group.scores->dtype()) / maximum(scores.back(), 1);
    std::vector<Cut> cuts = cuts_for(domain, axes, rows, kLeastRows);
    Expr needed_keys;
    if (const std::optional<MaskedSoftmax>& softmax = group.softmax) {
      const int queries = group.scores->rank() - 2;
      needed_keys =
          count_needed_keys(builder(), scores, map(softmax->score), map(softmax->product), map(softmax->values),
                            less(kLeastRows, scores[queries]) & less(kKeyGroup, scores.back()));
      if (needed_keys.index_mask() >> queries & 1) cuts.back().most = minimum(cuts.back().most, kMostCausalRows);
    }
    bind(op.result(), compute_in_blocks(builder(), op.result()->dtype(), domain, cuts, [&](const Block& block) {
           return build_block(op, group, block, needed_keys);
         }));
  }

  int64_t block_bytes_;
  // By the last product.
  std::unordered_map<const Op*, Group> groups_;
  std::unordered_set<const Op*> members_;
  // While a block is built: its rows, its part of each member's results, and the position of the kernel at hand.
  Block rows_;
  std::unordered_map<const Value*, Value*> parts_;
  Exprs position_;
  // With a mask: how many keys the block takes, and the reductions that then run over so many.
  Expr keys_;
  Exprs key_reductions_;
};

}  // namespace

void block_attention(Program& program, int64_t block_bytes) { BlockAttention(program, block_bytes).run(); }

}  // namespace ingot::passes
