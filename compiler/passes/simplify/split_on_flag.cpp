#include "compiler/passes/simplify/split_on_flag.h"

#include "compiler/passes/rewriter.h"

namespace ingot::passes {
namespace {

constexpr int kMinBranches = 4;
// The copy doubles the time of compiling.
constexpr int kMaxOps = 3000;

class SplitOnFlag : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool prepare(const Function& function) override {
    body_ = &function.body;
    flag_ = nullptr;
    int ops = 0;
    ExprMap<int> tests;
    for_each_op(function.body, [&](const Op& op) {
      ++ops;
      if (op.kind == OpKind::If) ++tests[op.condition.is(ExprKind::Not) ? op.condition.arg(0) : op.condition];
    });
    int most = kMinBranches - 1;
    for (const Input& input : function.inputs) {
      if (input.value->rank() > 0 || tests[load(input.value)] <= most) continue;
      flag_ = input.value;
      most = tests[load(flag_)];
    }
    return flag_ && ops <= kMaxOps;
  }

  void rewrite_region(const Region& region) override {
    if (&region != body_) return Rewriter::rewrite_region(region);
    const auto copy_body = [&] {
      Rewriter::rewrite_region(region);
      return map(region.yields);
    };
    bind(region.yields, builder().branch(load(map(flag_)), copy_body, copy_body));
  }

  const Region* body_ = nullptr;
  Value* flag_ = nullptr;
};

}  // namespace

void split_on_flag(Program& program) { SplitOnFlag(program).run(); }

}  // namespace ingot::passes
