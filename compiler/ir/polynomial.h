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

// expr == slope * atom + rest
struct Linear {
  Expr slope;
  Expr rest;
};

// Empty if `atom` is raised to a power. The parts may still hold it inside other atoms.
std::optional<Linear> split_linear(const Expr& expr, const Expr& atom);

}  // namespace ingot::ir
