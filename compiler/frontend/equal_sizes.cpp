#include "compiler/frontend/equal_sizes.h"

#include <algorithm>
#include <optional>

#include "compiler/interpreter/fold.h"
#include "compiler/ir/named_sizes.h"
#include "compiler/ir/walk.h"
#include "compiler/support/error.h"

namespace ingot {

using namespace ir;

namespace {

// Each round finds the broadcasts that those of the round before were hiding.
constexpr int kMaxRounds = 3;

// Which sizes of the inputs are taken to be equal.
class Ties {
 public:
  // Returns whether the function's broadcasts gave any new tie.
  bool add_from(const Function& function) {
    const size_t before = tests_.size();
    for (const Op* op : function.body.ops) {
      if (!names_an_input_size(*op) || !op->exprs[0].is(ExprKind::Broadcast)) continue;
      const Exprs& sizes = op->exprs[0].args();
      for (const Expr& size : sizes) unify(sizes[0], size);
      if (const Expr tied = with_ties(op->exprs[0]); !tied.is(ExprKind::Broadcast)) tied_to_[load(op->result())] = tied;
    }
    return tests_.size() > before;
  }

  Expr condition() const { return tests_.size() == 1 ? tests_[0] : apply(ExprKind::And, tests_); }

 private:
  Expr with_ties(const Expr& size) const {
    return transform(size, [&](const Expr& part, auto recurse) {
      const auto tied = tied_to_.find(part);
      return tied == tied_to_.end() ? Expr() : recurse(tied->second);
    });
  }

  static Exprs sizes_only_in(const Expr& a, const Expr& b) {
    Exprs sizes = collect({a}, ExprKind::Size);
    std::erase_if(sizes, [&](const Expr& size) { return contains(b, size); });
    std::sort(sizes.begin(), sizes.end(), [](const Expr& x, const Expr& y) { return x.number() < y.number(); });
    return sizes;
  }

  // Ties input sizes pairwise, in the order of their axes, if that makes `first` and `second` one expression.
  void unify(const Expr& first, const Expr& second) {
    const Expr a = with_ties(first), b = with_ties(second);
    const Exprs from_a = sizes_only_in(a, b), from_b = sizes_only_in(b, a);
    if (from_a.size() != from_b.size()) return;
    Expr renamed = b;
    for (size_t i = 0; i < from_a.size(); ++i) renamed = replace(renamed, from_b[i], from_a[i]);
    if (renamed != a) return;
    for (size_t i = 0; i < from_a.size(); ++i) {
      tied_to_[from_b[i]] = from_a[i];
      tests_.push_back(equal(from_a[i], from_b[i]));
    }
  }

  ExprMap<Expr> tied_to_;
  Exprs tests_;
};

// Takes the ops and outputs out of the function's body. Named sizes stay, since the outputs' shapes may use them.
Region take_body(Function& function) {
  Region taken{.yields = std::move(function.body.yields), .scope = function.new_scope()};
  std::erase_if(function.body.ops, [&](Op* op) {
    if (names_an_input_size(*op)) return false;
    for (Value* result : op->results) result->scope = taken.scope;
    taken.ops.push_back(op);
    return true;
  });
  return taken;
}

std::optional<Region> import_assuming(Builder& b, const Expr& condition, const Values& general_outputs,
                                      FunctionRef<Values(Builder&)> import_again) {
  Values outputs;
  try {
    Region region = b.record(condition, [&] { outputs = import_again(b); });
    region.yields = outputs;
    const auto same_rank = [](const Value* x, const Value* y) { return x->rank() == y->rank(); };
    return std::ranges::equal(outputs, general_outputs, same_rank) ? std::optional(region) : std::nullopt;
  } catch (const UserError&) {
    // The model works only when those sizes differ.
    return std::nullopt;
  }
}

// The general version's sizes are right for every call, so an output's size is known as early as it was.
std::vector<Type> output_types(const Builder& b, const Values& general_outputs) {
  std::vector<Type> types;
  for (const Value* output : general_outputs) {
    for (Expr& size : types.emplace_back(output->type).shape) {
      if (!b.is_visible(size)) size = Expr();
    }
  }
  return types;
}

}  // namespace

void add_version_for_equal_sizes(Program& program, Function& function, FunctionRef<Values(Builder&)> import_again) {
  Ties ties;
  if (!ties.add_from(function)) return;
  const Region whole = function.body;
  Region general = take_body(function);
  Builder b(program, function, fold_op);
  Expr condition;
  std::optional<Region> special;
  for (int round = 0; round < kMaxRounds && (round == 0 || ties.add_from(function)); ++round) {
    std::optional<Region> imported = import_assuming(b, ties.condition(), general.yields, import_again);
    if (!imported) break;
    condition = ties.condition();
    special = std::move(imported);
  }
  if (!special) {
    for (const Op* op : general.ops) {
      for (Value* result : op->results) result->scope = whole.scope;
    }
    function.body = whole;
    return;
  }
  const std::vector<Type> types = output_types(b, general.yields);
  b.set_origins({{"equal sizes", "If"}});
  function.body.yields = b.typed_if(condition, std::move(*special), std::move(general), types);
}

}  // namespace ingot
