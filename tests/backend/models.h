// Small programs of the tensor IR for the back ends' tests.
#pragma once

#include <optional>

#include "compiler/ir/builder.h"
#include "compiler/loop_ir/module.h"

namespace ingot::test {

loop::Module lower_for(ir::Program program, const Target& target);

// Five entries that between them use all of the API; programs/api.c says what they do.
ir::Program api_model(std::optional<int64_t> bound);

// y = x @ W, with x of [?,256].
ir::Program product_model();

}  // namespace ingot::test
