// Each branch is recorded as a region, and their results are joined one by one.
#include "compiler/frontend/onnx/branches.h"

#include <fmt/core.h>

namespace ingot::onnx {

using namespace ir;

namespace {

struct Side {
  Region region;
  Items items;
  // Why it always fails, if it does.
  std::optional<std::string> failure;
};

bool fit_together(const Value* a, const Value* b) {
  if (!a || !b) return true;
  if (a->dtype() != b->dtype() || a->is_list() != b->is_list()) return false;
  return a->type.kind != b->type.kind || a->rank() == b->rank();
}

Items join(OpContext& ctx, const Expr& condition, Side if_true, Side if_false) {
  Builder& b = ctx.builder();
  const size_t count = if_true.items.size();
  for (size_t n = 0; n < count; ++n) {
    const Value *first = if_true.region.yields[n], *second = if_false.region.yields[n];
    if (fit_together(first, second)) continue;
    const auto describe_type = [](const Value* value) {
      return fmt::format("{}{}", to_string(value->dtype()), describe_shape(value->shape()));
    };
    UserError error(fmt::format("{}: one branch leads to {}, and the other to {}", ctx.describe_node(),
                                describe_type(first), describe_type(second)));
    throw RanksDiffer(error.help("fix the sizes that choose the branch, with --input NAME=DIMS"), &ctx.node());
  }
  // After the values come the flags of those that are optional.
  std::vector<bool> is_optional, is_absent;
  for (size_t n = 0; n < count; ++n) {
    is_optional.push_back(if_true.items[n].has_value || if_false.items[n].has_value);
    is_absent.push_back(!if_true.region.yields[n] && !if_false.region.yields[n]);
    for (Side* side : {&if_true, &if_false}) {
      Value* flag = side->items[n].has_value;
      if (is_optional[n]) side->region.yields.push_back(flag ? flag : b.scalar(boolean(true)));
    }
  }
  const Values joined = b.make_if(condition, std::move(if_true.region), std::move(if_false.region));
  Items results;
  for (size_t n = 0, next_flag = count; n < count; ++n) {
    results.push_back(is_absent[n] ? Item() : Item::of(joined[n]));
    if (is_optional[n]) results.back().has_value = joined[next_flag++];
  }
  return results;
}

}  // namespace

Items import_branches(OpContext& ctx, Continuation rest) {
  Builder& b = ctx.builder();
  ctx.ignore({"then_branch", "else_branch"});
  const Expr condition = b.uniform(scalar_input(ctx, 0, kBools));
  const auto take = [&](bool truth) {
    try {
      return ctx.run_subgraph(truth ? "then_branch" : "else_branch", {}, ctx.output_count(), rest);
    } catch (const RanksDiffer& error) {
      // The branch itself ends in two ranks, so the nodes after this If must settle it.
      throw RanksDiffer(error, &ctx.node());
    }
  };
  if (condition.is_constant()) return take(condition.is_true());

  const auto record = [&](bool truth) {
    Side side;
    try {
      Values yields;
      side.region = b.record(truth ? condition : ~condition, [&] {
        side.items = take(truth);
        for (const Item& item : side.items) yields.push_back(as_value(ctx, item));
      });
      side.region.yields = yields;
    } catch (const AlwaysFails& error) {
      side.failure = error.what();
    }
    ctx.set_origin();
    return side;
  };
  Side if_true = record(true), if_false = record(false);
  if (!if_true.failure && !if_false.failure) return join(ctx, condition, std::move(if_true), std::move(if_false));
  const bool truth = !if_true.failure;
  b.check(truth ? condition : ~condition, literal_message(truth ? *if_false.failure : *if_true.failure));
  return take(truth);
}

}  // namespace ingot::onnx
