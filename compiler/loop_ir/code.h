// Builds the body of one loop IR function, statement by statement.
#pragma once

#include <deque>
#include <string_view>
#include <unordered_map>

#include "compiler/loop_ir/loop_expr.h"
#include "compiler/support/function_ref.h"

namespace ingot::loop {

class Code {
 public:
  using Body = FunctionRef<void()>;

  // A name from `hint`, which may be any text. It ends in a number, so it is no keyword.
  std::string fresh_name(std::string_view hint);

  // Names a pure value. finish() folds it into its only use, or drops it if it has none.
  Expr temporary(const Expr& value, std::string_view hint = "t") { return temporary_at(depth(), value, hint); }
  // The same in an enclosing block, before the statement that is being built.
  Expr temporary_at(int depth, const Expr& value, std::string_view hint);
  // Names a pure value for the reader. finish() drops it if it has no use, but never folds it into one.
  Expr alias(std::string_view hint, const Expr& value, std::string remark);
  // Evaluated here, and once.
  Expr let(std::string_view hint, const Expr& value);
  Expr declare(std::string_view hint, const Expr& initial);
  Expr local(std::string_view hint, Scalar element, int64_t count);
  void assign(const Expr& variable, const Expr& value);
  void store(const Expr& pointer, const Expr& index, const Expr& value, const Expr& count = nullptr);
  void evaluate(const Expr& effect) { add({StatementKind::Evaluate, {}, {effect}}); }
  void return_value(const Expr& value) { add({StatementKind::Return, {}, {value}}); }
  void break_loop() { add({StatementKind::Break}); }
  void comment(std::string text) { add({StatementKind::Comment, std::move(text)}); }

  void for_loop(std::string_view hint, const Expr& begin, const Expr& end, int64_t step,
                FunctionRef<void(const Expr&)> body);
  void loop(Body body);
  // Adds its statements here, but as to a block of their own: what is known in it is forgotten after it.
  void scope(Body body);
  void if_else(const Expr& condition, Body body, Body otherwise);
  void if_then(const Expr& condition, Body body) {
    if_else(condition, body, [] {});
  }

  int depth() const { return static_cast<int>(blocks_.size()) - 1; }
  // Changes whenever the block at that depth is a new one.
  uint64_t block_id(int depth) const { return blocks_[depth].id; }

  Block finish();

 private:
  struct OpenBlock {
    Block statements;
    uint64_t id = 0;
  };

  void add(Statement statement) { blocks_.back().statements.push_back(std::move(statement)); }
  Block nested(Body body);

  std::deque<OpenBlock> blocks_ = std::deque<OpenBlock>(1);
  uint64_t last_block_ = 0;
  std::unordered_map<std::string, int> name_counts_;
};

// An identifier from any text: its last `most` letters and digits, with underscores between words.
std::string identifier_from(std::string_view text, size_t most);

}  // namespace ingot::loop
