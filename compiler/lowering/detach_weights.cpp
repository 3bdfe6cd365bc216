#include "compiler/lowering/detach_weights.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/loop_ir/loop_expr.h"
#include "compiler/support/error.h"

namespace ingot {
namespace {

using namespace loop;

// No other variable ends in an underscore.
constexpr const char* kBase = "weights_";

class Detacher {
 public:
  explicit Detacher(Module& module) : kept_(module.weights), detached_(std::exchange(module.weights, {})) {}

  // Entry functions have the context, and hand each kernel the addresses of its weights.
  void rewrite(Function& function) {
    has_context_ = !function.parameters.empty() && function.parameters[0].name == "context";
    uses_base_ = false;
    rewrite(function.body);
    if (!uses_base_) return;
    const Expr base = bitcast(pointer_to(Scalar::U8, true),
                              call("ingot_rt_weights", kVoidPointer, {variable("context", kVoidPointer)}));
    function.body.insert(function.body.begin(), {StatementKind::Let, kBase, {base}, {}, {}, base->type});
  }

  Weights take() { return std::move(detached_); }

 private:
  void rewrite(Block& block) {
    for (Statement& statement : block) {
      for (Expr& arg : statement.args) arg = rewrite(arg);
      rewrite(statement.body);
      rewrite(statement.otherwise);
    }
  }

  Expr rewrite(const Expr& expr) {
    if (expr->op == Op::Weights) {
      const auto at = static_cast<int64_t>(expr->bits);
      if (!has_context_) return weights_at(keep(at), expr->type.scalar, "");
      uses_base_ = true;
      return bitcast(expr->type, offset(variable(kBase, pointer_to(Scalar::U8, true)), i64(at)));
    }
    if (expr->args.empty()) return expr;
    Node copy = *expr;
    for (Expr& arg : copy.args) arg = rewrite(arg);
    return copy.args == expr->args ? expr : std::make_shared<const Node>(std::move(copy));
  }

  int64_t keep(int64_t at) {
    constexpr int64_t kAlignment = 64;
    const auto [entry, is_new] = kept_offsets_.try_emplace(at, align_up(kept_.bytes, kAlignment));
    if (is_new) {
      const auto piece = std::ranges::find_if(
          detached_.pieces, [&](const Weights::Piece& each) { return each.offset == at && each.data.size() > 0; });
      INGOT_ASSERT(piece != detached_.pieces.end());
      kept_.pieces.push_back({entry->second, piece->data});
      kept_.bytes = entry->second + piece->data.byte_count();
    }
    return entry->second;
  }

  Weights& kept_;
  Weights detached_;
  std::map<int64_t, int64_t> kept_offsets_;
  bool has_context_ = false, uses_base_ = false;
};

}  // namespace

Weights detach_weights(Module& module) {
  Detacher detacher(module);
  for (Function& function : module.functions) detacher.rewrite(function);
  return detacher.take();
}

}  // namespace ingot
