#include "compiler/backend/cpp/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/backend/common/names.h"
#include "compiler/backend/common/spelling.h"
#include "compiler/loop_ir/loop_expr.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

using loop::Op;
using loop::Scalar;

// From numbers.h, simd.inc and the templates.
constexpr std::string_view kTaken =
    " i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 f32x2 f32x4 f32x8 f32x16 i32x2 i32x4 i32x8 i32x16 u32x2 u32x4 u32x8 u32x16"
    " f64x2 f64x4 f64x8 abs bit_cast ceil convert floor fma load load_bytes load_first max min round_even splat sqrt "
    "store store_first"
    " swap_lanes weights widen widen_into with_sign_of uintptr_t Unaligned Vector ";

bool is_taken(const std::string& name) {
  return is_reserved(name) || kTaken.find(" " + name + " ") != std::string_view::npos;
}

bool is_zero(const loop::Expr& expr) { return expr->op == Op::Constant && expr->bits == 0; }

// C++ computes these in int.
bool is_narrow(const loop::Type& type) {
  return !type.is_pointer && is_integer(type.scalar) && bit_width(type.scalar) < 32;
}

bool has_call(const loop::Expr& expr) {
  return expr->op == Op::Call || std::any_of(expr->args.begin(), expr->args.end(), has_call);
}

template <typename Float>
std::string float_literal(Float value, uint64_t bits, const char* type, const char* suffix) {
  if (std::isnan(value)) return fmt::format("bit_cast<{}>(u{}{{{:#x}}})", type, 8 * sizeof value, bits);
  if (std::isinf(value)) return fmt::format("{}__builtin_inf{}()", value < 0 ? "-" : "", suffix);
  const std::string digits = fmt::format("{}", value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + suffix;
}

std::string scalar_literal(Scalar scalar, uint64_t bits) {
  const auto number = static_cast<int64_t>(bits);
  const auto word = static_cast<uint32_t>(bits);
  switch (scalar) {
    case Scalar::Bool: return bits != 0 ? "true" : "false";
    case Scalar::F32: return float_literal(std::bit_cast<float>(word), word, "f32", "f");
    case Scalar::F64: return float_literal(std::bit_cast<double>(bits), bits, "f64", "");
    case Scalar::I32: return word == 1u << 31 ? "INT32_MIN" : std::to_string(static_cast<int32_t>(word));
    case Scalar::U32: return fmt::format("{}u", word);
    case Scalar::U64: return fmt::format("u64{{{}u}}", bits);
    default: return number == INT64_MIN ? "INT64_MIN" : std::to_string(number);
  }
}

}  // namespace

std::string type_name(const loop::Type& type) {
  // A comparison of vectors gives a vector of integers.
  return to_string(type.scalar == Scalar::Bool && type.lanes > 1 ? loop::Type{Scalar::I32, type.lanes} : type);
}

// Lowering's names do not end in an underscore, so these stay distinct.
std::string function_name(const std::string& name) { return is_taken(name) ? name + "_f_" : name; }

std::string ExpressionPrinter::variable_name(const std::string& name) const {
  return is_taken(name) || functions_.contains(name) ? name + "_" : name;
}

std::string ExpressionPrinter::operand(const loop::Expr& expr, Precedence least) const {
  Spelling spelling = spell(expr);
  return spelling.precedence < least ? "(" + spelling.text + ")" : std::move(spelling.text);
}

std::string ExpressionPrinter::typed(const loop::Expr& expr) const {
  const loop::Type& type = expr->type;
  const bool is_plain_number =
      type.lanes == 1 && !type.is_pointer && is_integer(type.scalar) && type.scalar != Scalar::U64;
  return expr->op == Op::Constant && is_plain_number ? fmt::format("{}{{{}}}", type_name(type), print(expr))
                                                     : print(expr);
}

std::string ExpressionPrinter::print_as(const loop::Type& type, const loop::Expr& expr) const {
  const loop::Type& own = expr->type;
  const bool converts = (own.scalar == type.scalar || type.scalar == Scalar::Void) && (type.is_const || !own.is_const);
  if (type.is_pointer && expr->op == Op::Constant) return "nullptr";
  if (!type.is_pointer || converts) return print(expr);
  return fmt::format("({}){}", type_name(type), operand(expr, Precedence::Unary));
}

