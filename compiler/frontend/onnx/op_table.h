// The supported ONNX ops: the one table behind the importer, `ingot ops` and docs/ops.md.
#pragma once

#include <functional>

#include "compiler/frontend/onnx/op_context.h"
#include "compiler/frontend/op_index.h"

namespace ingot::onnx {

using ImportOp = std::function<void(OpContext&)>;

struct OpNotes {
  // What ONNX defines and Ingot refuses or does differently, for the docs.
  std::string limits = {};
  // It only picks and moves the elements of input 0, so it can work on the integers of a quantised tensor.
  bool keeps_levels = false;
  // Each element of its result comes from the same position of its inputs.
  bool is_elementwise = false;
};

struct OpEntry : OpNotes {
  std::string family;
  ImportOp import;
};

class OpTable : public OpIndex<OpEntry> {
 public:
  // Later ops are listed under this heading, and have these notes unless they give their own.
  void begin_family(std::string family, OpNotes usual = {});
  // Outside the standard domain, a name starts with its domain: "ai.onnx.ml.Scaler".
  void add(std::initializer_list<std::string_view> names, const ImportOp& import, const OpNotes& notes);
  void add(std::initializer_list<std::string_view> names, const ImportOp& import) { add(names, import, usual_); }

 private:
  OpNotes usual_;
};

// Filled by `void add_NAME_ops(OpTable&)` of each file ops/NAME_ops.cpp, which the build finds.
const OpTable& op_table();

}  // namespace ingot::onnx
