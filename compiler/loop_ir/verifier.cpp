#include "compiler/loop_ir/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "compiler/loop_ir/loop_expr.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/loop_ir/types.h"
#include "compiler/support/error.h"

namespace ingot::loop {
namespace {

using Functions = std::unordered_map<std::string, const Function*>;

bool holds_floats(const Type& type) { return !type.is_pointer && is_float(type.scalar); }
bool holds_integers(const Type& type) { return !type.is_pointer && is_integer(type.scalar); }
bool holds_bools(const Type& type) { return !type.is_pointer && type.scalar == Scalar::Bool; }
bool holds_numbers(const Type& type) { return holds_floats(type) || holds_integers(type); }
// Any pointer may be passed or assigned as any other.
bool fits(const Type& given, const Type& wanted) { return given == wanted || (given.is_pointer && wanted.is_pointer); }

bool is_index(const Expr& x) { return x->type == kI64 || x->type == kI32; }

// `args` begin with a pointer and an index, and have a count at `count_at` if the access is partial.
bool is_access(const std::vector<Expr>& args, size_t count_at, Scalar element) {
  if (args.size() != count_at && (args.size() != count_at + 1 || args.back()->type != kI64)) return false;
  const Type& pointer = args[0]->type;
  return pointer.is_pointer && pointer.scalar == element && holds_numbers({element}) && is_index(args[1]);
}

bool is_bitcast(const Type& from, const Type& to) {
  if (from.is_pointer || to.is_pointer) return (from.is_pointer || from == kU64) && (to.is_pointer || to == kU64);
  return holds_numbers(from) && holds_numbers(to) &&
         from.lanes * bit_width(from.scalar) == to.lanes * bit_width(to.scalar);
}

// Whether the operands and the result are what the op takes and gives. Variables and calls are checked elsewhere.
bool is_well_typed(const Node& node) {
  const Type& type = node.type;
  const std::vector<Expr>& args = node.args;
  const auto takes = [&](size_t count, const Type& each) {
    return args.size() == count &&
           std::all_of(args.begin(), args.end(), [&](const Expr& x) { return x->type == each; });
  };
  const Type first = args.empty() ? Type{} : args[0]->type;
  switch (node.op) {
    case Op::Constant: return args.empty() && (!type.is_pointer || node.bits == 0);
    case Op::Variable:
    case Op::Call: return true;
    case Op::Weights:
    case Op::Text:
    case Op::Address: return args.empty() && type.is_pointer;
    case Op::Load: return holds_numbers(type) && is_access(args, 2, type.scalar);
    case Op::LoadWiden:
      if (is_widening_of(type, first.scalar)) return is_access(args, 2, first.scalar);
      return type == Type{Scalar::F32, type.lanes} && args.size() == 2 &&
             (is_access(args, 2, Scalar::I8) || is_access(args, 2, Scalar::U16));
    case Op::Offset: return type.is_pointer && args.size() == 2 && is_access(args, 2, type.scalar);
    case Op::Prefetch: return type == Type{} && args.size() == 1 && first.is_pointer;
    case Op::Splat: return type.lanes > 1 && takes(1, {type.scalar});
    case Op::Vector: return type.lanes > 1 && takes(type.lanes, {type.scalar});
    case Op::Lane: return args.size() == 1 && first.lanes > 1 && type == Type{first.scalar} && node.bits < first.lanes;
    case Op::Swap: return takes(1, type) && type.lanes > 1 && node.bits < type.lanes;
    case Op::Convert:
      return args.size() == 1 && holds_numbers(type) && (holds_numbers(first) || holds_bools(first)) &&
             first.lanes == type.lanes;
    case Op::Bitcast: return args.size() == 1 && is_bitcast(first, type);
    case Op::Select:
      return args.size() == 3 && holds_bools(first) && (first.lanes == 1 || first.lanes == type.lanes) &&
             args[1]->type == type && args[2]->type == type;
    case Op::Neg:
    case Op::Abs:
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Sqrt: return takes(1, type) && holds_floats(type);
    case Op::Not: return takes(1, type) && (holds_integers(type) || holds_bools(type));
    case Op::PopCount: return takes(1, type) && holds_integers(type) && !is_signed(type.scalar) && type.lanes == 1;
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max: return takes(2, type) && holds_numbers(type);
    case Op::Div: return takes(2, type) && (holds_floats(type) || (holds_integers(type) && type.lanes == 1));
    case Op::Rem: return takes(2, type) && holds_integers(type) && type.lanes == 1;
    case Op::MulAdd: return takes(3, type) && holds_floats(type);
    case Op::MulHigh: return takes(2, type) && type.scalar == Scalar::I32 && type.lanes > 1;
    case Op::WidenBytes: return takes(2, type) && type.scalar == Scalar::I32 && node.bits <= 1;
    case Op::Dot:
      return args.size() == 3 && first == type && args[1]->type == args[2]->type && type.scalar == Scalar::I32 &&
             (type == args[1]->type || (type == kI32 && args[1]->type == Type{Scalar::I32, 4}));
    case Op::And:
    case Op::Or:
    case Op::Xor: return takes(2, type) && (holds_integers(type) || holds_bools(type));
    case Op::ShiftLeft:
    case Op::ShiftRight: return takes(2, type) && holds_integers(type);
    case Op::Equal:
    case Op::NotEqual: return takes(2, first) && type == with_scalar(first, Scalar::Bool);
    case Op::Less:
    case Op::LessEqual: return takes(2, first) && type == with_scalar(first, Scalar::Bool) && !first.is_pointer;
  }
  return false;
}

class FunctionVerifier {
 public:
  // `earlier` has the functions that come before this one.
  FunctionVerifier(const Function& function, const Cpu& cpu, const Functions& all, const Functions& earlier)
      : function_(function), cpu_(cpu), all_(all), earlier_(earlier) {}

