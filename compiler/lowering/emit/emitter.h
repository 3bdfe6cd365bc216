// Writes tensor IR expressions as loop IR.
//
// Loops are built on expressions: a loop variable is a rank-0 value that is put in place of an Index, and the lanes of
// a vector are the one Index that remains. So the simplifier does all address arithmetic, an expression is a vector
// exactly if it has an Index, and equal subexpressions of a tile are emitted once.
// What has no vector form is computed lane by lane, so any expression can be emitted.
#pragma once

#include <functional>

#include "compiler/ir/walk.h"
#include "compiler/loop_ir/code.h"
#include "compiler/lowering/cpu_code.h"
#include "compiler/lowering/schedule/plan.h"
#include "compiler/lowering/schedule/vector_forms.h"

namespace ingot::lowering {

using namespace ir;

// The shape of the vectors being emitted.
struct Lanes {
  int width = 1;
  // How many are in use; null if all.
  Expr count;
  // See Vectors.
  int lane_bytes = 4;

  Expr lane() const { return index(31, width); }
};

class Emitter {
 public:
  // What the code around it provides.
  struct Environment {
    // For a Size, or the Load of a rank-0 value, that has not been bound.
    std::function<loop::Expr(const Expr&)> scalar;
    std::function<loop::Expr(const Value*)> pointer;
    // Whether those pointers are defined outside all blocks, so that offsets from them may be hoisted.
    bool pointers_are_parameters = true;
  };
  using Step = FunctionRef<void(const Expr&)>;

  Emitter(CpuCode& unit, Environment environment) : unit(unit), environment_(std::move(environment)) {}

  CpuCode& unit;
  loop::Code code;
  // See KernelPlan.
  bool fuses_multiply_add = false;

  // A scalar or a vector, as a variable or a constant.
  loop::Expr emit(const Expr& expr);
  // With the current lanes, even if they are all alike.
  loop::Expr emit_wide(const Expr& expr);
  void store(const Value* tensor, const Expr& offset, const loop::Expr& value);
  // Prefetches `count` elements from the one at `read` on, which may be out of range.
  void prefetch(const Expr& read, int64_t count = 1, loop::PrefetchFor use = loop::PrefetchFor::Reading);
  // total = total (reducer) term, in the lanes of `total`.
  void accumulate(Reducer reducer, const loop::Expr& total, const Expr& term);
  // Has the Reduce in `placed` follow `plan`. It is the plan's own, with loop variables for its Indexes.
  void follow(const PlainReduction& plan, const Expr& placed);
  // The scalar that the lanes of `total` come to.
  loop::Expr combine_lanes(Reducer reducer, DType dtype, loop::Expr total);

  // For the rest of the current block.
  void bind(const Expr& expr, const loop::Expr& value) { remember(code.depth(), expr, value); }
  // An expression that stands for the i64 `value`, which is in `range`.
  Expr symbol(const loop::Expr& value, Range range);
  // The same i64, known to be from 0 to less than `end`. That often settles the tests of padding.
  Expr below(const Expr& number, const Expr& end);
  // A flat tensor without memory, whose loads the caller binds.
  Value* stand_in(DType dtype) { return symbols_.new_value({dtype, {kMaxSize}}, nullptr, 0); }
  // Computes here the divisions and the like in the terms' indices that do not depend on the reduction, so that
  // addresses made from them can stay outside its loops. Under a guard, that leaves out what reads a tensor.
  void prepare_indices(const Exprs& terms, bool is_guarded = false);
  // A flat tensor on the stack.
  Value* local_tensor(std::string_view hint, DType dtype, int64_t count);
  // The same memory as elements of another type.
  Value* view_local(const Value* local, DType dtype);

  void for_range(std::string_view hint, const Expr& begin, const Expr& end, Step body);
  // Covers [0, count) in order, with `steps` steps in each iteration.
  void for_unrolled(std::string_view hint, const Expr& count, int steps, Step body);
  // One loop for each extent, the last innermost.
  void for_each(const Exprs& extents, FunctionRef<void(const Exprs&)> body, Exprs outer = {});
  // Loops over the Inner `axes`; `body` gets `exprs` with the loop variables in their place.
  void for_inner(const Exprs& axes, const Exprs& exprs, FunctionRef<void(const Exprs&)> body);
  // `exprs` with `k` for the Inner `axis`.
  static Exprs at_step(const Exprs& exprs, const Expr& axis, const Expr& k);
  void branch(const Expr& condition, loop::Code::Body if_true, loop::Code::Body if_false);
  // `body` gets the lane.
  void with_lanes(Lanes lanes, Step body);
  // Covers [0, extent) with vectors; `body` gets the lanes' positions. With `may_overlap`, some come twice.
  void for_vectors(const Expr& extent, Vectors vectors, bool may_overlap, Step body);

 private:
  struct Known {
    loop::Expr value;
    int depth = 0;
    uint64_t block = 0;
  };
  struct Address {
    loop::Expr pointer;
    loop::Expr index;
  };

  const Known* recall(const Expr& expr) const;
  void remember(int depth, const Expr& expr, const loop::Expr& value);
  // The outermost block in which it can be computed.
  int depth_of(const Expr& expr);
  loop::Expr emit_index_at(int depth, const Expr& expr);
  loop::Expr emit_scalar(const Expr& expr);
  loop::Expr emit_operator(const Expr& expr);
  loop::Expr emit_choice(const Expr& condition, FunctionRef<loop::Expr()> if_true, FunctionRef<loop::Expr()> if_false,
                         loop::Type type);
  // Of a vector that holds `dtype`, in the current lanes.
  loop::Type vector_type(DType dtype, int width) const;
  // A scalar or a vector of `dtype`, as a vector of `width`.
  loop::Expr spread(const loop::Expr& value, DType dtype, int width) const;
  loop::Expr pointer(const Value* tensor);
  Address address(const Value* tensor, const Expr& offset);
  loop::Expr lane_count() { return lanes_.count ? emit(lanes_.count) : nullptr; }

  // emitter_vectors.cpp
  loop::Expr emit_vector(const Expr& expr);
  loop::Expr emit_vector_load(const Expr& read);
  loop::Expr emit_vector_when(const Expr& expr);
  loop::Expr emit_ramp(const Expr& position, loop::Scalar scalar);
  loop::Expr emit_lane_by_lane(const Expr& expr);
  void store_lane_by_lane(const Value* tensor, const Expr& offset, const loop::Expr& vector);
  Expr at_lane(const Expr& expr, const Expr& lane) const { return replace(expr, lanes_.lane(), lane); }

  // emitter_reductions.cpp
  loop::Expr emit_reduction(const Expr& reduction);
  loop::Expr emit_reduction_across_lanes(const Expr& reduction, const Expr& axis, const PlainReduction& plan);
  PlainReduction plan_of(const Expr& reduction) const;

  Environment environment_;
  Lanes lanes_;
  ExprMap<Known> known_;
  ExprMap<PlainReduction> reduction_plans_;
  // Owns the values that stand for loop variables and local arrays.
  Function symbols_;
  std::unordered_map<const Value*, loop::Expr> locals_;
  std::unordered_map<const Value*, int> local_depths_;
};

}  // namespace ingot::lowering
