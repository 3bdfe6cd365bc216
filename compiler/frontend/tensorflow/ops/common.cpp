// The limit on the number of outputs.
#include "compiler/frontend/tensorflow/ops/common.h"

#include <fmt/core.h>

#include "compiler/frontend/limits.h"

namespace ingot::tf {

// Each piece is an op, so a file of a few bytes must not ask for billions.
int output_count(OpContext& ctx, std::string_view attr, int64_t least) {
  const auto count = ctx.node().get<int64_t>(attr);
  if (count < least) ctx.fail(fmt::format("{} must be at least {}", attr, least));
  if (count > kMaxNodeOutputs) {
    ctx.refuse(fmt::format("{} pieces are more than the limit of {}", count, kMaxNodeOutputs), "use a loop or Gather");
  }
  return static_cast<int>(count);
}

}  // namespace ingot::tf
