// The frame of every pass: it builds each function anew, op by op, so that the builder folds constants, simplifies
// and merges common subexpressions again. A pass overrides the ops or expressions that it changes.
#pragma once

#include <optional>
#include <unordered_map>

#include "compiler/ir/builder.h"
#include "compiler/ir/walk.h"

namespace ingot::passes {

using namespace ir;

class Rewriter {
 public:
  explicit Rewriter(Program& program) : program_(program) {}
  virtual ~Rewriter() = default;

  void run();
  // Adds the rewritten functions of another program, which stays as it is and has the same states.
  void run_on(const Program& source);

 protected:
  using Recurse = FunctionRef<Expr(const Expr&)>;

  // Looks at a function before it is rewritten. False leaves it as it is.
  virtual bool prepare(const Function&) { return true; }
  // Binds the old function's inputs, before its ops are rewritten.
  virtual void declare_inputs(const Function& function);
  // Comes after the function's own outputs.
  virtual void add_outputs() {}
  virtual void rewrite(const Op& op) { copy(op); }
  virtual void rewrite_region(const Region& region);
  // The new form of an old expression, or null for the same on new values.
  virtual Expr rewrite_expr(const Expr&, Recurse) { return {}; }

  // Result `index` of an If or a While may become any number of new values, its parts.
  virtual std::vector<Type> part_types(const Op& op, size_t index);
  // The parts of `source`, which flows into that result.
  virtual Values parts_of(const Op& op, size_t index, const Value* source);
  // Binds `target`, which is that result or its loop argument.
  virtual void bind_parts(const Op& op, size_t index, const Value* target, const Values& parts);
  virtual Range argument_range(const Op& op, size_t index) { return op.arguments[index]->range; }

  void copy(const Op& op);
  void bind(const Value* old_value, Value* new_value) { values_[old_value] = new_value; }
  void bind(const Values& old_values, const Values& new_values);
  Value* map(const Value* value);
  Values map(const Values& values);
  Expr map(const Expr& expr);
  Exprs map(const Exprs& exprs);
  // With null for the sizes that the value owns.
  Type map_type(const Value* value);

  Builder& builder() { return *builder_; }

 private:
  Function rewritten(const Function& function);
  Values copy_simple(const Op& op);
  void copy_if(const Op& op);
  void copy_while(const Op& op);
  std::vector<Type> all_part_types(const Op& op, std::vector<size_t>& counts);
  Values all_parts(const Op& op, const Values& sources, const std::vector<size_t>& counts);
  void bind_all_parts(const Op& op, const Values& targets, const Values& parts, const std::vector<size_t>& counts);

  Program& program_;
  std::optional<Builder> builder_;
  std::unordered_map<const Value*, Value*> values_;
};

}  // namespace ingot::passes
