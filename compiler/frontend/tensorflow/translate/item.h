// What an edge of the graph carries while it is being imported, and the cells that hold such things.
#pragma once

#include <unordered_map>

#include "compiler/frontend/tensorflow/structure/flat_graph.h"
#include "compiler/ir/builder.h"

namespace ingot::tf {

// A list's element shape as the graph states it: empty for an unknown rank, with a null for each unknown size.
using DeclaredShape = std::optional<ir::Shape>;

// The ragged tensors that the strings of a tensor or a list hold, in place of TensorFlow's variants.
struct RaggedForm {
  int ragged_rank;
  DType dtype;
  // Of one value, with -1 for a size that is not constant.
  Ints value_shape;

  bool operator==(const RaggedForm&) const = default;
};

struct Item {
  enum class Kind : uint8_t {
    None,
    Token,
    Tensor,
    List,
    Reference,  // stands for the contents of variable `resource`, as they are when an op takes it
    Variable,   // the handle of variable `resource`
    Table,      // the handle of table `resource`
    Array,      // the handle of the TensorArray that node `resource` made
    Stack,      // the same for a Stack
    Optional,   // `value` says whether `parts` are there
    Either,     // parts[1] if `value`, else parts[0]: what two branches gave, where no one IR value can be both
    // A list of lists or of Optionals. parts[0] is an element without its values, and the other parts are a list for
    // each of those values. It has no parts until something is pushed.
    Bundle,
    // A sum over a number of axes that is known only at run time, and its shape. `value` keeps them, with size 1.
    Unranked,
    UnrankedShape,
  };

  Kind kind = Kind::None;
  ir::Value* value = nullptr;
  int resource = -1;
  // For a list. The limit on its length is null if there is none.
  DeclaredShape declared;
  ir::Expr limit;
  std::vector<Item> parts;
  std::optional<RaggedForm> ragged;
  // For a list that only pushes have written: the numbers that all its elements share, with null where they differ.
  // It is empty before the first push. This is how a loop's gradient knows the shapes that the loop saved for it.
  std::optional<ir::Exprs> shared_numbers;

  static Item tensor(ir::Value* value) { return {Kind::Tensor, value}; }
  static Item handle(Kind kind, int resource) { return {kind, nullptr, resource}; }
  bool is(Kind wanted) const { return kind == wanted; }
  bool operator==(const Item&) const = default;
};

// "a table", "f32[2,?]"
std::string describe(const Item& item);

// Makes the item's form one that also describes the ragged tensors of `other`.
void add_ragged_form(Item& item, const Item& other);

// Leaves in the list only what is also declared for `other`.
void keep_shared_declarations(Item& list, const Item& other);
// Leaves in the item and its parts only what the builder's current region can use.
void forget_hidden_declarations(const ir::Builder& b, Item& item);
// Whether the two, and their parts, are of the same kinds and name the same resources.
bool have_one_structure(const Item& a, const Item& b);

// A cell is an output of a node, or else the changing part of a resource, under one of these ports.
constexpr int kContentsPort = -1;  // of the node that made a TensorArray or a Stack
constexpr int kFlagsPort = -2;     // of the node that made a TensorArray
constexpr int kVariablePort = -3;  // of a variable's number, if it lives only as long as the call
constexpr int kScratchPort = -4;   // of a node, for a moment

// Every change can be undone, so that a branch or a loop body can be imported and its changes then read off.
class Cells {
 public:
  using Mark = size_t;
  struct Change {
    Edge cell;
    Item before;
  };

  // Kind::None if it was never set.
  const Item& get(Edge cell) const;
  void set(Edge cell, Item item);

  Mark mark() const { return journal_.size(); }
  // Each cell once, in order.
  std::vector<Change> changes_since(Mark mark) const;
  void roll_back(Mark mark);

 private:
  std::unordered_map<uint64_t, Item> items_;
  std::vector<Change> journal_;
};

}  // namespace ingot::tf
