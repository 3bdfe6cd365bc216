// The loop IR: C with vectors. Every decision has been made, and a back end only spells it out.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ingot::loop {

enum class Scalar : uint8_t { Void, Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64 };

// Bool is never in memory, and a vector of it is the result of comparing 32-bit lanes. Vectors hold Bool, floats or
// integers of up to 32 bits, with a power of two of lanes, and fit the CPU's registers. One of 8- or 16-bit integers
// has at least 16 bytes, and is never partial. Pointers are scalar, and point to `scalar`.
struct Type {
  Scalar scalar = Scalar::Void;
  int lanes = 1;
  bool is_pointer = false;
  // For pointers: nothing is stored through it. Only the C++ spelling cares.
  bool is_const = false;

  bool operator==(const Type&) const = default;
};

enum class Op : uint8_t {
  // `bits` in every lane: sign- or zero-extended for integers, IEEE bits for floats; 0 for a pointer.
  // An integer may have a `name` for the reader: one of ingot.h's, or else one that has this value everywhere.
  Constant,
  Variable,  // `name`
  Weights,   // a const pointer, `bits` bytes into the weights; `name` is its symbol in Module::weights, or empty
  Text,      // const u8*: the bytes of `name`, and a zero
  Address,   // void*: the module's function `name`
  // args: pointer, element index (i64 or i32), and for a partial vector an i64 count in [1, lanes]. A partial load
  // touches only that many elements, and the other lanes are zero. Only the element's own alignment is promised.
  Load,
  // A whole vector, or a scalar, of F32 from narrower elements; args: pointer (I8, or U16 holding float16), index.
  // Or a vector of I16 or I32 from narrower integers, with args as for Load.
  LoadWiden,
  Offset,    // args: pointer, element count (i64 or i32)
  Prefetch,  // void; args: a pointer, which may be out of bounds; `bits` is a PrefetchFor
  Splat,     // args: a scalar
  Vector,    // args: a scalar for each lane
  Lane,      // lane `bits` of a vector
  Swap,      // lane i of the result is lane (i xor `bits`) of the vector
  // As C converts numbers, lane by lane. From Bool gives 0 or 1; there is none to Bool. A float is in range.
  Convert,
  Bitcast,  // numbers of one width; pointer to pointer; pointer to or from U64
  Select,   // args: Bool (scalar, or with the same lanes), if true, if false; both sides are evaluated
  Neg,      // floats
  Abs,      // floats
  Not,      // Bool and integers
  Floor,    // floats, as are the next three
  Ceil,
  Round,  // halves to even
  Sqrt,
  PopCount,  // scalar unsigned integers
  // Operands have the result's type, and integers wrap. A float product is fused only in MulAdd.
  Add,
  Sub,
  Mul,
  Div,     // integers: scalar, truncating, and never by 0 or overflowing
  Rem,     // scalar integers, likewise
  MulAdd,  // floats: args[0] * args[1] + args[2], fused if the CPU has that
  // Vectors of I32: (args[0] * args[1] + 2^30) >> 31, where the two are not both the least I32.
  MulHigh,
  // The next two see each I32 as a word of two halves or four bytes, the first in the low bits. They take whole
  // registers, on a CPU with vectors or kDsp.
  // The halves of args[1], each plus the signed low (`bits` 0) or high (1) byte of that half of args[0].
  WidenBytes,
  // args[0] plus the products of the elements of args[1] and args[2]; `bits` is the DotFormat. Each lane adds those
  // of its own word. With kHelium, args[0] is a scalar that adds them all.
  Dot,
  Min,  // a < b ? a : b, exactly
  Max,  // a > b ? a : b, exactly
  And,  // Bool and integers, as are the next two
  Or,
  Xor,
  ShiftLeft,   // the count is below the width
  ShiftRight,  // arithmetic if signed
  Equal,       // comparisons take numbers, and Equal and NotEqual also pointers
  NotEqual,    // true for NaN, unlike the others
  Less,
  LessEqual,
  // `name` is a function of the module, or else an external one whose type is that of the call: an entry point of
  // the runtime ("ingot_rt_*", "ingot_kernel_*"; see runtime/entry_points.h), or libm ("sinf"). Externals take only
  // scalars and pointers, and no Bool.
  Call,
};

// What is read later goes only as far as the L2 cache.
enum class PrefetchFor : uint8_t { Reading, Writing, ReadingLater };

// The elements that a Dot multiplies.
enum class DotFormat : uint8_t {
  Halves,         // I16 by I16
  Bytes,          // I8 by I8, with kDotProduct or kHelium
  UnsignedBytes,  // U8 by I8, with VNNI
};

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  Op op;
  Type type;
  std::vector<Expr> args;
  uint64_t bits = 0;
  std::string name;
};

enum class StatementKind : uint8_t {
  Let,       // declares the constant `name` = args[0], for the rest of the block
  Declare,   // the same, but it can be assigned
  Assign,    // name = args[0]
  Local,     // declares `name`, a pointer of `type` to `count` uninitialised elements on the stack, vector-aligned
  Store,     // args: pointer, index, value, and a count as for Load; truncates a vector of wider integers
  Evaluate,  // args[0], for its effect
  For,       // for (name = args[0]; name < args[1]; name += count) body, in `type`; args[1] does not change
  Loop,      // body, until a Break
  Break,     // leaves the innermost Loop; no For lies between
  If,        // if (args[0]) body else otherwise
  Return,    // args[0], if any
  Comment,   // `name`, which may hold any bytes
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  StatementKind kind;
  std::string name;
  std::vector<Expr> args;
  Block body;
  Block otherwise;
  Type type;
  int64_t count = 0;
  // For the reader, at the end of a Let's line. May hold any bytes.
  std::string remark;
};

struct Parameter {
  std::string name;
  Type type;
  // What is stored through this pointer is reached through no other parameter.
  bool is_restrict = false;
};

enum class Inlining : uint8_t { Never, Always };

// Names of functions are unique in the module and names of variables in their function. All are valid in C++.
// Functions are local to the library, and come before their callers.
struct Function {
  std::string name;
  // May hold any bytes.
  std::vector<std::string> comment_lines;
  std::vector<Parameter> parameters;
  Type result;
  Block body;
  // Index into Target::cpus. A function calls only those for the same CPU.
  int cpu = 0;
  // Only inlined functions pass vectors.
  Inlining inlining = Inlining::Never;
  // Its loops have been unrolled as far as its registers allow, so a back end should not unroll them further.
  bool keeps_loops = false;
};

}  // namespace ingot::loop
