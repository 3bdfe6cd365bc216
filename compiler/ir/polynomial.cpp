#include "compiler/ir/polynomial.h"

#include <algorithm>

namespace ingot::ir {
namespace {

using Term = Polynomial::Term;

bool by_id(const Expr& a, const Expr& b) { return a.id() < b.id(); }

// Higher degrees first, so the constant is last.
bool comes_before(const Term& a, const Term& b) {
  if (a.atoms.size() != b.atoms.size()) return a.atoms.size() > b.atoms.size();
  return std::lexicographical_compare(a.atoms.begin(), a.atoms.end(), b.atoms.begin(), b.atoms.end(), by_id);
}

Term to_term(const Expr& expr) {
  if (expr.is_constant()) return {{}, *expr.as_int()};
  if (!expr.is(ExprKind::Mul)) return {{expr}, 1};
  Term term{expr.args(), 1};
  if (term.atoms.back().is_constant()) {
    term.coefficient = *term.atoms.back().as_int();
    term.atoms.pop_back();
  }
  return term;
}

Expr from_term(const Term& term) {
  Exprs factors = term.atoms;
  if (term.coefficient != 1 || factors.empty()) factors.emplace_back(term.coefficient);
  return factors.size() == 1 ? factors[0] : Expr::make(ExprKind::Mul, DType::I64, factors);
}

}  // namespace

Polynomial::Polynomial(const Expr& expr) {
  if (expr.is(ExprKind::Add)) {
    for (const Expr& term : expr.args()) terms_.push_back(to_term(term));
  } else if (!expr.is_zero()) {
    terms_.push_back(to_term(expr));
  }
}

Polynomial::Polynomial(std::vector<Term> terms) {
  std::sort(terms.begin(), terms.end(), comes_before);
  for (Term& term : terms) {
    if (!terms_.empty() && terms_.back().atoms == term.atoms) {
      __builtin_add_overflow(terms_.back().coefficient, term.coefficient, &terms_.back().coefficient);
    } else {
      terms_.push_back(std::move(term));
    }
    if (terms_.back().coefficient == 0) terms_.pop_back();
  }
}

Expr Polynomial::to_expr() const {
  if (terms_.empty()) return 0;
  Exprs sum;
  for (const Term& term : terms_) sum.push_back(from_term(term));
  return sum.size() == 1 ? sum[0] : Expr::make(ExprKind::Add, DType::I64, sum);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  std::vector<Term> terms = terms_;
  terms.insert(terms.end(), other.terms_.begin(), other.terms_.end());
  return Polynomial(std::move(terms));
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  std::vector<Term> terms;
  for (const Term& a : terms_) {
    for (const Term& b : other.terms_) {
      Term& term = terms.emplace_back();
      std::merge(a.atoms.begin(), a.atoms.end(), b.atoms.begin(), b.atoms.end(), std::back_inserter(term.atoms), by_id);
      __builtin_mul_overflow(a.coefficient, b.coefficient, &term.coefficient);
    }
  }
  return Polynomial(std::move(terms));
}

Polynomial Polynomial::divisible_part(const Term& divisor) const {
  std::vector<Term> terms;
  for (const Term& term : terms_) {
    const Exprs& atoms = term.atoms;
    if (term.coefficient == INT64_MIN && divisor.coefficient == -1) continue;
    if (term.coefficient % divisor.coefficient != 0 ||
        !std::includes(atoms.begin(), atoms.end(), divisor.atoms.begin(), divisor.atoms.end(), by_id)) {
      continue;
    }
    terms.push_back({{}, term.coefficient / divisor.coefficient});
    std::set_difference(atoms.begin(), atoms.end(), divisor.atoms.begin(), divisor.atoms.end(),
                        std::back_inserter(terms.back().atoms), by_id);
  }
  return Polynomial(std::move(terms));
}

std::optional<Linear> split_linear(const Expr& expr, const Expr& atom) {
  std::vector<Term> slope;
  std::vector<Term> rest;
  const Polynomial polynomial(expr);
  for (Term term : polynomial.terms()) {
    const auto power = std::erase(term.atoms, atom);
    if (power > 1) return std::nullopt;
    (power == 1 ? slope : rest).push_back(std::move(term));
  }
  return Linear{Polynomial(std::move(slope)).to_expr(), Polynomial(std::move(rest)).to_expr()};
}

}  // namespace ingot::ir