std::string ExpressionPrinter::address(const loop::Expr& pointer, const loop::Expr& index) const {
  if (is_zero(index)) return print(pointer);
  return operand(pointer, Precedence::Sum) + " + " + operand(index, Precedence::Product);
}

std::string ExpressionPrinter::print_store(const std::vector<loop::Expr>& args) const {
  if (args[2]->type.lanes == 1) {
    return fmt::format("{}[{}] = {}", operand(args[0], Precedence::Primary), print(args[1]), print(args[2]));
  }
  const bool narrows = args[2]->type.scalar != args[0]->type.scalar;
  return fmt::format("{}({}, {}{})", narrows ? "store_narrowed" : "store", address(args[0], args[1]), print(args[2]),
                     args.size() > 3 ? ", " + print(args[3]) : "");
}

ExpressionPrinter::Spelling ExpressionPrinter::helper(const std::string& name,
                                                      const std::vector<loop::Expr>& args) const {
  std::vector<std::string> texts;
  for (const loop::Expr& arg : args) texts.push_back(typed(arg));
  return {fmt::format("{}({})", name, join(texts))};
}

ExpressionPrinter::Spelling ExpressionPrinter::constant(const loop::Node& node) const {
  const loop::Type& type = node.type;
  if (!node.name.empty()) return {node.name};
  if (type.is_pointer) return {fmt::format("({})nullptr", type_name(type)), Precedence::Unary};
  if (type.lanes > 1 && node.bits == 0) return {type_name(type) + "{}"};
  const std::string text =
      type.lanes > 1 && type.scalar == Scalar::Bool ? "-1" : scalar_literal(type.scalar, node.bits);
  if (type.lanes > 1) return {fmt::format("splat<{}>({})", type_name(type), text)};
  return {text, text[0] == '-' ? Precedence::Unary : Precedence::Primary};
}

ExpressionPrinter::Spelling ExpressionPrinter::conversion(const loop::Node& node) const {
  const loop::Expr& value = node.args[0];
  if (node.type.lanes == 1) return {fmt::format("{}({})", type_name(node.type), print(value))};
  const std::string text =
      value->type.scalar == Scalar::Bool ? operand(value, Precedence::Primary) + " & 1" : print(value);
  return {fmt::format("convert<{}>({})", type_name(node.type), text)};
}

ExpressionPrinter::Spelling ExpressionPrinter::bitcast(const loop::Node& node) const {
  const loop::Expr& value = node.args[0];
  // C++ adds const by itself.
  const bool adds_const = value->type.is_pointer && node.type == loop::pointer_to(value->type.scalar, true);
  if (adds_const && value->op == Op::Variable) return spell(value);
  if (!node.type.is_pointer && !value->type.is_pointer)
    return helper(fmt::format("bit_cast<{}>", type_name(node.type)), node.args);
  const char* through = node.type.is_pointer && value->type.is_pointer ? "" : "(uintptr_t)";
  return {fmt::format("({}){}{}", type_name(node.type), through, operand(value, Precedence::Unary)), Precedence::Unary};
}

ExpressionPrinter::Spelling ExpressionPrinter::choice(const loop::Node& node) const {
  if (node.args[0]->type.lanes > 1 && cpu_.has(kHelium)) return helper("blend", node.args);
  const auto side = [&](const loop::Expr& value) {
    const bool is_bare = value->op == Op::Constant && node.args[1]->op == node.args[2]->op;
    return is_bare ? typed(value) : operand(value, Precedence::Comparison);
  };
  const std::string text = fmt::format("{} ? {} : {}", operand(node.args[0], Precedence::Comparison),
                                       side(node.args[1]), side(node.args[2]));
  if (is_narrow(node.type)) return {fmt::format("{}({})", type_name(node.type), text)};
  return {text, Precedence::Other};
}

ExpressionPrinter::Spelling ExpressionPrinter::comparison(const loop::Node& node, const char* symbol) const {
  if (node.type.lanes == 1 || !cpu_.has(kHelium)) return infix(node, symbol, Precedence::Comparison);
  return {fmt::format("opaque({}) {} ({})", typed(node.args[0]), symbol, typed(node.args[1])), Precedence::Comparison};
}

