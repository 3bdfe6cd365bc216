// Ops that the user binds to C functions with --custom-op. docs/custom-ops.md has the syntax.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/support/dtype.h"

namespace ingot {

// One operand of a size, and the operator before it.
struct SizeTerm {
  char operation = '+';
  // A number, the size of an input's axis, or an integer attribute.
  int64_t number = 0;
  int input = -1;
  std::string attribute;
};

struct CustomResult {
  std::string name;
  // Empty for the type of `like_input`.
  std::optional<DType> dtype;
  int like_input = -1;
  // Empty for the shape of `like_input`.
  std::optional<std::vector<std::vector<SizeTerm>>> shape;
};

struct CustomOp {
  std::string function;
  // Passed as constant inputs, after the node's own.
  std::vector<std::string> attributes;
  std::vector<CustomResult> results;
};

using CustomOps = std::map<std::string, CustomOp, std::less<>>;

// Throws UserError.
CustomOps parse_custom_ops(const std::vector<std::string>& texts);

}  // namespace ingot
