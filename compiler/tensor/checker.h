// How a formula rejects operands that do not suit it. In compiler/tensor, a function that takes a Checker checks its
// operands, and one that takes only a Builder trusts them.
#pragma once

#include <string>

#include "compiler/ir/builder.h"
#include "compiler/support/error.h"
#include "compiler/support/message_text.h"

namespace ingot::tensor {

// The model's own framework would fail at this node whenever it ran. Inside a branch or a loop that becomes a run-time
// failure; elsewhere the model is refused.
class AlwaysFails : public UserError {
 public:
  using UserError::UserError;
};

// Reports problems in the name of the node that is being imported.
class Checker {
 public:
  virtual ~Checker() = default;

  virtual ir::Builder& builder() = 0;
  // How messages name the node: "node 'dense/MatMul' (MatMul)".
  virtual std::string describe_node() const = 0;

  // A run-time check; see ir::Builder::check for `message`. Throws AlwaysFails if it is known to be false.
  void require(const ir::Expr& condition, std::string message, const ir::Exprs& details = {});
  // The same at every position of `domain`.
  void require_all(const ir::Shape& domain, FunctionRef<ir::Expr(const ir::Exprs&)> condition, std::string message,
                   const ir::Exprs& details = {});
  // Requires two sizes to be equal, and returns the one to go on with. `what` names them: "inner sizes".
  ir::Expr require_equal(const ir::Expr& a, const ir::Expr& b, std::string_view what);
  // Builds `each` for the value that `selector` has in [low, high): directly if it is known, else as a chain of
  // branches, whose results must agree in rank. Fails outside the range. This is how an axis may be an input.
  ir::Values for_each_value(const ir::Expr& selector, int64_t low, int64_t high, std::string_view what,
                            FunctionRef<ir::Values(int64_t)> each);

  // The framework would reject this too: throws AlwaysFails.
  [[noreturn]] void fail(std::string_view message) const;
  // The framework accepts this, but Ingot cannot: throws UserError, naming the node and the way out.
  [[noreturn]] void refuse(std::string_view message, std::string_view help) const;
};

// Returns `size`, checked to be in [0, kMaxSize]. `what` names it: "the depth".
ir::Expr require_size(Checker& checker, const ir::Expr& size, std::string_view what);

}  // namespace ingot::tensor
