#include "compiler/loop_ir/code.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

namespace ingot::loop {
namespace {

// These mark a Let as a temporary or an alias, in Statement::count.
constexpr int64_t kTemporary = 1;
constexpr int64_t kAlias = 2;
// A longer expression is easier to read in pieces.
constexpr int kMaxInlinedNodes = 16;

using UseCounts = std::unordered_map<std::string, int>;

void count_uses(const Expr& expr, UseCounts& uses, int change) {
  if (expr->op == Op::Variable) uses[expr->name] += change;
  for (const Expr& arg : expr->args) count_uses(arg, uses, change);
}

void count_uses(const Block& block, UseCounts& uses) {
  for (const Statement& statement : block) {
    for (const Expr& arg : statement.args) count_uses(arg, uses, 1);
    count_uses(statement.body, uses);
    count_uses(statement.otherwise, uses);
  }
}

bool is_temporary(const Statement& statement) { return statement.kind == StatementKind::Let && statement.count != 0; }

// Backwards, so that dropping one frees those that it used.
void drop_unused(Block& block, UseCounts& uses) {
  Block kept;
  for (auto statement = block.rbegin(); statement != block.rend(); ++statement) {
    drop_unused(statement->otherwise, uses);
    drop_unused(statement->body, uses);
    if (is_temporary(*statement) && uses[statement->name] == 0) {
      count_uses(statement->args[0], uses, -1);
    } else {
      kept.push_back(std::move(*statement));
    }
  }
  block.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

int node_count(const Expr& expr) {
  int count = 1;
  for (const Expr& arg : expr->args) count += node_count(arg);
  return count;
}

// A temporary moves only within a run of temporaries, or into the statement that ends the run: nothing that it
// reads can change on the way.
void inline_single_uses(Block& block, UseCounts& uses) {
  std::map<std::string, size_t> movable;
  const auto absorb = [&](const auto& self, const Expr& expr) -> Expr {
    if (expr->op == Op::Variable) {
      const auto found = movable.find(expr->name);
      return found == movable.end() ? expr : std::exchange(block[found->second].args[0], nullptr);
    }
    if (expr->args.empty()) return expr;
    Node copy = *expr;
    for (Expr& arg : copy.args) arg = self(self, arg);
    return std::make_shared<const Node>(std::move(copy));
  };
  for (size_t i = 0; i < block.size(); ++i) {
    Statement& statement = block[i];
    if (statement.kind != StatementKind::For && !movable.empty()) {
      for (Expr& arg : statement.args) arg = absorb(absorb, arg);
    }
    inline_single_uses(statement.body, uses);
    inline_single_uses(statement.otherwise, uses);
    if (!is_temporary(statement)) {
      movable.clear();
    } else if (statement.count == kTemporary && uses[statement.name] == 1 &&
               node_count(statement.args[0]) <= kMaxInlinedNodes) {
      movable[statement.name] = i;
    }
  }
  std::erase_if(block, [](const Statement& statement) { return is_temporary(statement) && !statement.args[0]; });
}

}  // namespace

std::string identifier_from(std::string_view text, size_t most) {
  std::string name;
  for (const unsigned char c : text) {
    if (c < 128 && std::isalnum(c)) {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.size() > most) name.erase(0, std::min(name.find('_', name.size() - most), name.size() - most / 2));
  while (!name.empty() && name.back() == '_') name.pop_back();
  name.erase(0, name.find_first_not_of("_0123456789"));
  return name.empty() ? "v" : name;
}

std::string Code::fresh_name(std::string_view hint) {
  const std::string stem = identifier_from(hint, 32);
  return stem + "_" + std::to_string(name_counts_[stem]++);
}

Expr Code::temporary_at(int depth, const Expr& value, std::string_view hint) {
  if (value->op == Op::Variable || value->op == Op::Constant) return value;
  const std::string name = fresh_name(hint);
  blocks_[depth].statements.push_back({StatementKind::Let, name, {value}, {}, {}, value->type, kTemporary});
  return variable(name, value->type);
}

Expr Code::alias(std::string_view hint, const Expr& value, std::string remark) {
  const std::string name = fresh_name(hint);
  add({StatementKind::Let, name, {value}, {}, {}, value->type, kAlias, std::move(remark)});
  return variable(name, value->type);
}

Expr Code::let(std::string_view hint, const Expr& value) {
  const std::string name = fresh_name(hint);
  add({StatementKind::Let, name, {value}, {}, {}, value->type});
  return variable(name, value->type);
}

Expr Code::declare(std::string_view hint, const Expr& initial) {
  Expr declared = let(hint, initial);
  blocks_.back().statements.back().kind = StatementKind::Declare;
  return declared;
}

Expr Code::local(std::string_view hint, Scalar element, int64_t count) {
  const std::string name = fresh_name(hint);
  add({StatementKind::Local, name, {}, {}, {}, pointer_to(element), count});
  return variable(name, pointer_to(element));
}

void Code::assign(const Expr& variable, const Expr& value) {
  add({StatementKind::Assign, variable->name, {value}, {}, {}, variable->type});
}

void Code::store(const Expr& pointer, const Expr& index, const Expr& value, const Expr& count) {
  const Scalar element = pointer->type.scalar;
  std::vector<Expr> args = {pointer, index, is_widening_of(value->type, element) ? value : convert(element, value)};
  if (count) args.push_back(count);
  add({StatementKind::Store, {}, std::move(args)});
}

Block Code::nested(Body body) {
  blocks_.push_back({{}, ++last_block_});
  body();
  Block block = std::move(blocks_.back().statements);
  blocks_.pop_back();
  return block;
}

void Code::for_loop(std::string_view hint, const Expr& begin, const Expr& end, int64_t step,
                    FunctionRef<void(const Expr&)> body) {
  const std::string name = fresh_name(hint);
  Block block = nested([&] { body(variable(name, kI64)); });
  add({StatementKind::For, name, {begin, end}, std::move(block), {}, kI64, step});
}

void Code::loop(Body body) { add({StatementKind::Loop, {}, {}, nested(body)}); }

void Code::scope(Body body) {
  for (Statement& statement : nested(body)) add(std::move(statement));
}

void Code::if_else(const Expr& condition, Body body, Body otherwise) {
  Block first = nested(body);
  Block second = nested(otherwise);
  add({StatementKind::If, {}, {condition}, std::move(first), std::move(second)});
}

Block Code::finish() {
  Block block = std::move(blocks_[0].statements);
  UseCounts uses;
  count_uses(block, uses);
  drop_unused(block, uses);
  inline_single_uses(block, uses);
  return block;
}

}  // namespace ingot::loop
