#include "compiler/lowering/cpu_code.h"

#include <fmt/core.h>

#include "compiler/loop_ir/code.h"

namespace ingot::lowering {
namespace {

void serialize(const loop::Type& type, std::string& key) {
  key += static_cast<char>(type.scalar);
  key += static_cast<char>(type.lanes << 2 | type.is_pointer << 1 | type.is_const);
}

void serialize(uint64_t word, const std::string& name, std::string& key) {
  key.append(reinterpret_cast<const char*>(&word), sizeof word);
  key += std::to_string(name.size()) + ":" + name;
}

void serialize(const std::vector<loop::Expr>& exprs, std::string& key) {
  for (const loop::Expr& expr : exprs) {
    key += static_cast<char>(expr->op);
    serialize(expr->type, key);
    serialize(expr->bits, expr->name, key);
    serialize(expr->args, key);
  }
  key += '\xff';
}

void serialize(const loop::Block& block, std::string& key) {
  for (const loop::Statement& statement : block) {
    key += static_cast<char>(statement.kind);
    serialize(statement.type, key);
    serialize(statement.count, statement.name, key);
    serialize(statement.args, key);
    serialize(statement.body, key);
    serialize(statement.otherwise, key);
  }
  key += '\xff';
}

}  // namespace

std::string CpuCode::add(loop::Function function) {
  std::string key;
  serialize(function.result, key);
  for (const loop::Parameter& parameter : function.parameters) {
    serialize(parameter.type, key);
    serialize(parameter.is_restrict, parameter.name, key);
  }
  serialize(function.body, key);
  const auto [entry, is_new] = names_by_code_.emplace(std::move(key), "");
  if (is_new) {
    // The letter keeps it apart from every variable's name.
    function.name = fmt::format("{}_f{}", loop::identifier_from(function.name, 48), module.functions.size());
    function.cpu = cpu_index_;
    entry->second = function.name;
    module.functions.push_back(std::move(function));
  }
  return entry->second;
}

loop::Expr CpuCode::weights_pointer(loop::Scalar element, int64_t offset) {
  auto& symbols = module.weights.symbols;
  const auto [entry, is_new] = symbols.try_emplace({offset, element});
  if (is_new) {
    // The letter keeps it apart from every variable's name.
    entry->second = {fmt::format("{}_w{}", loop::identifier_from(node, 32), symbols.size() - 1),
                     weights.describe(offset)};
  }
  return loop::weights_at(offset, element, entry->second.name);
}

}  // namespace ingot::lowering
