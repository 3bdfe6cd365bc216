#include "compiler/ir/verifier.h"

#include <fmt/core.h>

#include <unordered_set>

#include "compiler/ir/walk.h"
#include "compiler/support/error.h"

namespace ingot::ir {
namespace {

class Verifier {
 public:
  Verifier(const Program& program, const Function& function) : program_(program) {
    for (const Input& input : function.inputs) define({input.value});
    verify_ops(function.body);
    op_ = nullptr;
    expect(function.body.yields.size() == function.output_names.size(), "an output has no name");
    for (const Value* output : function.body.yields) {
      expect(output && is_defined(output) && !output->is_list(), "an output is not a defined tensor");
    }
  }

 private:
  void expect(bool holds, std::string_view problem) const {
    if (holds) return;
    const std::string node = op_ && !op_->origins.empty() ? op_->origins[0].node : "";
    throw InternalError(fmt::format("invalid IR at node '{}': {}", node, problem));
  }

  bool is_defined(const Value* value) const { return value->constant || defined_.contains(value); }

  void define(const Values& values) {
    for (const Value* value : values) {
      expect(defined_.insert(value).second, "a value is defined twice");
      order_.push_back(value);
    }
  }

  void forget_after(size_t count) {
    for (; order_.size() > count; order_.pop_back()) defined_.erase(order_.back());
  }

  void verify_exprs(const Op& op, const Exprs& exprs) {
    expect(!mentions(exprs,
                     [&](const Value* value) {
                       return !is_defined(value) && !(op.kind == OpKind::Update && value == op.result());
                     }),
           "an expression uses a value that is not defined there");
    for (const Expr& expr : exprs) {
      expect(!expr || (uint64_t{expr.index_mask()} >> op.domain.size() == 0 && expr.inner_mask() == 0), "a free index");
      expect(!expr || expr.is_uniform() || op.kind == OpKind::Compute || op.kind == OpKind::Update,
             "an expression outside a kernel reads a tensor");
    }
  }

  void verify_flow(const Values& from, const Values& to) {
    expect(from.size() == to.size(), "the number of values changes");
    for (size_t i = 0; i < from.size(); ++i) {
      if (!from[i]) continue;
      expect(is_defined(from[i]), "a value is used where it is not defined");
      expect(from[i]->dtype() == to[i]->dtype() && from[i]->is_list() == to[i]->is_list() &&
                 (from[i]->type.kind == TypeKind::BlankList || from[i]->rank() == to[i]->rank()),
             "a value changes its type");
    }
  }

  void verify_regions(const Op& op) {
    const size_t outer = order_.size();
    expect(op.regions.size() == 2 && op.condition && op.condition.dtype() == DType::Bool, "bad control flow");
    if (op.kind == OpKind::While) {
      verify_flow(op.operands, op.results);
      define(op.arguments);
      verify_ops(op.regions[0]);
    }
    op_ = &op;
    verify_exprs(op, {op.condition});
    for (size_t i = op.kind == OpKind::While; i < 2; ++i) {
      verify_ops(op.regions[i]);
      op_ = &op;
      verify_flow(op.regions[i].yields, op.results);
      forget_after(outer);
    }
  }

  void verify_kind(const Op& op) {
    switch (op.kind) {
      case OpKind::Compute:
        expect(op.exprs.size() == op.results.size(), "a result has no formula");
        for (size_t i = 0; i < op.results.size(); ++i) {
          expect(op.results[i]->type == Type{op.exprs[i].dtype(), op.domain}, "a result does not fit its formula");
        }
        break;
      case OpKind::Update:
        expect(op.condition && op.exprs.size() == op.result()->rank() + 1, "a bad write");
        [[fallthrough]];
      case OpKind::Resize:
      case OpKind::ListResize: verify_flow(op.operands, op.results); break;
      case OpKind::Concat:
        expect(op.number >= 0 && op.number < op.result()->rank(), "a bad axis");
        verify_flow(op.operands, Values(op.operands.size(), op.result()));
        break;
      case OpKind::Check: expect(op.condition && op.condition.dtype() == DType::Bool, "a bad condition"); break;
      case OpKind::ReadState:
      case OpKind::WriteState: expect(op.number >= 0 && op.number < program_.states.size(), "a bad state"); break;
      case OpKind::If:
      case OpKind::While: verify_regions(op); break;
      default: break;
    }
  }

  void verify_ops(const Region& region) {
    for (const Op* op : region.ops) {
      op_ = op;
      for (const Value* operand : op->operands) expect(operand && is_defined(operand), "an operand is not defined");
      verify_kind(*op);
      Exprs exprs = expressions_of(*op);
      if (op->kind == OpKind::While) exprs.erase(exprs.begin());
      verify_exprs(*op, exprs);
      for (const Value* result : op->results) {
        expect(result->op == op, "a result belongs to another op");
        for (const Expr& size : result->shape()) {
          expect(size ? size.is_uniform() && size.dtype() == DType::I64 : result->is_list(), "a bad size");
        }
      }
      define(op->results);
    }
  }

  const Program& program_;
  const Op* op_ = nullptr;
  std::unordered_set<const Value*> defined_;
  std::vector<const Value*> order_;
};

}  // namespace

void verify(const Program& program) {
  for (const Function& function : program.functions) {
    const Verifier verified(program, function);
  }
}

}  // namespace ingot::ir