ExpressionPrinter::Spelling ExpressionPrinter::infix(const loop::Node& node, const char* symbol,
                                                     Precedence precedence) const {
  const bool is_arithmetic = precedence >= Precedence::Sum;
  const Precedence tighter =
      precedence == Precedence::Other ? Precedence::Unary : static_cast<Precedence>(static_cast<int>(precedence) + 1);
  const loop::Expr& a = node.args[0];
  const loop::Expr& b = node.args[1];
  // A bare number is an int: the other operand must give the type, and that of a shift does not.
  const bool needs_type =
      a->op == Op::Constant && (b->op == Op::Constant || node.op == Op::ShiftLeft || node.op == Op::ShiftRight);
  const std::string left = needs_type ? typed(a) : operand(a, is_arithmetic ? precedence : tighter);
  const std::string text = fmt::format("{} {} {}", left, symbol, operand(b, tighter));
  if (is_narrow(node.type)) return {fmt::format("{}({})", type_name(node.type), text)};
  return {text, precedence};
}

ExpressionPrinter::Spelling ExpressionPrinter::logical(const loop::Node& node, const char* bitwise,
                                                       const char* boolean) const {
  if (node.type != loop::Type{Scalar::Bool}) return infix(node, bitwise, Precedence::Other);
  const loop::Expr& a = node.args[0];
  const loop::Expr& b = node.args[1];
  if (has_call(b)) return {fmt::format("bool(int({}) {} int({}))", print(a), bitwise, print(b))};
  if (node.op == Op::Xor) return {fmt::format("bool({}) != bool({})", print(a), print(b)), Precedence::Comparison};
  const Precedence left = a->op == node.op ? Precedence::Other : Precedence::Comparison;
  return {fmt::format("{} {} {}", operand(a, left), boolean, operand(b, Precedence::Comparison)), Precedence::Other};
}

ExpressionPrinter::Spelling ExpressionPrinter::multiply_add(const loop::Node& node) const {
  if (fuses(target_, cpu_, node.type.scalar)) return helper("fma", node.args);
  return {fmt::format("{} * {} + {}", operand(node.args[0], Precedence::Product),
                      operand(node.args[1], Precedence::Unary), operand(node.args[2], Precedence::Product)),
          Precedence::Sum};
}

ExpressionPrinter::Spelling ExpressionPrinter::call(const loop::Node& node) const {
  const auto own = functions_.find(node.name);
  std::string args;
  for (size_t i = 0; i < node.args.size(); ++i) {
    const loop::Expr& arg = node.args[i];
    args += i == 0 ? "" : ", ";
    args += own != functions_.end() ? print_as(own->second->parameters[i].type, arg)
            : arg->op == Op::Text   ? string_literal(arg->name)
                                    : print(arg);
  }
  if (own != functions_.end()) return {fmt::format("{}({})", function_name(node.name), args)};
  const std::string name = external_name(node.name);
  const std::string text = fmt::format("{}{}({})", name.starts_with("ingot_") ? "" : "__builtin_", name, args);
  if (!node.type.is_pointer || node.type.scalar == Scalar::Void) return {text};
  return {fmt::format("({}){}", type_name(node.type), text), Precedence::Unary};
}

