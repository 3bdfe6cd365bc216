// The supported TensorFlow ops: the one table behind the importer, `ingot ops` and docs/ops.md.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "compiler/frontend/op_index.h"
#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

using ImportOp = std::function<void(OpContext&)>;

// What an op does besides computing its outputs, as bits to join with `|`.
using Traits = uint32_t;
// It matters even if no one uses its outputs.
constexpr Traits kHasEffect = 1 << 0;
// It changes the variable that is its input 0.
constexpr Traits kWritesVariable = 1 << 1 | kHasEffect;
// Its output 0, if it has one, is that same variable.
constexpr Traits kReturnsVariable = 1 << 2;
// It makes a variable or a lookup table that lasts from call to call.
constexpr Traits kMakesVariable = 1 << 3;
constexpr Traits kMakesTable = 1 << 4;
constexpr Traits kIsPlaceholder = 1 << 5;
// It reads or writes elements of the TensorArray that is its input 0: only the one at input 1, with kOneElement.
constexpr Traits kReadsArray = 1 << 6;
constexpr Traits kWritesArray = 1 << 7;
constexpr Traits kOneElement = 1 << 8;
// It touches the elements that input 1 lists.
constexpr Traits kListedElements = 1 << 9;

struct OpEntry {
  std::string family;
  // Empty for the ops that the graph importer handles itself.
  ImportOp import;
  // What TensorFlow accepts and Ingot refuses or does differently, for the docs.
  std::string limits;
  // Function bodies name a tensor "node:output_name:index". An op with one output, or one list of them, needs
  // nothing here. Others list their outputs in order; "values*N" is a list whose length is the integer attribute N,
  // or the length of the list attribute N.
  std::vector<std::string> outputs;
};

struct OpNotes {
  std::string limits = {};
  std::vector<std::string> outputs = {};
  Traits traits = 0;
};

// The limit of the ops that take a maximum or a minimum, where TensorFlow has no rule for NaN.
constexpr const char* kKeepsNan = "A NaN is kept. Whether TensorFlow passes over it depends on where it is.";

class OpTable : public OpIndex<OpEntry> {
 public:
  void add(std::initializer_list<std::string_view> names, const ImportOp& import, const OpNotes& notes = {});
  // Ops that Ingot lacks, but must not drop in silence because their outputs are unused.
  void add_unsupported(std::initializer_list<std::string_view> names, Traits traits);

  // Whether the op has all these traits. An unknown op has none.
  bool has_traits(std::string_view name, Traits traits) const;

 private:
  std::map<std::string, Traits, std::less<>> traits_;
};

// Filled by `void add_NAME_ops(OpTable&)` of each file compiler/frontend/tensorflow/ops/NAME_ops.cpp, which the build
// finds.
const OpTable& op_table();

}  // namespace ingot::tf
