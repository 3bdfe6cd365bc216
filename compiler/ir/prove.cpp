// Eliminates one atom at a time by the bound that makes the polynomial least. It is incomplete, and has a budget
// because min and max split the search. Most claims are false, and a few samples show that far sooner.
#include "compiler/ir/prove.h"

#include <algorithm>

#include "compiler/ir/polynomial.h"
#include "compiler/ir/range.h"

namespace ingot::ir {
namespace {

// Gives each unknown a value in its range. It knows no more of an atom than the prover does.
class Sample {
 public:
  explicit Sample(int number) : number_(number) {}

  bool is_negative(const Expr& expr) { return value_of(expr) < 0 && is_valid_; }

 private:
  uint64_t random_for(const Expr& atom) const { return (atom.id() * 8 + number_) * 0x9e3779b97f4a7c15 >> 40; }

  int64_t value_of(const Expr& expr) {
    const Exprs& args = expr.args();
    switch (expr.kind()) {
      case ExprKind::Constant: return *expr.as_int();
      case ExprKind::Add:
      case ExprKind::Mul: {
        int64_t total = value_of(args[0]);
        for (size_t n = 1; n < args.size(); ++n) {
          const int64_t next = value_of(args[n]);
          is_valid_ &= !(expr.is(ExprKind::Add) ? __builtin_add_overflow(total, next, &total)
                                                : __builtin_mul_overflow(total, next, &total));
        }
        return total;
      }
      case ExprKind::Min: return std::min(value_of(args[0]), value_of(args[1]));
      case ExprKind::Max: return std::max(value_of(args[0]), value_of(args[1]));
      case ExprKind::Select: return value_of(args[1 + random_for(expr) % 2]);
      case ExprKind::FloorDiv:
      case ExprKind::FloorMod: {
        const int64_t x = value_of(args[0]), divisor = value_of(args[1]);
        is_valid_ &= divisor > 0;
        if (!is_valid_) return 0;
        const int64_t rest = x % divisor;
        return expr.is(ExprKind::FloorDiv) ? x / divisor - (rest < 0) : rest < 0 ? rest + divisor : rest;
      }
      case ExprKind::Index:
      case ExprKind::Inner: {
        const int64_t extent = value_of(args[0]);
        is_valid_ &= extent > 0;
        return is_valid_ && random_for(expr) % 2 == 0 ? extent - 1 : 0;
      }
      default: {
        const uint64_t limit = number_ % 2 == 0 ? 1 << 12 : random_for(expr) % 3 == 0 ? 1 << 16 : 4;
        return std::clamp(static_cast<int64_t>(random_for(expr) / 4 % limit), expr.range().low, expr.range().high);
      }
    }
  }

  int number_;
  bool is_valid_ = true;
};

bool has_counterexample(const Expr& expr) {
  // A sample visits a shared part as often as it occurs.
  constexpr int kSamples = 8, kMostWeight = 2000;
  for (int number = 0; number < kSamples && expr.weight() <= kMostWeight; ++number) {
    if (Sample(number).is_negative(expr)) return true;
  }
  return false;
}

class Prover {
 public:
  bool not_negative(const Expr& expr) {
    if (expr.range().low >= 0) return true;
    if (expr.range().high < 0 || !is_bounded(expr.range()) || --budget_ < 0) return false;
    // Compound atoms first, since opening them lets positions cancel.
    const Polynomial polynomial(expr);
    for (const bool positions : {false, true}) {
      for (const Polynomial::Term& term : polynomial.terms()) {
        for (const Expr& atom : term.atoms) {
          if (!(positions ? is_position(atom) : is_compound(atom))) continue;
          if (eliminate(expr, atom)) return true;
          if (positions) return false;
        }
      }
    }
    return false;
  }

 private:
  static bool is_position(const Expr& atom) { return atom.is(ExprKind::Index) || atom.is(ExprKind::Inner); }

  static bool is_compound(const Expr& atom) {
    return atom.is(ExprKind::Min) || atom.is(ExprKind::Max) || atom.is(ExprKind::FloorDiv) ||
           atom.is(ExprKind::FloorMod) || atom.is(ExprKind::Select);
  }

  bool eliminate(const Expr& expr, const Expr& atom) {
    const std::optional<Linear> linear = split_linear(expr, atom);
    if (!linear || budget_ < 0) return false;
    const Expr& slope = linear->slope;
    const auto holds_at = [&](const Expr& point) { return not_negative(slope * point + linear->rest); };
    if (atom.is(ExprKind::Select)) return holds_at(atom.arg(1)) && holds_at(atom.arg(2));
    const bool rises = slope.range().low >= 0;
    const bool falls = slope.range().high <= 0;
    switch (atom.kind()) {
      case ExprKind::Index:
      case ExprKind::Inner: return (falls || holds_at(0)) && (rises || holds_at(atom.arg(0) - 1));
      case ExprKind::FloorMod:
        return atom.arg(1).range().low > 0 && (falls || holds_at(0)) && (rises || holds_at(atom.arg(1) - 1));
      case ExprKind::FloorDiv: return eliminate_quotient(*linear, atom.arg(0), atom.arg(1));
      default:
        if (atom.is(ExprKind::Min) ? falls : rises) return holds_at(atom.arg(0)) || holds_at(atom.arg(1));
        return holds_at(atom.arg(0)) && holds_at(atom.arg(1));
    }
  }

  // Multiplies through by the divisor: divisor * (x / divisor) lies in [x - divisor + 1, x].
  bool eliminate_quotient(const Linear& linear, const Expr& x, const Expr& divisor) {
    const std::optional<int64_t> slope = linear.slope.as_int();
    if (!slope || divisor.range().low <= 0) return false;
    const Expr multiple = *slope > 0 ? x - divisor + 1 : x;
    return not_negative(linear.slope * multiple + divisor * linear.rest + divisor - 1);
  }

  int budget_ = 48;
};

}  // namespace

bool prove_not_negative(const Expr& expr) {
  return expr.range().low >= 0 || (!has_counterexample(expr) && Prover().not_negative(expr));
}

bool prove_less(const Expr& a, const Expr& b) {
  if (a.range().high < b.range().low) return true;
  return is_bounded(a.range()) && is_bounded(b.range()) && a.range().low < b.range().high &&
         fits({a.range().low >> 31, b.range().high >> 31}, DType::I32) && prove_not_negative(b - a - 1);
}

bool prove_less_equal(const Expr& a, const Expr& b) {
  if (a == b || a.range().high <= b.range().low) return true;
  return is_bounded(b.range()) && prove_less(a, b + 1);
}

}  // namespace ingot::ir