ExpressionPrinter::Spelling ExpressionPrinter::spell(const loop::Expr& expr) const {
  const loop::Node& node = *expr;
  const std::vector<loop::Expr>& args = node.args;
  const bool is_vector = node.type.lanes > 1;
  const auto type = [&] { return type_name(node.type); };
  const auto lane = [&](const loop::Expr& value) {
    return node.type.scalar == Scalar::Bool ? "-i32(" + print(value) + ")" : print(value);
  };
  switch (node.op) {
    case Op::Constant: return constant(node);
    case Op::Variable: return {variable_name(node.name)};
    case Op::Weights:
      if (!node.name.empty()) return {node.name};
      return {fmt::format("({})(weights + {})", type(), node.bits), Precedence::Unary};
    case Op::Text: return {"(const u8*)" + string_literal(node.name), Precedence::Unary};
    case Op::Address:
      return {"(void*)" + (functions_.contains(node.name) ? function_name(node.name) : "::" + node.name),
              Precedence::Unary};
    case Op::Load:
      if (!is_vector) return {fmt::format("{}[{}]", operand(args[0], Precedence::Primary), print(args[1]))};
      return {fmt::format("load<{}>({}{})", type(), address(args[0], args[1]),
                          args.size() > 2 ? ", " + print(args[2]) : "")};
    case Op::LoadWiden:
      return {fmt::format("{}<{}>({}{})", is_float(node.type.scalar) ? "widen" : "load_widened", type(),
                          address(args[0], args[1]), args.size() > 2 ? ", " + print(args[2]) : "")};
    case Op::Offset: return is_zero(args[1]) ? spell(args[0]) : Spelling{address(args[0], args[1]), Precedence::Sum};
    case Op::Prefetch: {
      constexpr const char* kHints[] = {"", ", 1", ", 0, 2"};
      return {fmt::format("__builtin_prefetch({}{})", print(args[0]), kHints[node.bits])};
    }
    case Op::Splat: return {fmt::format("splat<{}>({})", type(), lane(args[0]))};
    case Op::Vector: {
      std::vector<std::string> lanes;
      for (const loop::Expr& value : args) lanes.push_back(lane(value));
      return {fmt::format("{}{{{}}}", type(), join(lanes))};
    }
    case Op::Lane: {
      const std::string text = fmt::format("{}[{}]", operand(args[0], Precedence::Primary), node.bits);
      return {node.type.scalar == Scalar::Bool ? "bool(" + text + ")" : text};
    }
    case Op::Swap: return helper(fmt::format("swap_lanes<{}>", node.bits), args);
    case Op::Convert: return conversion(node);
    case Op::Bitcast: return bitcast(node);
    case Op::Select: return choice(node);
    case Op::Neg: return {"-" + operand(args[0], Precedence::Primary), Precedence::Unary};
    case Op::Abs: return helper("abs", args);
    case Op::Not:
      if (is_narrow(node.type)) return {fmt::format("{}(~{})", type(), operand(args[0], Precedence::Primary))};
      if (args[0]->op == Op::Constant && node.type.scalar != Scalar::Bool)
        return {"~" + typed(args[0]), Precedence::Unary};
      return {(node.type == loop::Type{Scalar::Bool} ? "!" : "~") + operand(args[0], Precedence::Primary),
              Precedence::Unary};
    case Op::Floor: return helper("floor", args);
    case Op::Ceil: return helper("ceil", args);
    case Op::Round: return helper("round_even", args);
    case Op::Sqrt: return helper("sqrt", args);
    case Op::PopCount: return {fmt::format("{}(__builtin_popcountll({}))", type(), print(args[0]))};
    case Op::Add: return infix(node, "+", Precedence::Sum);
    case Op::Sub: return infix(node, "-", Precedence::Sum);
    case Op::Mul: return infix(node, "*", Precedence::Product);
    case Op::Div: return infix(node, "/", Precedence::Product);
    case Op::Rem: return infix(node, "%", Precedence::Product);
    case Op::MulAdd: return multiply_add(node);
    case Op::MulHigh: return helper("mul_high", args);
    case Op::WidenBytes: return helper(fmt::format("widen_bytes<{}>", node.bits), args);
    case Op::Dot: return helper(loop::to_string(static_cast<loop::DotFormat>(node.bits)), args);
    case Op::Min:
    case Op::Max: {
      const char* name = node.op == Op::Min ? "min" : "max";
      if (is_vector || is_float(node.type.scalar)) return helper(name, args);
      return {fmt::format("{}<{}>({}, {})", name, type(), print(args[0]), print(args[1]))};
    }
    case Op::And: return logical(node, "&", "&&");
    case Op::Or: return logical(node, "|", "||");
    case Op::Xor: return logical(node, "^", "!=");
    case Op::ShiftLeft: return infix(node, "<<", Precedence::Other);
    case Op::ShiftRight: return infix(node, ">>", Precedence::Other);
    case Op::Equal: return comparison(node, "==");
    case Op::NotEqual: return comparison(node, "!=");
    case Op::Less: return comparison(node, "<");
    case Op::LessEqual: return comparison(node, "<=");
    case Op::Call: return call(node);
  }
  INGOT_UNREACHABLE("unknown loop op");
}

}  // namespace ingot
