#include "compiler/loop_ir/printer.h"

#include <fmt/core.h>

#include <bit>
#include <cctype>

#include "compiler/loop_ir/types.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"

namespace ingot::loop {
namespace {

// A symbol for an operator that is written between its operands, and otherwise a name.
std::string_view spelling_of(Op op) {
  switch (op) {
    case Op::Constant: return "constant";
    case Op::Variable: return "variable";
    case Op::Weights: return "weights";
    case Op::Text: return "text";
    case Op::Address: return "address";
    case Op::Load: return "load";
    case Op::LoadWiden: return "load_widen";
    case Op::Offset: return "offset";
    case Op::Prefetch: return "prefetch";
    case Op::Splat: return "splat";
    case Op::Vector: return "vector";
    case Op::Lane: return "lane";
    case Op::Swap: return "swap";
    case Op::Convert: return "convert";
    case Op::Bitcast: return "bitcast";
    case Op::Select: return "select";
    case Op::Neg: return "neg";
    case Op::Abs: return "abs";
    case Op::Not: return "not";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::Round: return "round";
    case Op::Sqrt: return "sqrt";
    case Op::PopCount: return "pop_count";
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Div: return "/";
    case Op::Rem: return "%";
    case Op::MulAdd: return "mul_add";
    case Op::MulHigh: return "mul_high";
    case Op::WidenBytes: return "widen_bytes";
    case Op::Dot: return "dot";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::ShiftLeft: return "<<";
    case Op::ShiftRight: return ">>";
    case Op::Equal: return "==";
    case Op::NotEqual: return "!=";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    case Op::Call: return "call";
  }
  INGOT_UNREACHABLE("unknown loop op");
}

bool is_infix(const Node& node) { return node.args.size() == 2 && std::isalpha(spelling_of(node.op)[0]) == 0; }

// Keeps any bytes on one line.
std::string escaped(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    result += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return result;
}

// An index is a bare number. Other constants name their type.
std::string print_constant(const Node& node) {
  const Scalar scalar = node.type.scalar;
  if (node.type.is_pointer) return "null";
  if (!node.name.empty()) return node.name;
  const std::string value = scalar == Scalar::F32
                                ? fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(node.bits)))
                            : scalar == Scalar::F64 ? fmt::format("{}", std::bit_cast<double>(node.bits))
                            : is_signed(scalar)     ? std::to_string(static_cast<int64_t>(node.bits))
                                                    : std::to_string(node.bits);
  return node.type == Type{Scalar::I64} ? value : fmt::format("{}({})", to_string(node.type), value);
}

std::string print_operand(const Expr& expr) { return is_infix(*expr) ? "(" + print(expr) + ")" : print(expr); }

std::string print_all(const std::vector<Expr>& exprs) {
  std::vector<std::string> texts;
  for (const Expr& expr : exprs) texts.push_back(print(expr));
  return join(texts);
}

std::string first_line(const Statement& statement) {
  const std::string& name = statement.name;
  const std::string args = print_all(statement.args);
  const auto declaration = [&](const char* keyword) {
    return fmt::format("{} {}: {} = {}", keyword, name, to_string(statement.args.at(0)->type), args);
  };
  switch (statement.kind) {
    case StatementKind::Let: return declaration("let");
    case StatementKind::Declare: return declaration("var");
    case StatementKind::Assign: return name + " = " + args;
    case StatementKind::Local:
      return fmt::format("local {}: {}[{}]", name, to_string({statement.type.scalar}), statement.count);
    case StatementKind::Store: return "store(" + args + ")";
    case StatementKind::Evaluate: return args;
    case StatementKind::For:
      return fmt::format("for {} in [{}){}", name, args,
                         statement.count == 1 ? "" : fmt::format(" step {}", statement.count));
    case StatementKind::Loop: return "loop";
    case StatementKind::Break: return "break";
    case StatementKind::If: return "if " + args;
    case StatementKind::Return: return args.empty() ? "return" : "return " + args;
    case StatementKind::Comment: return "# " + escaped(name);
  }
  INGOT_UNREACHABLE("unknown loop statement");
}

