// Builds an op out of other ops' importers.
#pragma once

#include "compiler/frontend/ops/common.h"

namespace ingot::tf {

// The first output of `op` on these inputs. It has the attributes of the current node, and `attrs` over them.
ir::Value* import_as(OpContext& ctx, std::string_view op, const ir::Values& inputs, const Attrs& attrs = {});

}  // namespace ingot::tf
