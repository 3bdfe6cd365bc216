// The supported TensorFlow ops: the one table behind the importer, `ingot ops` and docs/ops.md.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

using ImportOp = std::function<void(OpContext&)>;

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
};

// The limit of the ops that take a maximum or a minimum, where TensorFlow has no rule for NaN.
constexpr const char* kKeepsNan = "A NaN is kept, where TensorFlow may pass over it.";

class OpTable {
 public:
  // Later ops are listed under this heading.
  void begin_family(std::string family) { family_ = std::move(family); }
  void add(std::initializer_list<std::string_view> names, const ImportOp& import, const OpNotes& notes = {});

  const OpEntry* find(std::string_view name) const;
  const std::map<std::string, OpEntry, std::less<>>& entries() const { return entries_; }

 private:
  std::string family_;
  std::map<std::string, OpEntry, std::less<>> entries_;
};

// Filled by `void add_NAME_ops(OpTable&)` of each file compiler/frontend/tensorflow/ops/NAME_ops.cpp, which the build
// finds.
const OpTable& op_table();

}  // namespace ingot::tf
