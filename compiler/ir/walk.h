// Visiting and rewriting expressions and ops. A shared subexpression is handled once.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/program.h"
#include "compiler/support/function_ref.h"

namespace ingot::ir {

using ExprSet = std::unordered_set<Expr, ExprHash>;
template <typename T>
using ExprMap = std::unordered_map<Expr, T, ExprHash>;

// Parents first. `enter` says whether to go on into the args. Null expressions are skipped.
void visit(const Exprs& roots, FunctionRef<bool(const Expr&)> enter);
// The outermost subexpressions for which `wanted` holds.
Exprs collect(const Exprs& roots, FunctionRef<bool(const Expr&)> wanted);
// All nodes of one kind, nested ones too.
Exprs collect(const Exprs& roots, ExprKind kind);
bool contains(const Expr& root, const Expr& part);
// `axis` is an Index or an Inner.
bool uses_axis(const Expr& root, const Expr& axis);
// Whether a Load or a Size names a value for which `wanted` holds.
bool mentions(const Exprs& roots, FunctionRef<bool(const Value*)> wanted);

// The same operator on other args, simplified.
Expr rebuild(const Expr& expr, Exprs args);

// Gets a node, and a function that transforms any other. Returns the replacement, or null to transform the args.
using Replace = FunctionRef<Expr(const Expr& expr, FunctionRef<Expr(const Expr&)> recurse)>;
Exprs transform(const Exprs& roots, Replace replace);
Expr transform(const Expr& root, Replace replace);
Expr replace(const Expr& root, const Expr& from, const Expr& to);
Exprs replace_all(const Exprs& roots, const Expr& from, const Expr& to);
// Puts `positions[n]` for Index n.
Expr substitute(const Expr& root, const Exprs& positions);

// The operands of a tree of one operator: the conjuncts of an And, say.
Exprs flatten(const Expr& root, ExprKind kind);
// All that holds if `condition` does: the operands of And, and the negated ones of a negated Or.
Exprs implied_by(const Expr& condition);

// All that an op evaluates, the sizes of its results included, but not what its regions do.
Exprs expressions_of(const Op& op);
// The values that an op uses directly, and its regions' yields. `reads_data` is false for a use of its size alone.
void for_each_use(const Op& op, FunctionRef<void(Value*, bool reads_data)> use);
// In program order, nested ops after their parent.
void for_each_op(const Region& region, FunctionRef<void(const Op&)> action);
bool any_op(const Region& region, FunctionRef<bool(const Op&)> wanted);

// The formula of one result of a Compute.
const Expr& formula_of(const Value* result);
inline bool is_made_by(const Value* value, OpKind kind) { return value->op && value->op->kind == kind; }
// How messages name an op: "node 'dense/MatMul' (MatMul)".
std::string describe_origin(const Op& op);
// Whether it must run even if its results are unused.
bool has_effect(const Op& op);
bool writes_state(const Op& op);

}  // namespace ingot::ir
