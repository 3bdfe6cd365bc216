// Each node's children go to the first place near the end of the array where they all fit.
#include "compiler/frontend/tensorflow/ops/tokenisers/trie_builder.h"

#include <algorithm>
#include <span>

#include "runtime/text/trie.h"

namespace ingot::tf {
namespace {

using rt::Trie;

class TrieBuilder {
 public:
  std::vector<uint32_t> build(const std::map<std::string_view, int32_t>& entries) {
    std::vector<Entry> sorted(entries.begin(), entries.end());
    std::erase_if(sorted, [](const Entry& entry) {
      return entry.first.empty() || entry.first.find('\0') != std::string_view::npos;
    });
    if (sorted.empty()) return {};
    make_room(0);
    is_taken_[0] = is_base_[0] = true;
    for (pending_ = {{0, 0, sorted}}; !pending_.empty();) {
      const Node node = pending_.back();
      pending_.pop_back();
      place_children(node);
    }
    return std::move(units_);
  }

 private:
  using Entry = std::pair<std::string_view, int32_t>;
  // Holes further back than this are given up, which keeps the time linear.
  static constexpr uint32_t kSearchedUnits = 512;

  struct Node {
    uint32_t position, depth;
    // Those that start with the bytes that lead here.
    std::span<const Entry> entries;
  };

  // The children of one base lie in its block of 256 units.
  void make_room(uint32_t position) {
    const size_t size = std::max<size_t>(units_.size(), (position | 0xff) + 1);
    units_.resize(size);
    is_taken_.resize(size);
    is_base_.resize(size);
  }

  static bool is_short(uint32_t offset) { return offset < Trie::kIsValue >> Trie::kOffsetShift; }

  uint32_t find_base(uint32_t parent, const std::vector<uint8_t>& labels) {
    if (units_.size() > kSearchedUnits) first_free_ = std::max<uint32_t>(first_free_, units_.size() - kSearchedUnits);
    while (first_free_ < units_.size() && is_taken_[first_free_]) ++first_free_;
    for (uint32_t place = first_free_;; ++place) {
      if (place >= units_.size()) make_room(place);
      const uint32_t base = place ^ labels[0], offset = base ^ parent;
      // Two nodes with one base would find each other's children.
      if (is_base_[base] || (!is_short(offset) && (offset & 0xff) != 0)) continue;
      if (std::ranges::none_of(labels, [&](uint8_t label) { return is_taken_[base ^ label]; })) return base;
    }
  }

  void place_children(const Node& node) {
    std::vector<uint8_t> labels;
    std::vector<size_t> starts;
    for (size_t i = 0; i < node.entries.size(); ++i) {
      const std::string_view key = node.entries[i].first;
      const uint8_t label = node.depth < key.size() ? key[node.depth] : 0;
      if (!labels.empty() && labels.back() == label) continue;
      labels.push_back(label);
      starts.push_back(i);
    }
    starts.push_back(node.entries.size());
    const uint32_t base = find_base(node.position, labels), offset = base ^ node.position;
    is_base_[base] = true;
    units_[node.position] |=
        is_short(offset) ? offset << Trie::kOffsetShift : offset >> 8 << Trie::kOffsetShift | Trie::kHasLongOffset;
    if (labels[0] == 0) units_[node.position] |= Trie::kEndsKey;
    for (size_t n = 0; n < labels.size(); ++n) {
      const uint32_t position = base ^ labels[n];
      is_taken_[position] = true;
      units_[position] = labels[n] == 0 ? Trie::kIsValue | node.entries[0].second : labels[n];
      if (labels[n] != 0)
        pending_.push_back({position, node.depth + 1, node.entries.subspan(starts[n], starts[n + 1] - starts[n])});
    }
  }

  std::vector<uint32_t> units_;
  std::vector<bool> is_taken_, is_base_;
  uint32_t first_free_ = 0;
  std::vector<Node> pending_;
};

}  // namespace

std::vector<uint32_t> build_trie(const std::map<std::string_view, int32_t>& entries) {
  return TrieBuilder().build(entries);
}

}  // namespace ingot::tf
