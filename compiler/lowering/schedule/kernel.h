// A kernel is one loop nest over flat memory: what a compute, an update or a piece of a concat becomes.
#pragma once

#include <unordered_map>

#include "compiler/ir/walk.h"

namespace ingot::lowering {

using namespace ir;

// target[offset] = element
struct Store {
  Value* target = nullptr;
  Expr offset;
  Expr element;
};

// What a kernel does at one position: if `condition` holds, it computes all the elements and then stores them.
struct KernelBody {
  Expr condition = boolean(true);
  std::vector<Store> stores;

  // The condition, the offsets and the elements.
  Exprs exprs() const;
  Exprs elements() const;
  // See ir::transform.
  KernelBody transformed(Replace replace) const;
  KernelBody replaced(const Expr& from, const Expr& to) const;
  // With `position[n]` for Index n.
  KernelBody at(const Exprs& position) const;
};

class Kernel {
 public:
  // The memory behind one of the kernel's flat tensors.
  struct Operand {
    // Null for what planning has made: packed weights, a table or a view.
    const Value* value = nullptr;
    // Of packed weights.
    int64_t weights_offset = 0;
    bool is_written = false;
    // It goes into the weights if the code reads it.
    std::optional<Array> table;
    // Another flat tensor, which has the same memory.
    const Value* viewed = nullptr;
  };

  // `overwritten` has, for each result or for none, the tensor whose memory it takes, or null.
  static Kernel for_compute(const Op& op, const std::vector<const Value*>& overwritten = {});
  static Kernel for_update(const Op& op);
  // Copies the piece that begins at `start` on the concat's axis.
  static Kernel for_concat_piece(const Op& op, Value* piece, const Expr& start);

  // The body runs at each position of the domain, in row-major order.
  Shape domain;
  KernelBody body;
  // Whether a position may read or overwrite what an earlier one wrote.
  bool is_ordered = false;
  // Whether a position reads what it then overwrites, and so must run only once.
  bool is_in_place = false;
  // Where this holds, the kernel may run its tasks backwards.
  Expr is_reversed = boolean(false);
  std::unordered_map<const Value*, Operand> operands;

  // The Index of the last axis, and of the one before it.
  Expr column() const { return indices(domain).back(); }
  Expr row() const { return indices(domain)[domain.size() - 2]; }
  const Expr& row_count() const { return domain[domain.size() - 2]; }
  Exprs reductions() const { return collect(body.exprs(), ExprKind::Reduce); }
  // The constant or table that `read` loads from. Null for any other expression, and once the constant is packed.
  const Array* constant_behind(const Expr& read) const;
  // Arithmetic operations, counting a multiply-add as two.
  Expr work() const;

  Value* add_operand(DType dtype, const Operand& operand);
  Value* add_table(const Array& table);
  // For reading those elements of a flat tensor that are known to be in `range`.
  Value* add_view(const Value* tensor, Range range);
  // Changes the domain; `positions` gives each old axis in terms of indices(new_domain).
  void reindex(const Shape& new_domain, const Exprs& positions);

 private:
  void write(Value* tensor, const Exprs& position, const Expr& element);
  Value* flat(const Value* tensor);
  // Turns each access into one offset, and joins the axes that are contiguous in all of them.
  void normalize();

  Function flat_tensors_;
  std::unordered_map<const Value*, Value*> flats_;
};

// The same reduction, with axes joined where its term is contiguous across them.
Expr join_reduced_axes(const Expr& reduction);

}  // namespace ingot::lowering
