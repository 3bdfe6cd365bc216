// Appends ops to a function. It simplifies as it goes: repeated ops are made once, ops on constants are folded, and
// a check that is known to hold is dropped. So a result may be an existing value or a constant.
//
// Ops trust their operands: an index out of range or a wrong element count must be ruled out by an earlier check().
#pragma once

#include <memory>

#include "compiler/ir/program.h"
#include "compiler/support/function_ref.h"

namespace ingot::ir {

// Evaluates an op whose inputs are all constants, or declines. See interpreter/fold.h.
using Folder = std::optional<std::vector<Array>> (*)(const Op& op);

// One step of Builder::update.
struct Write {
  Exprs position;
  Expr element;
  // Null is "always". Where it is false, position and element are not evaluated.
  Expr condition = {};
};

class Builder {
 public:
  Builder(Program& program, Function& function, Folder folder = nullptr);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Program& program() const;
  Function& function() const;
  // Later ops are attributed to these nodes.
  void set_origins(std::vector<Origin> origins);
  const std::vector<Origin>& origins() const;

  // Tensors.
  Value* input(std::string name, DType dtype, std::vector<InputSize> sizes);
  void output(std::string name, Value* value);
  Value* constant(Array array);
  // `element` is called once, with the symbolic position. Use reduce() in it for sums and products.
  Value* compute(const Shape& shape, FunctionRef<Expr(const Exprs& position)> element);
  Value* scalar(const Expr& element);
  Value* fill(const Shape& shape, const Expr& element);
  // A vector of a few scalars, which load() sees through.
  Value* pack(DType dtype, const Exprs& elements);
  // Scatters and scans: `step` gets the symbolic position, and the tensor so far to load from.
  Value* update(Value* base, const Shape& domain, FunctionRef<Write(const Exprs& position, Value* so_far)> step);
  Value* reshape(Value* tensor, const Shape& shape);
  // The other sizes are those of the first piece.
  Value* concat(const Values& pieces, int axis);
  // In place, in amortised constant time per row, if this is the tensor's last use.
  Value* resize(Value* tensor, const Expr& rows);
  // Each element must be written by update() before it is read.
  Value* allocate(DType dtype, const Shape& shape);
  // Null sizes in `results` are set by the kernel.
  Values call(std::string kernel, const Values& operands, const std::vector<Type>& results,
              Effect effect = Effect::MayFail, int state = -1);
  Value* read_state(int state);
  void write_state(int state, Value* tensor);

  // Lists are values. Indices must be in range, and lengths not negative.
  // `element_shape` may hold nulls; without it the list is blank.
  Value* list_new(DType dtype, const Expr& length, const std::optional<Shape>& element_shape);
  Value* list_from(Value* tensor);
  // `unwritten_shape` gives, for the sizes that the list's type leaves open, those of an unwritten element.
  // Where it has a null too, reading an unwritten element fails. The list must not be blank.
  Value* list_get(Value* list, const Expr& position, const Shape& unwritten_shape = {});
  // The element's rank must be the list's, unless that is blank. A size that differs becomes open in the result.
  Value* list_set(Value* list, const Expr& position, Value* element);
  Value* list_resize(Value* list, const Expr& length);
  // Nulls in `element_shape` are taken from the type, else from the first written element, else are 0.
  Value* list_stack(Value* list, const Shape& element_shape);

  // Checks, and what follows from them for the rest of the region.
  // The message has "{}" for each of at most four integer `details`; "{{" is a brace.
  void check(const Expr& condition, std::string message, const Exprs& details = {});
  // Rewrites with what is known: sizes checked to be equal become one, and known conditions become constants.
  Expr resolve(const Expr& expr) const;
  Shape resolve(const Shape& shape) const;
  // An equal expression that may be a size: parts that read tensors or reduce become rank-0 values.
  // Every shape given to the builder passes through this.
  Expr uniform(const Expr& expr);

  // Control flow.
  // Collects the ops that `build` makes into a region nested in the current one. An exception discards them.
  // `assumed`, if not null, is known to hold there. The caller sets the yields.
  Region record(const Expr& assumed, FunctionRef<void()> build);
  // Adds to a region recorded from the current one and not yet used.
  void extend(Region& region, FunctionRef<void()> build);
  // Whether the current region can use it.
  bool is_visible(const Value* value) const;
  bool is_visible(const Expr& expr) const;
  // The yields must agree in number, element type and rank (a blank list agrees with any list). Sizes that differ
  // become run-time sizes. `condition` should come from uniform().
  Values make_if(const Expr& condition, Region if_true, Region if_false);
  // The same from callbacks. With a known condition only one is called.
  Values branch(const Expr& condition, FunctionRef<Values()> if_true, FunctionRef<Values()> if_false);
  // Calls `condition` and then `body`, again and again with wider argument types (run-time sizes, list element
  // shapes) until the body's results fit them, so both must be repeatable. `body` may use what `condition` made,
  // and may return null for a variable if it always fails. Throws UserError if a variable changes rank or type.
  Values loop(const Values& initial, FunctionRef<Expr(const Values& arguments)> condition,
              FunctionRef<Values(const Values& arguments)> body);

  // For passes and the parser.
  // One result for each of `elements`, which are written in terms of indices(shape).
  Values compute_all(const Shape& shape, const Exprs& elements);
  // One attempt of loop() with given argument types, which the body is trusted to fit.
  Values typed_loop(const Values& initial, const std::vector<Type>& types, const std::vector<Range>& ranges,
                    FunctionRef<Expr(const Values&)> condition, FunctionRef<Values(const Values&)> body);
  // make_if() with given result types.
  Values typed_if(const Expr& condition, Region if_true, Region if_false, const std::vector<Type>& types);

 private:
  struct Scopes;
  Op* new_op(OpKind kind, Values operands);
  Value* add_result(Op* op, Type type);
  Values append(Op* op);
  Shape uniform_shape(const Shape& shape);
  void assume(const Expr& condition);
  Op* record_loop(const Values& initial, const std::vector<Type>& types, const std::vector<Range>& ranges,
                  FunctionRef<Expr(const Values&)> condition, FunctionRef<Values(const Values&)> body);
  Values append_loop(Op* op, const std::vector<Type>& types);

  Program& program_;
  Function& function_;
  Folder folder_;
  std::vector<Origin> origins_;
  std::unique_ptr<Scopes> scopes_;
};

}  // namespace ingot::ir
