#include "compiler/passes/optimize.h"

#include "compiler/passes/dead_code.h"
#include "compiler/passes/freeze_state.h"
#include "compiler/passes/fuse.h"
#include "compiler/passes/hoist_invariants.h"
#include "compiler/passes/hoist_projections.h"
#include "compiler/passes/lists_to_buffers.h"
#include "compiler/passes/merge_siblings.h"
#include "compiler/passes/simplify_loops.h"
#include "compiler/passes/split_products.h"
#include "compiler/passes/stage_operands.h"

namespace ingot {
namespace {

using namespace passes;

constexpr int kMaxFusionRounds = 6;

template <Fusion level>
void fuse_fully(ir::Program& program) {
  for (int round = 0; round < kMaxFusionRounds && fuse(program, level); ++round) remove_dead_code(program);
}

void merge_fully(ir::Program& program) {
  for (int round = 0; round < kMaxFusionRounds && merge_siblings(program); ++round) {
    remove_dead_code(program);
    fuse_fully<Fusion::Elementwise>(program);
  }
}

}  // namespace

void optimize(ir::Program& program, FunctionRef<void(std::string_view pass)> after_pass) {
  const auto run = [&](std::string_view name, void (*pass)(ir::Program&)) {
    pass(program);
    remove_dead_code(program);
    after_pass(name);
  };
  run("lists_to_buffers", lists_to_buffers);
  run("freeze_state", freeze_state);
  run("simplify_loops", simplify_loops);
  run("fuse_views", fuse_fully<Fusion::Views>);
  run("hoist_invariants", hoist_invariants);
  run("fuse_elementwise", fuse_fully<Fusion::Elementwise>);
  run("split_products", split_products);
  run("fuse_views", fuse_fully<Fusion::Views>);
  run("hoist_projections", hoist_projections);
  run("merge_siblings", merge_fully);
  run("fuse_reductions", fuse_fully<Fusion::Reductions>);
  run("stage_operands", stage_operands);
  run("hoist_invariants", hoist_invariants);
  run("freeze_state", freeze_state);
}

}  // namespace ingot
