#include "compiler/loop_ir/narrow_indices.h"

#include <algorithm>
#include <optional>

#include "compiler/loop_ir/loop_expr.h"
#include "compiler/loop_ir/types.h"

namespace ingot::loop {
namespace {

// Known only within the range of i32, so no product of two overflows.
using Bounds = std::optional<Interval>;

Bounds if_in_type(Interval interval, Scalar scalar) {
  const int bits = std::min(bit_width(scalar) - is_signed(scalar), 31);
  const int64_t past = int64_t{1} << bits;
  return interval.low >= (is_signed(scalar) ? -past : 0) && interval.high < past ? Bounds(interval) : std::nullopt;
}

// In exact arithmetic.
Bounds bounds_of(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::Add: return Interval{a.low + b.low, a.high + b.high};
    case Op::Sub: return Interval{a.low - b.high, a.high - b.low};
    case Op::Mul: {
      const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return Interval{low, high};
    }
    case Op::Min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Select: return Interval{std::min(a.low, b.low), std::max(a.high, b.high)};
    case Op::Div:
      if (b.low <= 0) return {};
      return Interval{std::min(a.low / b.low, a.low / b.high), std::max(a.high / b.low, a.high / b.high)};
    case Op::Rem: return b.low > 0 ? Bounds(Interval{a.low < 0 ? 1 - b.high : 0, b.high - 1}) : std::nullopt;
    default: return {};
  }
}

class Narrower {
 public:
  explicit Narrower(const std::unordered_map<std::string, Interval>& parameters) {
    for (const auto& [name, interval] : parameters) {
      const Bounds bounds = if_in_type(interval, Scalar::I32);
      if (bounds) variables_[name] = {convert(Scalar::I32, variable(name, kI64)), bounds};
    }
  }

  void rewrite(Block& block) {
    for (Statement& statement : block) {
      std::vector<Narrowed> args;
      for (const Expr& arg : statement.args) args.push_back(rewrite(arg));
      for (size_t i = 0; i < args.size(); ++i) {
        const bool is_index = statement.kind == StatementKind::Store && i == 1;
        statement.args[i] = is_index ? args[i].expr : restored(args[i], statement.args[i]);
      }
      if (statement.kind == StatementKind::Let && args[0].bounds) declare(statement, args, *args[0].bounds);
      // The counter must fit after the last step too.
      if (statement.kind == StatementKind::For && args[0].bounds && args[1].bounds &&
          args[1].bounds->high + statement.count <= INT32_MAX) {
        const int64_t first = args[0].bounds->low;
        declare(statement, args, {first, std::max(first, args[1].bounds->high - 1)});
      }
      rewrite(statement.body);
      rewrite(statement.otherwise);
    }
  }

 private:
  // An i64 that has bounds has become an i32. All else keeps its type.
  struct Narrowed {
    Expr expr;
    Bounds bounds;
  };

  static Expr restored(const Narrowed& narrowed, const Expr& original) {
    if (original->op == Op::Constant) return original;
    return original->type == kI64 ? convert(Scalar::I64, narrowed.expr) : narrowed.expr;
  }

  void declare(Statement& statement, const std::vector<Narrowed>& args, Interval bounds) {
    for (size_t i = 0; i < args.size(); ++i) statement.args[i] = args[i].expr;
    statement.type = args[0].expr->type;
    variables_[statement.name] = {variable(statement.name, statement.type), bounds};
  }

  static Bounds bounds_of_result(const Node& node, const std::vector<Narrowed>& args) {
    if (node.type.is_pointer || node.type.lanes > 1 || !is_integer(node.type.scalar)) return {};
    Bounds bounds;
    if (node.op == Op::Constant) {
      bounds = Interval{static_cast<int64_t>(node.bits), static_cast<int64_t>(node.bits)};
    } else if (node.op == Op::Convert) {
      bounds = node.args[0]->type == kBool ? Interval{0, 1} : args[0].bounds;
    } else if (args.size() >= 2 && args.back().bounds && args[args.size() - 2].bounds) {
      bounds = bounds_of(node.op, *args[args.size() - 2].bounds, *args.back().bounds);
    }
    return bounds ? if_in_type(*bounds, node.type.scalar) : std::nullopt;
  }

  Narrowed rewrite(const Expr& expr) const {
    if (expr->op == Op::Variable) {
      const auto found = variables_.find(expr->name);
      return found == variables_.end() ? Narrowed{expr} : found->second;
    }
    std::vector<Narrowed> args;
    for (const Expr& arg : expr->args) args.push_back(rewrite(arg));
    const Bounds bounds = bounds_of_result(*expr, args);
    Node node = *expr;
    if (bounds && node.type == kI64) node.type = kI32;
    if (node.op == Op::Convert && bounds) return {convert(node.type.scalar, args[0].expr), bounds};
    const bool compares_bounded = node.op >= Op::Equal && node.op <= Op::LessEqual && args[0].bounds && args[1].bounds;
    const bool has_index = node.op == Op::Load || node.op == Op::LoadWiden || node.op == Op::Offset;
    for (size_t i = 0; i < args.size(); ++i) {
      const bool stays_narrow = bounds || compares_bounded || (has_index && i == 1);
      node.args[i] = stays_narrow ? args[i].expr : restored(args[i], expr->args[i]);
    }
    return {std::make_shared<const Node>(std::move(node)), bounds};
  }

  std::unordered_map<std::string, Narrowed> variables_;
};

}  // namespace

void narrow_indices(Function& function, const std::unordered_map<std::string, Interval>& parameters) {
  Narrower(parameters).rewrite(function.body);
}

}  // namespace ingot::loop
