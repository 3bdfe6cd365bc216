#include "compiler/backend/cpp/functions.h"

#include <fmt/core.h>

#include <map>
#include <unordered_set>

#include "compiler/backend/common/names.h"
#include "compiler/backend/common/spelling.h"
#include "compiler/backend/cpp/expressions.h"
#include "compiler/backend/cpp/wrap.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

using loop::StatementKind;

struct Uses {
  // The variables and weights that are read, and the functions that are called or pointed to.
  std::unordered_set<std::string> names;
  // The named constants that ingot.h does not have.
  std::map<std::string, int64_t> constants;

  void add(const loop::Expr& expr) {
    if (expr->op == loop::Op::Constant) {
      if (!expr->name.empty() && !expr->name.starts_with("INGOT_"))
        constants[expr->name] = static_cast<int64_t>(expr->bits);
    } else if (expr->op != loop::Op::Text && !expr->name.empty()) {
      names.insert(expr->name);
    }
    for (const loop::Expr& arg : expr->args) add(arg);
  }

  void add(const loop::Block& block) {
    for (const loop::Statement& statement : block) {
      for (const loop::Expr& arg : statement.args) add(arg);
      add(statement.body);
      add(statement.otherwise);
    }
  }
};

std::string print_constants(const loop::Weights& weights, const Uses& uses) {
  std::string text;
  for (const auto& [place, symbol] : weights.symbols) {
    if (!uses.names.contains(symbol.name)) continue;
    append_wrapped(fmt::format("INGOT_WEIGHTS({}, {}, {})", type_name({place.second}), symbol.name, place.first),
                   comment_text(symbol.description), 0, text);
  }
  if (!text.empty()) text = "\n// The weights: the type, name and byte offset of each array.\n" + text;
  if (!uses.constants.empty()) text += '\n';
  for (const auto& [name, value] : uses.constants) text += fmt::format("constexpr i64 {} = {};\n", name, value);
  return text;
}

class FunctionPrinter {
 public:
  FunctionPrinter(const loop::Function& function, const ExpressionPrinter& expressions, int alignment,
                  std::string& text)
      : function_(function), expressions_(expressions), alignment_(alignment), text_(text) {
    used_.add(function.body);
  }

  void print(bool is_used) {
    text_ += '\n';
    for (const std::string& comment : function_.comment_lines) line("", comment);
    std::vector<std::string> parameters;
    for (const loop::Parameter& parameter : function_.parameters) {
      parameters.push_back(fmt::format("{}{}{} {}", mark(parameter.name), type_name(parameter.type),
                                       parameter.is_restrict ? " __restrict" : "", name(parameter.name)));
    }
    const bool is_inlined = function_.inlining == loop::Inlining::Always;
    line(fmt::format("{}{} {} {}({}) {{",
                     is_inlined ? "INGOT_INLINE"
                     : is_used  ? "INGOT_FUNCTION"
                                : "[[maybe_unused]] INGOT_FUNCTION",
                     function_.keeps_loops ? " INGOT_IN_ORDER" : "", type_name(function_.result),
                     function_name(function_.name), join(parameters)));
    print_inside(function_.body);
    line("}");
  }

 private:
  void line(std::string_view code, const std::string& comment = "") {
    append_wrapped(code, comment_text(comment), 2 * depth_, text_);
  }

  std::string name(const std::string& variable) const { return expressions_.variable_name(variable); }
  const char* mark(const std::string& variable) const {
    return used_.names.contains(variable) ? "" : "[[maybe_unused]] ";
  }
  std::string argument(const loop::Statement& statement, int index) const {
    return expressions_.print(statement.args[index]);
  }

  void print_inside(const loop::Block& block) {
    ++depth_;
    for (const loop::Statement& statement : block) print(statement);
    --depth_;
  }