  void run() {
    for (const Parameter& parameter : function_.parameters) {
      require(parameter.type.lanes == 1 || function_.inlining == Inlining::Always,
              "only inlined functions take vectors");
      declare(parameter.name, parameter.type, true);
    }
    verify(function_.body);
  }

 private:
  struct Variable {
    Type type;
    bool is_assignable;
  };

  void require(bool holds, std::string_view rule, const Expr& expr = nullptr) const {
    if (holds) return;
    std::string where;
    if (expr) {
      where = print(expr);
    } else if (statement_ != nullptr) {
      where = print(Block{*statement_});
    }
    throw InternalError(
        fmt::format("invalid loop IR in @{}: {}: {}", function_.name, rule, where.substr(0, where.find('\n'))));
  }

  void declare(const std::string& name, const Type& type, bool is_assignable) {
    require(variables_.insert({name, {type, is_assignable}}).second, "a name is declared twice");
    declared_.push_back(name);
  }

  void forget_after(size_t count) {
    for (; declared_.size() > count; declared_.pop_back()) variables_.erase(declared_.back());
  }

  bool has_register_for(const Type& type) const {
    if (type.lanes == 1) return true;
    const int lane_bytes = type.scalar == Scalar::Bool ? 4 : bit_width(type.scalar) / 8;
    return !type.is_pointer && std::has_single_bit(static_cast<unsigned>(type.lanes)) &&
           (lane_bytes <= 4 || type.scalar == Scalar::F64) && type.lanes <= cpu_.lanes(lane_bytes);
  }

  void verify_call(const Expr& call) const {
    const auto own = all_.find(call->name);
    if (own == all_.end()) {
      const auto is_plain = [](const Expr& x) { return x->type.lanes == 1 && !holds_bools(x->type); };
      require(is_plain(call) && std::all_of(call->args.begin(), call->args.end(), is_plain),
              "an external function takes and gives only scalar numbers and pointers", call);
      return;
    }
    const Function& callee = *own->second;
    require(earlier_.contains(call->name), "a function comes before its callers", call);
    require(callee.cpu == function_.cpu, "a function calls only those for its own CPU", call);
    const auto is_passed = [](const Expr& x, const Parameter& parameter) { return fits(x->type, parameter.type); };
    require(
        fits(callee.result, call->type) && std::equal(call->args.begin(), call->args.end(), callee.parameters.begin(),
                                                      callee.parameters.end(), is_passed),
        "the call does not match the function", call);
  }

  void verify(const Expr& expr) const {
    for (const Expr& arg : expr->args) verify(arg);
    require(has_register_for(expr->type), "the CPU has no such vector", expr);
    require(is_well_typed(*expr), "wrong operands or type", expr);
    if (expr->op == Op::Call) verify_call(expr);
    if (expr->op != Op::Variable) return;
    const auto found = variables_.find(expr->name);
    require(found != variables_.end(), "the variable is not in scope", expr);
    const Type& declared = found->second.type;
    require(fits(expr->type, declared) && expr->type.scalar == declared.scalar, "the variable has another type", expr);
  }

