#include "compiler/frontend/format.h"

#include <fmt/core.h>

#include "compiler/support/error.h"

namespace ingot {

void refuse_tensorflow_flags(const ImportOptions& options, std::string_view model) {
  for (const auto& [flag, is_given] : {std::pair{"--init", !options.init_nodes.empty()},
                                       {"--effect", !options.effects.empty()},
                                       {"--function", !options.functions.empty()},
                                       {"--rename", !options.renames.empty()},
                                       {"--config", !options.config.empty()}}) {
    if (is_given) throw UserError(fmt::format("{} does not apply to {}", flag, model)).help("leave it out");
  }
}

void require_weights_within(int64_t bytes, int64_t limit) {
  if (bytes <= limit) return;
  throw UserError(fmt::format("the model's weights take {} bytes, and the limit is {} GiB", bytes, limit >> 30))
      .help("on a 64-bit target, --weights-file lifts the limit")
      .help("export it with quantised or float16 weights, or compile it in parts with --input and --output");
}

void refuse_unsupported_ops(std::vector<OpSummary> ops) {
  std::erase_if(ops, [](const OpSummary& op) { return op.is_supported; });
  INGOT_ASSERT(!ops.empty());
  UserError error(ops.size() == 1 ? fmt::format("the model needs an unsupported op, {}", ops[0].op)
                                  : fmt::format("the model needs {} unsupported ops", ops.size()));
  for (const OpSummary& op : ops) {
    error.detail(op.op, op.count == 1 ? fmt::format("1 node, '{}'", op.first_node)
                                      : fmt::format("{} nodes, such as '{}'", op.count, op.first_node));
  }
  throw error.help("cut the graph around them with --input and --output")
      .help(fmt::format("or bind each to a C function of yours, as in --custom-op '{}=my_function:in0'", ops[0].op));
}

}  // namespace ingot
