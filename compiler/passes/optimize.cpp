#include "compiler/passes/optimize.h"

#include <algorithm>

#include "compiler/passes/simplify/append_in_place.h"
#include "compiler/passes/simplify/bound_stacks.h"
#include "compiler/passes/simplify/choose_layouts.h"
#include "compiler/passes/simplify/dead_code.h"
#include "compiler/passes/simplify/fold_scales.h"
#include "compiler/passes/simplify/freeze_state.h"
#include "compiler/passes/simplify/fuse.h"
#include "compiler/passes/simplify/fuse_gathers.h"
#include "compiler/passes/simplify/gather_updates.h"
#include "compiler/passes/simplify/hoist_invariants.h"
#include "compiler/passes/simplify/hoist_projections.h"
#include "compiler/passes/simplify/index_stacks.h"
#include "compiler/passes/simplify/lists_to_buffers.h"
#include "compiler/passes/simplify/merge_siblings.h"
#include "compiler/passes/simplify/normalize_late.h"
#include "compiler/passes/simplify/pick_rows.h"
#include "compiler/passes/simplify/read_caches_in_place.h"
#include "compiler/passes/simplify/simplify_loops.h"
#include "compiler/passes/simplify/sink_products.h"
#include "compiler/passes/simplify/slide_products.h"
#include "compiler/passes/simplify/split_on_flag.h"
#include "compiler/passes/simplify/split_products.h"
#include "compiler/passes/simplify/write_in_place.h"
#include "compiler/passes/tune/band_for_cache.h"
#include "compiler/passes/tune/band_layers.h"
#include "compiler/passes/tune/block_attention.h"
#include "compiler/passes/tune/compress_weights.h"
#include "compiler/passes/tune/fold_lookups.h"
#include "compiler/passes/tune/isolate_products.h"
#include "compiler/passes/tune/multiply_as_floats.h"
#include "compiler/passes/tune/pack_operands.h"
#include "compiler/passes/tune/share_tied_weights.h"
#include "compiler/passes/tune/skip_padded_steps.h"
#include "compiler/passes/tune/slice_batch.h"
#include "compiler/passes/tune/split_deep_products.h"
#include "compiler/passes/tune/stage_operands.h"
#include "compiler/passes/tune/winograd.h"

namespace ingot {
namespace {

using namespace passes;

constexpr int kMaxFusionRounds = 6;
// A block's scores and their exponentials share the cache with the keys and the values.
constexpr int64_t kScoreBlockBytes = 256 << 10;

template <Fusion level, bool keeps_epilogues = false>
void fuse_fully(ir::Program& program) {
  for (int round = 0; round < kMaxFusionRounds && fuse(program, level, keeps_epilogues); ++round)
    remove_dead_code(program);
}

void merge_fully(ir::Program& program, void (*fuse_elementwise)(ir::Program&)) {
  for (int round = 0; round < kMaxFusionRounds && merge_siblings(program); ++round) {
    remove_dead_code(program);
    fuse_elementwise(program);
  }
}

// What a stack no longer stores is a view, which its readers take in. That may make an outer loop's pushes invariant.
void index_stacks_fully(ir::Program& program) {
  for (int round = 0; round < kMaxFusionRounds && index_stacks(program); ++round) {
    remove_dead_code(program);
    fuse_fully<Fusion::Views>(program);
    hoist_invariants(program);
  }
}

}  // namespace

void optimize(ir::Program& program, const OptimizeOptions& options,
              FunctionRef<void(std::string_view pass)> after_pass) {
  const Cpu& cpu = options.target.cpus.back();
  const auto run = [&](std::string_view name, FunctionRef<void(ir::Program&)> pass) {
    if (!options.left_out.contains(name)) pass(program);
    remove_dead_code(program);
    after_pass(name);
  };
  const auto fuse_elementwise =
      options.quantize ? fuse_fully<Fusion::Elementwise, true> : fuse_fully<Fusion::Elementwise>;
  const auto fuse_reductions = options.quantize ? fuse_fully<Fusion::Reductions, true> : fuse_fully<Fusion::Reductions>;
  run("lists_to_buffers", lists_to_buffers);
  run("freeze_state", freeze_state);
  if (!options.favours_memory) run("split_on_flag", split_on_flag);
  run("simplify_loops", simplify_loops);
  run("choose_layouts", choose_layouts);
  run("append_in_place", append_in_place);
  run("fuse_views", fuse_fully<Fusion::Views>);
  run("read_caches_in_place", read_caches_in_place);
  run("hoist_invariants", hoist_invariants);
  run("index_stacks", index_stacks_fully);
  run("fuse_elementwise", fuse_elementwise);
  run("pick_rows", pick_rows);
  if (!options.favours_memory) {
    run("sink_products", [](ir::Program& p) {
      sink_products(p);
      remove_dead_code(p);
      index_stacks(p);
    });
  }
  run("split_products", split_products);
  run("fuse_views", fuse_fully<Fusion::Views>);
  if (!options.favours_memory) run("hoist_projections", hoist_projections);
  if (!options.favours_memory) run("slide_products", slide_products);
  run("gather_updates", gather_updates);
  run("merge_siblings", [&](ir::Program& p) { merge_fully(p, fuse_elementwise); });
  run("fuse_reductions", fuse_reductions);
  run("fold_scales", fold_scales);
  std::vector<std::string> float_nodes;
  if (options.quantize) run("quantize", [&](ir::Program& p) { float_nodes = options.quantize(p); });
  run("normalize_late", normalize_late);
  run("fuse_gathers", fuse_gathers);
  if (!options.favours_memory && options.weights == DType::F32) run("fold_lookups", fold_lookups);
  if (!options.favours_memory && options.target.cpus.back().lanes() > 1) run("multiply_as_floats", multiply_as_floats);
  if (!options.favours_memory) run("isolate_products", isolate_products);
  run("stage_operands", stage_operands);
  if (!options.favours_memory && cpu.caches.l2_bytes > 0)
    run("pack_operands", [&](ir::Program& p) { pack_operands(p, cpu); });
  if (options.weights != DType::F32)
    run("compress_weights", [&](ir::Program& p) { compress_weights(p, options.weights, float_nodes); });
  run("share_tied_weights", share_tied_weights);
  run("hoist_invariants", hoist_invariants);
  run("freeze_state", freeze_state);
  if (options.may_add_loops) run("slice_batch", [&](ir::Program& p) { slice_batch(p, thresholds_for(cpu)); });
  if (options.may_add_loops && cpu.caches.l2_bytes > 0) {
    run("block_attention",
        [&](ir::Program& p) { block_attention(p, std::min(cpu.caches.l2_bytes, kScoreBlockBytes)); });
    if (!options.favours_memory && options.uses_winograd)
      run("winograd", [&](ir::Program& p) { use_winograd(p, cpu, options.winograd_size); });
    const int64_t cache_bytes = std::max(cpu.caches.l2_bytes, options.least_band_cache_bytes);
    if (!options.favours_memory)
      run("band_for_cache", [&](ir::Program& p) { band_for_cache(p, cache_bytes, cpu.lanes()); });
  }
  if (!options.favours_memory && cpu.caches.l2_bytes > 0)
    run("split_deep_products", [&](ir::Program& p) { split_deep_products(p, cpu); });
  if (!options.favours_memory) run("skip_padded_steps", skip_padded_steps);
  if (!options.favours_memory) run("write_in_place", write_in_place);
  if (options.favours_memory && options.may_add_loops) run("band_layers", [](ir::Program& p) { band_layers(p); });
  run("bound_stacks", bound_stacks);
}

}  // namespace ingot