void append(const Block& block, int depth, std::string& text) {
  const std::string indent(2 * static_cast<size_t>(depth), ' ');
  for (const Statement& statement : block) {
    text += indent + first_line(statement);
    const StatementKind kind = statement.kind;
    if (kind == StatementKind::For || kind == StatementKind::Loop || kind == StatementKind::If) {
      text += " {\n";
      append(statement.body, depth + 1, text);
      if (!statement.otherwise.empty()) text += indent + "} else {\n";
      append(statement.otherwise, depth + 1, text);
      text += indent + "}";
    }
    text += statement.remark.empty() ? "\n" : "  # " + escaped(statement.remark) + "\n";
  }
}

}  // namespace

std::string to_string(const Type& type) {
  constexpr const char* kNames[] = {"void", "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"};
  const char* scalar = kNames[static_cast<int>(type.scalar)];
  if (type.is_pointer) return fmt::format("{}{}*", type.is_const ? "const " : "", scalar);
  return type.lanes == 1 ? scalar : fmt::format("{}x{}", scalar, type.lanes);
}

std::string to_string(DotFormat format) {
  constexpr const char* kNames[] = {"dot_halves", "dot_bytes", "dot_unsigned_bytes"};
  return kNames[static_cast<int>(format)];
}

std::string print(const Expr& expr) {
  const Node& node = *expr;
  const std::string_view name = spelling_of(node.op);
  if (is_infix(node)) return fmt::format("{} {} {}", print_operand(node.args[0]), name, print_operand(node.args[1]));
  switch (node.op) {
    case Op::Constant: return print_constant(node);
    case Op::Variable: return node.name;
    case Op::Weights: return node.name.empty() ? fmt::format("{}<{}>", name, node.bits) : node.name;
    case Op::Text: return '"' + escaped(node.name) + '"';
    case Op::Address: return "&" + node.name;
    case Op::Call: return fmt::format("@{}({})", node.name, print_all(node.args));
    case Op::Dot: return fmt::format("{}({})", to_string(static_cast<DotFormat>(node.bits)), print_all(node.args));
    case Op::WidenBytes:
    case Op::Prefetch:
    case Op::Lane:
    case Op::Swap: return fmt::format("{}<{}>({})", name, node.bits, print_all(node.args));
    default: break;
  }
  // The type is shown where the operands do not give it.
  const bool is_implied = !node.args.empty() && (node.type == node.args[0]->type || node.op == Op::Select);
  return fmt::format("{}{}({})", name, is_implied ? "" : "<" + to_string(node.type) + ">", print_all(node.args));
}

std::string print(const Block& block) {
  std::string text;
  append(block, 0, text);
  return text;
}

std::string print(const Function& function) {
  std::string text;
  for (const std::string& comment : function.comment_lines) text += "# " + escaped(comment) + "\n";
  std::vector<std::string> parameters;
  for (const Parameter& parameter : function.parameters) {
    parameters.push_back(
        fmt::format("{}: {}{}", parameter.name, to_string(parameter.type), parameter.is_restrict ? " restrict" : ""));
  }
  text +=
      fmt::format("{}function @{}({}){} {{\n", function.inlining == Inlining::Always ? "inline " : "", function.name,
                  join(parameters), function.result == Type{} ? "" : " -> " + to_string(function.result));
  append(function.body, 1, text);
  return text + "}\n";
}

std::string print(const Module& module) {
  std::string text = fmt::format("target {}\nweights {} bytes\n", module.target.triple, module.weights.bytes);
  for (const auto& [place, symbol] : module.weights.symbols) {
    text += fmt::format("weight {} at {}  # {}\n", symbol.name, place.first, escaped(symbol.description));
  }
  for (const State& state : module.states) {
    text += fmt::format("state \"{}\" {} bytes{}\n", escaped(state.name), state.initial_bytes,
                        state.grows ? ", grows" : "");
  }
  for (const Entry& entry : module.entries) {
    text += fmt::format("entry \"{}\" plan @{} run @{}\n", escaped(entry.name), entry.plan_function,
                        join(entry.run_functions, " @"));
  }
  for (size_t cpu = 0; cpu < module.target.cpus.size(); ++cpu) {
    text += fmt::format("\ncpu {}\n", module.target.cpus[cpu].name);
    for (const Function& function : module.functions) {
      if (function.cpu == cpu) text += "\n" + print(function);
    }
  }
  return text;
}

}  // namespace ingot::loop
