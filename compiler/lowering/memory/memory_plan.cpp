#include "compiler/lowering/memory/memory_plan.h"

#include <algorithm>
#include <map>

#include "compiler/ir/estimate.h"
#include "compiler/ir/named_sizes.h"
#include "compiler/ir/walk.h"
#include "compiler/lowering/memory/offsets.h"

namespace ingot::lowering {
namespace {

constexpr int64_t kBufferRecordBytes = 16;
// The largest bound that is taken for a size: when the user has bounded every input, and otherwise.
constexpr int64_t kMaxStatedBound = int64_t{1} << 31;
constexpr int64_t kMaxIncidentalBound = 64 << 10;
constexpr int64_t kTooManyBytes = int64_t{1} << 46;
// Sizes that share their factors are packed like fixed ones, if aligning each unit wastes little.
constexpr int64_t kMinPackedUnit = 256;

// What one slot or buffer must hold for a while.
struct Tenant {
  int first;
  int last;
  std::vector<ByteCount> sizes;
  std::vector<int> storages;

  double estimate() const {
    double largest = 0;
    for (const ByteCount& size : sizes)
      largest = std::max(largest, static_cast<double>(size.bytes) * estimate_count(size.factors));
    return largest;
  }
};

void add_size(std::vector<ByteCount>& sizes, const ByteCount& size) {
  for (ByteCount& known : sizes) {
    if (known.factors != size.factors) continue;
    known.bytes = std::max(known.bytes, size.bytes);
    return;
  }
  sizes.push_back(size);
}

// Each tenant, in order of time, takes the free slot that is nearest its size.
std::vector<std::vector<ByteCount>> assign_slots(std::vector<Tenant>& tenants, std::vector<Placement>& placements) {
  std::sort(tenants.begin(), tenants.end(), [](const Tenant& a, const Tenant& b) {
    return std::pair(a.first, a.storages[0]) < std::pair(b.first, b.storages[0]);
  });
  std::vector<std::vector<ByteCount>> slots;
  std::multimap<double, int> free_by_size;
  std::multimap<int, std::pair<double, int>> busy_until;
  for (const Tenant& tenant : tenants) {
    for (; !busy_until.empty() && busy_until.begin()->first < tenant.first; busy_until.erase(busy_until.begin())) {
      free_by_size.insert(busy_until.begin()->second);
    }
    std::pair<double, int> slot{tenant.estimate(), static_cast<int>(slots.size())};
    if (free_by_size.empty()) {
      slots.emplace_back();
    } else {
      auto best = free_by_size.lower_bound(slot.first);
      if (best == free_by_size.end()) --best;
      slot = {std::max(slot.first, best->first), best->second};
      free_by_size.erase(best);
    }
    busy_until.emplace(tenant.last, slot);
    for (const ByteCount& size : tenant.sizes) add_size(slots[slot.second], size);
    for (const int storage : tenant.storages) placements[storage].number = slot.second;
  }
  return slots;
}

// Replaces the tenants that have one size, with the same factors, by one in which they are packed.
void pack_alike(std::vector<Tenant>& tenants, std::vector<Placement>& placements, const MemoryRules& rules) {
  std::map<std::vector<uint64_t>, std::vector<Tenant>> groups;
  std::erase_if(tenants, [&](const Tenant& tenant) {
    if (tenant.sizes.size() != 1 || tenant.sizes[0].bytes < kMinPackedUnit) return false;
    std::vector<uint64_t> key;
    for (const Expr& factor : tenant.sizes[0].factors) key.push_back(factor.id());
    groups[key].push_back(tenant);
    return true;
  });
  for (const auto& [key, members] : groups) {
    Tenant all = members[0];
    all.storages.clear();
    std::vector<Block> blocks;
    for (const Tenant& member : members) blocks.push_back({member.first, member.last, member.sizes[0].bytes});
    all.sizes[0].bytes = pack_blocks(blocks, rules.alignment, rules.suits_threads);
    for (size_t i = 0; i < members.size(); ++i) {
      all.first = std::min(all.first, members[i].first);
      all.last = std::max(all.last, members[i].last);
      all.storages.push_back(members[i].storages[0]);
      placements[members[i].storages[0]].offset = {blocks[i].offset, all.sizes[0].factors};
    }
    tenants.push_back(all);
  }
}

int64_t upper_bound(const ByteCount& size) {
  Ints factors = {size.bytes};
  for (const Expr& factor : size.factors) factors.push_back(std::max<int64_t>(0, factor.range().high));
  return element_count(factors);
}

}  // namespace

ByteCount bytes_of(const Value* tensor) {
  Ints fixed = {byte_size(tensor->dtype())};
  ByteCount count;
  for (const Expr& size : tensor->shape()) {
    // The parts of a product of sizes count apart, so that a tensor and its reshape have the same factors.
    const auto is_natural = [](const Expr& part) { return part.range().low >= 0; };
    const bool splits = size.is(ExprKind::Mul) && std::all_of(size.args().begin(), size.args().end(), is_natural);
    for (const Expr& factor : splits ? size.args() : Exprs{size}) {
      if (factor.is_constant()) {
        fixed.push_back(std::max<int64_t>(0, *factor.as_int()));
      } else {
        count.factors.push_back(factor);
      }
    }
  }
  std::sort(count.factors.begin(), count.factors.end(), [](const Expr& a, const Expr& b) { return a.id() < b.id(); });
  count.bytes = std::min(element_count(fixed), kTooManyBytes);
  if (count.bytes == 0) count.factors.clear();
  return count;
}

MemoryPlan plan_memory(const Function& function, const std::vector<Storage>& storages, const MemoryRules& rules) {
  bool inputs_are_bounded = true;
  for (const Input& input : function.inputs) {
    for (const Expr& size : input.value->shape()) inputs_are_bounded &= size.range().high < kMaxSize;
  }
  MemoryPlan plan{.margin = rules.margin};
  plan.placements.resize(storages.size());
  std::vector<Block> blocks;
  std::vector<int> fixed;
  std::vector<Tenant> sized;
  std::vector<Tenant> growing;
  for (int i = 0; i < storages.size(); ++i) {
    Tenant tenant{storages[i].first, storages[i].last, {}, {i}};
    int64_t bound = 0;
    bool is_bounded = true;
    bool is_sized = true;
    for (const Value* tensor : storages[i].tensors) {
      const ByteCount size = bytes_of(tensor);
      add_size(tenant.sizes, size);
      bound = std::max(bound, upper_bound(size));
      // A kernel that sets a size allocates the result itself.
      const bool is_allocated_by_kernel = is_made_by(tensor, OpKind::Call) && tensor->owns_a_size();
      is_bounded &= !is_allocated_by_kernel &&
                    (size.factors.empty() ||
                     upper_bound(size) < (inputs_are_bounded ? kMaxStatedBound - 1 : kMaxIncidentalBound));
      is_sized &= !is_allocated_by_kernel && follows_from_input_sizes(size.factors);
    }
    Placement& placement = plan.placements[i];
    placement.kind = is_bounded ? Placement::Kind::Fixed : is_sized ? Placement::Kind::Sized : Placement::Kind::Growing;
    if (is_bounded) {
      placement.bytes = bound;
      blocks.push_back({tenant.first, tenant.last, bound + 2 * plan.margin});
      fixed.push_back(i);
    } else {
      (is_sized ? sized : growing).push_back(tenant);
    }
  }
  if (rules.margin == 0) pack_alike(sized, plan.placements, rules);
  plan.slots = assign_slots(sized, plan.placements);
  plan.buffer_count = static_cast<int>(assign_slots(growing, plan.placements).size());
  const int64_t records = align_up(plan.buffer_count * kBufferRecordBytes, rules.alignment);
  plan.fixed_bytes = records + (rules.suits_threads ? pack_blocks(blocks, rules.alignment, true)
                                                    : pack_blocks_tightly(blocks, rules.alignment));
  for (size_t i = 0; i < fixed.size(); ++i)
    plan.placements[fixed[i]].offset.bytes = records + blocks[i].offset + rules.margin;
  return plan;
}

}  // namespace ingot::lowering
