#include "compiler/backend/cpp/functions.h"

#include <fmt/core.h>

#include <unordered_set>

#include "compiler/backend/common/names.h"
#include "compiler/backend/common/spelling.h"
#include "compiler/backend/cpp/expressions.h"
#include "compiler/support/join.h"

namespace ingot {
namespace {

using loop::StatementKind;
using Names = std::unordered_set<std::string>;

// The variables that are read, and the functions that are called or pointed to.
void collect_uses(const loop::Expr& expr, Names& names) {
  if (expr->op == loop::Op::Variable || expr->op == loop::Op::Call || expr->op == loop::Op::Address)
    names.insert(expr->name);
  for (const loop::Expr& arg : expr->args) collect_uses(arg, names);
}

void collect_uses(const loop::Block& block, Names& names) {
  for (const loop::Statement& statement : block) {
    for (const loop::Expr& arg : statement.args) collect_uses(arg, names);
    collect_uses(statement.body, names);
    collect_uses(statement.otherwise, names);
  }
}

class FunctionPrinter {
 public:
  FunctionPrinter(const loop::Function& function, const ExpressionPrinter& expressions, int alignment,
                  std::string& text)
      : function_(function), expressions_(expressions), alignment_(alignment), text_(text) {
    collect_uses(function.body, used_);
  }

  void print(bool is_used) {
    text_ += '\n';
    for (const std::string& comment : function_.comment_lines) line("// " + comment_text(comment));
    std::vector<std::string> parameters;
    for (const loop::Parameter& parameter : function_.parameters) {
      parameters.push_back(fmt::format("{}{}{} {}", mark(parameter.name), type_name(parameter.type),
                                       parameter.is_restrict ? " __restrict" : "", name(parameter.name)));
    }
    const bool is_inlined = function_.inlining == loop::Inlining::Always;
    line(fmt::format("{} {} {}({}) {{",
                     is_inlined ? "INGOT_INLINE"
                     : is_used  ? "INGOT_FUNCTION"
                                : "[[maybe_unused]] INGOT_FUNCTION",
                     type_name(function_.result), function_name(function_.name), join(parameters)));
    print_inside(function_.body);
    line("}");
  }

 private:
  void line(std::string_view text) {
    text_.append(2 * depth_, ' ');
    text_ += text;
    text_ += '\n';
  }

  std::string name(const std::string& variable) const { return expressions_.variable_name(variable); }
  const char* mark(const std::string& variable) const { return used_.contains(variable) ? "" : "[[maybe_unused]] "; }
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
        "{}{}{}{} {} = {};", mark(statement.name), is_constant && !type.is_pointer ? "const " : "", type_name(type),
        is_constant && type.is_pointer ? " const" : "", name(statement.name),
        type.is_pointer && statement.args[0]->op == loop::Op::Constant ? "nullptr" : argument(statement, 0)));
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
      case StatementKind::Comment: return line("// " + comment_text(statement.name));
    }
  }

  const loop::Function& function_;
  const ExpressionPrinter& expressions_;
  int alignment_;
  std::string& text_;
  Names used_;
  // Of the variables that can be assigned.
  std::unordered_map<std::string, loop::Type> types_;
  int depth_ = 0;
};

}  // namespace

std::string print_functions(const loop::Module& module, int cpu) {
  ExpressionPrinter::Functions functions;
  Names used;
  for (const loop::Function& function : module.functions) {
    if (function.cpu != cpu) continue;
    functions[function.name] = &function;
    collect_uses(function.body, used);
  }
  for (const loop::Entry& entry : module.entries) used.insert({entry.plan_function, entry.run_functions[cpu]});

  const ExpressionPrinter expressions(module.target, cpu, functions);
  std::string text;
  for (const loop::Function& function : module.functions) {
    if (function.cpu != cpu) continue;
    FunctionPrinter(function, expressions, local_alignment(module.target.cpus[cpu]), text)
        .print(used.contains(function.name));
  }
  return text;
}

}  // namespace ingot