  void verify(const Block& block) {
    const size_t outer = declared_.size();
    for (const Statement& statement : block) verify(statement);
    forget_after(outer);
  }

  void verify_loop(const Statement& loop) {
    const size_t outer = declared_.size();
    if (loop.kind == StatementKind::For) declare(loop.name, loop.args[0]->type, false);
    const bool could_break = std::exchange(can_break_, loop.kind == StatementKind::Loop);
    verify(loop.body);
    can_break_ = could_break;
    forget_after(outer);
  }

  void verify(const Statement& statement) {
    statement_ = &statement;
    const std::vector<Expr>& args = statement.args;
    for (const Expr& arg : args) verify(arg);
    switch (statement.kind) {
      case StatementKind::Let:
      case StatementKind::Declare:
        INGOT_ASSERT(args.size() == 1);
        require(args[0]->type != Type{}, "a variable needs a value");
        return declare(statement.name, args[0]->type, statement.kind == StatementKind::Declare);
      case StatementKind::Assign: {
        const auto found = variables_.find(statement.name);
        require(found != variables_.end() && found->second.is_assignable, "no variable of that name can be assigned");
        return require(args.size() == 1 && fits(args[0]->type, found->second.type), "the variable has another type");
      }
      case StatementKind::Local:
        require(statement.type.is_pointer && statement.count >= 0, "a local is a pointer to a count of elements");
        return declare(statement.name, statement.type, false);
      case StatementKind::Store:
        require(args.size() >= 3 && !args[2]->type.is_pointer &&
                    is_access(args, 3,
                              is_widening_of(args[2]->type, args[0]->type.scalar) ? args[0]->type.scalar
                                                                                  : args[2]->type.scalar),
                "wrong operands");
        return require(!args[0]->type.is_const, "a store through a const pointer");
      case StatementKind::Evaluate: return require(args.size() == 1, "wrong operands");
      case StatementKind::For:
        require(args.size() == 2 && is_index(args[0]) && args[1]->type == args[0]->type && statement.count > 0,
                "a for loop counts up in i64 or i32");
        return verify_loop(statement);
      case StatementKind::Loop: return verify_loop(statement);
      case StatementKind::Break: return require(can_break_, "a break belongs directly to a `loop`");
      case StatementKind::If:
        require(args.size() == 1 && args[0]->type == kBool, "a condition is one bool");
        verify(statement.body);
        return verify(statement.otherwise);
      case StatementKind::Return:
        return require(fits(args.empty() ? Type{} : args[0]->type, function_.result), "the result has another type");
      case StatementKind::Comment: return;
    }
  }

  const Function& function_;
  const Cpu& cpu_;
  const Functions& all_;
  const Functions& earlier_;
  std::unordered_map<std::string, Variable> variables_;
  // The names in scope, innermost last.
  std::vector<std::string> declared_;
  const Statement* statement_ = nullptr;
  bool can_break_ = false;
};

}  // namespace

void verify(const Module& module) {
  const auto require = [](bool holds, const std::string& name, const char* fault) {
    if (!holds) throw InternalError(fmt::format("invalid loop IR: @{} {}", name, fault));
  };
  Functions all;
  for (const Function& function : module.functions) {
    require(all.insert({function.name, &function}).second, function.name, "is defined twice");
    require(function.cpu >= 0 && function.cpu < module.target.cpus.size(), function.name, "is for no CPU");
  }
  Functions earlier;
  for (const Function& function : module.functions) {
    FunctionVerifier(function, module.target.cpus[function.cpu], all, earlier).run();
    earlier[function.name] = &function;
  }
  for (const Entry& entry : module.entries) {
    const auto require_function = [&](const std::string& name, size_t cpu) {
      require(all.contains(name) && all[name]->cpu == cpu, name, "is an entry's, but is not defined for its CPU");
    };
    require_function(entry.plan_function, 0);
    INGOT_ASSERT(entry.run_functions.size() == module.target.cpus.size());
    for (size_t cpu = 0; cpu < entry.run_functions.size(); ++cpu) require_function(entry.run_functions[cpu], cpu);
  }
}

}  // namespace ingot::loop
