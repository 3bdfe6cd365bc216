// Ragged tensors as variants. A variant is a string here, packed by runtime/kernels/ragged_variant.h, and its Item says
// what the string holds. Among gradients, an empty string stands for zeros.
#pragma once

#include "compiler/frontend/tensorflow/translate/node_context.h"

namespace ingot::tf {

// What the variants among the node's inputs hold. Refuses the node if that is not known.
RaggedForm ragged_form(NodeContext& ctx);
// The parts are values, the row splits that keep the variants apart, and those of their ragged axes.
ir::Value* pack_ragged(ir::Builder& b, const ir::Values& parts);
ir::Values unpack_ragged(NodeContext& ctx, ir::Value* variants, const RaggedForm& form);
// The two have one shape.
ir::Value* add_ragged(NodeContext& ctx, ir::Value* first, ir::Value* second);

}  // namespace ingot::tf
