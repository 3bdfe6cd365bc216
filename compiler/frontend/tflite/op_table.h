// The supported TFLite ops: the one table behind the importer, `ingot ops` and docs/ops.md.
#pragma once

#include <functional>
#include <string>

#include "compiler/frontend/op_index.h"

namespace ingot::tflite {

class OpContext;
using ImportOp = std::function<void(OpContext&)>;

struct OpEntry {
  std::string family;
  ImportOp import;
  // What TFLite accepts and Ingot refuses or does differently, for the docs.
  std::string limits;
};

class OpTable : public OpIndex<OpEntry> {
 public:
  void add(const std::string& name, ImportOp import, std::string limits = {});
};

// Filled by `void add_NAME_ops(OpTable&)` of each file ops/NAME_ops.cpp, which the build finds.
const OpTable& op_table();

}  // namespace ingot::tflite
