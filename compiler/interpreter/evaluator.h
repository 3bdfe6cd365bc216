// Evaluates scalar expressions at one position after another.
#pragma once

#include <vector>

#include "compiler/ir/walk.h"

namespace ingot {

// Where the values that expressions mention come from.
class Bindings {
 public:
  virtual ~Bindings() = default;
  virtual const Array& tensor(const ir::Value* value) const = 0;
  virtual int64_t size(const ir::Value* value, int axis) const = 0;
};

// A node's value is cached until an index that it depends on moves, so shared and invariant parts cost little.
class Evaluator {
 public:
  explicit Evaluator(const Bindings& bindings) : bindings_(bindings) {}

  // Returns the handle to evaluate it by.
  int add(const ir::Expr& expr);
  // Forgets all cached values.
  void move_to(const Ints& position);
  Bits evaluate(int handle);

 private:
  struct Node {
    ir::ExprKind kind;
    DType dtype;
    DType operand_type;
    bool is_uniform;
    bool uses_inner;
    int number;
    std::vector<int> args;
    const Array* tensor = nullptr;
    Bits value = 0;
    uint64_t stamp = 0;
  };

  Bits compute(Node& node);
  Bits load(const Node& node);
  void accumulate(const Node& node, size_t axis, ir::ExprKind combiner, Bits& total, double* sum);

  const Bindings& bindings_;
  std::vector<Node> nodes_;
  ir::ExprMap<int> handles_;
  const Ints* position_ = nullptr;
  int64_t inner_[32] = {};
  uint64_t outer_stamp_ = 2;
  uint64_t inner_stamp_ = 2;
};

}  // namespace ingot