  void print_braced(const std::string& head, const loop::Statement& statement) {
    line(head + " {");
    print_inside(statement.body);
    if (!statement.otherwise.empty()) {
      line("} else {");
      print_inside(statement.otherwise);
    }
    line("}");
  }

  void print_declaration(const loop::Statement& statement) {
    const loop::Type& type = statement.args[0]->type;
    const bool is_constant = statement.kind == StatementKind::Let;
    if (!is_constant) types_[statement.name] = type;
    line(fmt::format(
             "{}{}{}{} {} = {};", mark(statement.name), is_constant && !type.is_pointer ? "const " : "",
             type_name(type), is_constant && type.is_pointer ? " const" : "", name(statement.name),
             type.is_pointer && statement.args[0]->op == loop::Op::Constant ? "nullptr" : argument(statement, 0)),
         statement.remark);
  }

  void print_for(const loop::Statement& statement) {
    const std::string counter = name(statement.name);
    const std::string step = statement.count == 1 ? "++" + counter : fmt::format("{} += {}", counter, statement.count);
    print_braced(fmt::format("for ({4} {0} = {1}; {0} < {2}; {3})", counter, argument(statement, 0),
                             expressions_.print_limit(statement.args[1]), step, type_name(statement.args[0]->type)),
                 statement);
  }

  void print(const loop::Statement& statement) {
    switch (statement.kind) {
      case StatementKind::Let:
      case StatementKind::Declare: return print_declaration(statement);
      case StatementKind::Assign: {
        const auto declared = types_.find(statement.name);
        const loop::Type& type = declared != types_.end() ? declared->second : statement.args[0]->type;
        return line(fmt::format("{} = {};", name(statement.name), expressions_.print_as(type, statement.args[0])));
      }
      case StatementKind::Local:
        return line(fmt::format("{}alignas({}) {} {}[{}];", mark(statement.name), alignment_,
                                type_name({statement.type.scalar}), name(statement.name),
                                statement.count > 0 ? statement.count : 1));
      case StatementKind::Store: return line(expressions_.print_store(statement.args) + ";");
      case StatementKind::Evaluate: {
        const loop::Op op = statement.args[0]->op;
        const bool is_plain = (op == loop::Op::Call && !statement.args[0]->type.is_pointer) || op == loop::Op::Prefetch;
        return line(is_plain ? argument(statement, 0) + ";" : "(void)(" + argument(statement, 0) + ");");
      }
      case StatementKind::For: return print_for(statement);
      case StatementKind::Loop: return print_braced("for (;;)", statement);
      case StatementKind::Break: return line("break;");
      case StatementKind::If: return print_braced("if (" + argument(statement, 0) + ")", statement);
      case StatementKind::Return:
        return line(statement.args.empty()
                        ? "return;"
                        : "return " + expressions_.print_as(function_.result, statement.args[0]) + ";");
      case StatementKind::Comment: return line("", statement.name);
    }
  }

  const loop::Function& function_;
  const ExpressionPrinter& expressions_;
  int alignment_;
  std::string& text_;
  Uses used_;
  // Of the variables that can be assigned.
  std::unordered_map<std::string, loop::Type> types_;
  int depth_ = 0;
};

}  // namespace

std::string print_functions(const loop::Module& module, int cpu) {
  ExpressionPrinter::Functions functions;
  Uses used;
  for (const loop::Function& function : module.functions) {
    if (function.cpu != cpu) continue;
    functions[function.name] = &function;
    used.add(function.body);
  }
  for (const loop::Entry& entry : module.entries) used.names.insert({entry.plan_function, entry.run_functions[cpu]});

  const ExpressionPrinter expressions(module.target, cpu, functions);
  std::string text = print_constants(module.weights, used);
  for (const loop::Function& function : module.functions) {
    if (function.cpu != cpu) continue;
    FunctionPrinter(function, expressions, local_alignment(module.target.cpus[cpu]), text)
        .print(used.names.contains(function.name));
  }
  return text;
}

}  // namespace ingot
