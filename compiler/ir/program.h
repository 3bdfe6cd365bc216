// The tensor IR: functions of ops in SSA form, with `if` and `while` holding regions. See docs/architecture.md.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/axes.h"
#include "compiler/ir/expr.h"
#include "compiler/support/array.h"

namespace ingot::ir {

using Shape = Exprs;
using Values = std::vector<Value*>;
struct Op;

// No size is larger. Inputs are held to it, and so is every size that comes from data.
constexpr int64_t kMaxSize = INT32_MAX;

enum class TypeKind : uint8_t {
  Tensor,
  // shape[0] is the length and the rest is the elements' shape, null where they may differ in size.
  List,
  // A list with nothing written and no element shape yet. Its shape is its length alone.
  BlankList,
};

// When a type is given to make a value, a null size (but for a list's element sizes) means "known only at run
// time", and becomes a Size expression of that value.
struct Type {
  DType dtype = DType::F32;
  Shape shape;
  TypeKind kind = TypeKind::Tensor;

  bool operator==(const Type&) const = default;
};

struct Value {
  uint64_t id = 0;
  Type type;
  // The op that it is a result or a loop argument of. Null for inputs and constants.
  Op* op = nullptr;
  // Constants belong to no region, and are visible everywhere.
  std::optional<Array> constant;
  bool is_splat = false;
  // The region that defines it; see Builder::is_visible.
  int scope = 0;
  // What is known of an integer scalar, and upper bounds of run-time sizes by axis. Set before the first use.
  Range range;
  Ints size_bounds;
  // For a tensor of a few elements, each that has a uniform expression. This is how shape computations vanish.
  Exprs known_elements;

  DType dtype() const { return type.dtype; }
  const Shape& shape() const { return type.shape; }
  int rank() const { return static_cast<int>(type.shape.size()); }
  // A negative axis counts from the end.
  const Expr& size(int axis) const { return type.shape[axis < 0 ? axis + rank() : axis]; }
  bool is_list() const { return type.kind != TypeKind::Tensor; }
  // Whether the size is known only through this value.
  bool owns_size(int axis) const;
  bool owns_a_size() const;
};

std::optional<Ints> static_shape(const Shape& shape);
Shape to_shape(const Ints& sizes);

enum class OpKind : uint8_t {
  Compute,     // results[n][i] = exprs[n] at each position i of `domain`
  Update,      // a copy of operands[0], then for each position of `domain` in order:
               //   if (condition) result[exprs[1...]] = exprs[0], where these may load from the result so far
  Reshape,     // operands[0] with the result's shape, which has as many elements
  Concat,      // operands joined along axis `number`
  Resize,      // operands[0] cut or padded with zeros along axis 0
  Allocate,    // a tensor whose elements are not set: each must be written by an Update before it is read
  Call,        // the runtime kernel `text`; `number` is the state that it writes, or -1
  Check,       // fails the call with message `text` unless `condition`; each "{}" shows one of exprs
  ReadState,   // the contents of state `number`
  WriteState,  // state `number` = operands[0]
  If,          // regions[0] if `condition`, else regions[1]
  While,       // arguments = operands; loop { regions[0]; if (!condition) break; arguments = regions[1] }
               //   The results are the last arguments. regions[1] sees the values of regions[0].
  ListNew,     // a list of unwritten elements
  ListFrom,    // the rows of operands[0]
  ListGet,     // operands[0][exprs[0]]; an unwritten element is zeros of shape exprs[1...]
  ListSet,     // operands[0] with element exprs[0] replaced by operands[1]
  ListResize,  // operands[0] cut or padded with unwritten elements
  ListStack,   // the elements of operands[0] as rows; fails unless each written one has the rows' shape
};

enum class Effect : uint8_t {
  None,     // a Call that only computes its results
  MayFail,  // kept even if its results are unused
  Draws,    // advances a random generator: never merged or moved, but dropped if unused
  Writes,   // changes its state
  Foreign,  // `text` is a user's C function
};

struct Region {
  std::vector<Op*> ops;
  // An If's region may yield null: that result is then never used, or the region always fails.
  Values yields;
  int scope = 0;
};

// The graph node that an op came from.
struct Origin {
  std::string node;
  std::string op;
};

struct Op {
  OpKind kind = OpKind::Compute;
  Values operands;
  Values results;
  Values arguments;
  Shape domain;
  Exprs exprs;
  Expr condition;
  std::vector<Region> regions;
  std::string text;
  int number = -1;
  Effect effect = Effect::None;
  // The first names the op. Fusion adds the others.
  std::vector<Origin> origins;

  Value* result() const { return results[0]; }
};

// One size of an input: fixed, or free with an optional name that ties it to other inputs and an optional bound.
struct InputSize {
  std::optional<int64_t> fixed;
  std::string name;
  std::optional<int64_t> bound;
};

struct Input {
  std::string name;
  std::vector<InputSize> sizes;
  Value* value = nullptr;
};

// An integer `q` of a quantised tensor stands for the real number `scale * (q - zero_point)`.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

// One entry point. Its outputs are body.yields.
class Function {
 public:
  std::string name;
  std::vector<Input> inputs;
  std::vector<std::string> output_names;
  // By name, for the inputs and outputs that are quantised. They are for the caller: no op depends on them.
  std::map<std::string, Quantization> input_quantization, output_quantization;
  Region body;

  // The function owns all ops and values, including those that no region holds.
  Op* new_op(OpKind kind);
  Value* new_value(Type type, Op* op, int scope, Ints size_bounds = {});
  Value* new_constant(Array array);
  int new_scope() { return ++last_scope_; }

 private:
  std::vector<std::unique_ptr<Op>> ops_;
  std::vector<std::unique_ptr<Value>> values_;
  int last_scope_ = 0;
};

// What an instance keeps between calls: a numeric tensor of fixed shape or, if `grows`, a u8 vector whose format
// belongs to the runtime kernels that write it (tables, strings).
struct State {
  std::string name;
  Array initial;
  bool grows = false;
  // Its first eight bytes are a generator's seed, which an instance mixes with its own.
  bool is_random = false;
};

struct Program {
  std::vector<State> states;
  std::vector<Function> functions;
};

}  // namespace ingot::ir
