// The canonical form of i64 arithmetic: a sum of products of atoms, which are all other expressions.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/expr.h"

namespace ingot::ir {

class Polynomial {
 public:
  struct Term {
    // Ordered by id. None for the constant term.
    Exprs atoms;
    int64_t coefficient = 1;
  };

  Polynomial() = default;
  explicit Polynomial(const Expr& expr);
  explicit Polynomial(std::vector<Term> terms);

  const std::vector<Term>& terms() const { return terms_; }
  Expr to_expr() const;

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  // The sum of those terms that `divisor` divides, divided by it.
  Polynomial divisible_part(const Term& divisor) const;

 private:
  std::vector<Term> terms_;
};

// The term of an i64 sum that is a plain number, or 0.
inline int64_t constant_term(const Expr& x) { return (x.is(ExprKind::Add) ? x.args().back() : x).as_int().value_or(0); }

// expr == slope * atom + rest
struct Linear {
  Expr slope;
  Expr rest;
};

// Empty if `atom` is raised to a power. The parts may still hold it inside other atoms.
std::optional<Linear> split_linear(const Expr& expr, const Expr& atom);

}  // namespace ingot::ir
