// One loop nest over flat memory: what a compute, an update or a piece of a concat comes to.
#pragma once

#include <unordered_map>

#include "compiler/ir/walk.h"

namespace ingot::lowering {

using namespace ir;

class Kernel {
 public:
  // The memory behind one of the kernel's flat tensors.
  struct Operand {
    // Null for packed weights, which are at `weights_offset`.
    const Value* value = nullptr;
    int64_t weights_offset = 0;
    bool is_written = false;
  };

  static Kernel for_compute(const Op& op);
  static Kernel for_update(const Op& op);
  // Copies the piece that begins at `start` on the concat's axis.
  static Kernel for_concat_piece(const Op& op, Value* piece, const Expr& start);

  // At each position of `domain` in order: if (condition) targets[n][offset(n)] = element(n), for every n.
  Shape domain;
  std::vector<Value*> targets;
  // The condition, then each target's offset and element.
  Exprs exprs;
  // Whether a position may read or overwrite what an earlier one wrote.
  bool is_ordered = false;
  // Where this holds, the kernel may run its tasks backwards.
  Expr is_reversed = boolean(false);
  std::unordered_map<const Value*, Operand> operands;

  const Expr& condition() const { return exprs[0]; }
  const Expr& offset(size_t target) const { return exprs[1 + 2 * target]; }
  const Expr& element(size_t target) const { return exprs[2 + 2 * target]; }

  Value* add_operand(DType dtype, const Operand& operand);
  // Changes the domain; `positions` gives each old axis in terms of indices(new_domain).
  void reindex(const Shape& new_domain, const Exprs& positions);
  // `exprs` with `positions` for the axes.
  Exprs at(const Exprs& positions) const;
  // Arithmetic operations, counting a multiply-add as two.
  Expr work() const;

 private:
  void write(Value* tensor, const Exprs& position, const Expr& element);
  Value* flat(const Value* tensor);
  void normalize();

  Function flat_tensors_;
  std::unordered_map<const Value*, Value*> flats_;
};

}  // namespace ingot::lowering
