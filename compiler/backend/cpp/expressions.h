// The loop IR's types and expressions as C++.
#pragma once

#include <string>
#include <unordered_map>

#include "compiler/loop_ir/module.h"

namespace ingot {

std::string type_name(const loop::Type& type);
// What a function of the module is called in the source.
std::string function_name(const std::string& name);

class ExpressionPrinter {
 public:
  using Functions = std::unordered_map<std::string, const loop::Function*>;

  ExpressionPrinter(const Target& target, int cpu, const Functions& functions)
      : target_(target), cpu_(target.cpus[cpu]), functions_(functions) {}

  std::string print(const loop::Expr& expr) const { return spell(expr).text; }
  // As a value of `type`, which for a pointer may be another than its own.
  std::string print_as(const loop::Type& type, const loop::Expr& expr) const;
  // As the right side of `<`.
  std::string print_limit(const loop::Expr& expr) const { return operand(expr, Precedence::Sum); }
  std::string print_store(const std::vector<loop::Expr>& args) const;
  std::string variable_name(const std::string& name) const;

 private:
  // Operators that compilers want brackets around are all Other.
  enum class Precedence : uint8_t { Other, Comparison, Sum, Product, Unary, Primary };
  struct Spelling {
    std::string text;
    Precedence precedence = Precedence::Primary;
  };

  Spelling spell(const loop::Expr& expr) const;
  // In brackets if it binds less tightly than `least`.
  std::string operand(const loop::Expr& expr, Precedence least) const;
  // With its own type, even if it is a small constant.
  std::string typed(const loop::Expr& expr) const;
  std::string address(const loop::Expr& pointer, const loop::Expr& index) const;
  Spelling helper(const std::string& name, const std::vector<loop::Expr>& args) const;
  Spelling constant(const loop::Node& node) const;
  Spelling conversion(const loop::Node& node) const;
  Spelling bitcast(const loop::Node& node) const;
  Spelling choice(const loop::Node& node) const;
  Spelling comparison(const loop::Node& node, const char* symbol) const;
  Spelling infix(const loop::Node& node, const char* symbol, Precedence precedence) const;
  Spelling logical(const loop::Node& node, const char* bitwise, const char* boolean) const;
  Spelling multiply_add(const loop::Node& node) const;
  Spelling call(const loop::Node& node) const;

  const Target& target_;
  const Cpu& cpu_;
  const Functions& functions_;
};

}  // namespace ingot
