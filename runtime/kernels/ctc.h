// CTC prefix beam search. Prefixes form a tree, which gains a node only for a prefix that is in the beam when a
// step ends. Probabilities are logarithms, and the last class is the blank.
#pragma once

#include "runtime/call.h"
#include "runtime/heap.h"

namespace ingot::rt {
namespace {

class PrefixBeam {
 public:
  bool prepare(Call& call, int64_t steps, int64_t classes, int64_t width) {
    blank_ = static_cast<int32_t>(classes - 1);
    width_ = width;
    prefixes_ = call.temporary<Prefix>(multiply_sizes(steps, width) + 1);
    leaves_ = call.temporary<Leaf>(width);
    previous_ = call.temporary<Prefix*>(width);
    child_by_label_ = call.temporary<Prefix*>(classes);
    if (!prefixes_ || !leaves_ || !previous_ || !child_by_label_) return false;
    for (int64_t label = 0; label < classes; ++label) child_by_label_[label] = nullptr;
    return true;
  }

  void reset() {
    prefixes_[0] = {nullptr, nullptr, nullptr, -1, kNever, {0, 0, kLogZero}};
    prefix_count_ = 1;
    leaves_[0] = {0, prefixes_, nullptr, -1};
    size_ = 1;
  }

  void step(const double* classes) {
    const int64_t count = size_;
    for (int64_t i = 0; i < count; ++i) {
      previous_[i] = leaves_[i].prefix;
      previous_[i]->before = previous_[i]->now;
    }
    for (int64_t i = 0; i < count; ++i) leaves_[i].total = stay(*previous_[i], classes);
    build_heap(leaves_, size_, is_worse);
    for (int64_t i = 0; i < count; ++i) {
      if (is_candidate(previous_[i]->before.total)) extend(*previous_[i], classes);
    }
    unwind_heap(leaves_, size_, is_worse);
    for (int64_t i = 0; i < size_; ++i) {
      Leaf& leaf = leaves_[i];
      if (leaf.prefix != nullptr) continue;
      leaf.prefix = &prefixes_[prefix_count_++];
      *leaf.prefix = {leaf.parent, nullptr, leaf.parent->child, leaf.label, kNever, {leaf.total, kLogZero, leaf.total}};
      leaf.parent->child = leaf.prefix;
    }
  }

  int64_t size() const { return size_; }
  double log_probability(int64_t rank) const { return leaves_[rank].total; }

  // Writes the labels of a path so that they end at `end`, and returns where they start.
  int32_t* write_path(int64_t rank, bool merge_repeated, int32_t* end) const {
    int32_t following = -1;
    for (const Prefix* prefix = leaves_[rank].prefix; prefix->parent != nullptr; prefix = prefix->parent) {
      if (!merge_repeated || prefix->label != following) *--end = prefix->label;
      following = prefix->label;
    }
    return end;
  }

 private:
  // Of all paths that give a prefix, of those that end in a blank, and of those that end in its last label.
  struct Odds {
    double total, blank, label;
  };
  struct Prefix {
    Prefix *parent, *child, *sibling;
    int32_t label;
    Odds before, now;
  };
  // `prefix` is null for an extension that is not yet in the tree.
  struct Leaf {
    double total;
    Prefix *prefix, *parent;
    int32_t label;
  };
  static constexpr double kLogZero = -__builtin_inf();
  static constexpr Odds kNever = {kLogZero, kLogZero, kLogZero};

  static bool is_worse(const Leaf& a, const Leaf& b) { return a.total < b.total; }
  static bool in_beam(const Prefix* prefix) { return prefix != nullptr && prefix->now.total != kLogZero; }
  static double log_add(double a, double b) {
    if (a == kLogZero || b == kLogZero) return a > b ? a : b;
    return (a > b ? a : b) + __builtin_log1p(__builtin_exp(-__builtin_fabs(a - b)));
  }
  // A label repeats only across a blank.
  static double odds_of_adding(const Prefix& prefix, int32_t label) {
    return label == prefix.label ? prefix.before.blank : prefix.before.total;
  }
  bool is_candidate(double total) const { return total > kLogZero && (size_ < width_ || total > leaves_[0].total); }

  double stay(Prefix& prefix, const double* classes) const {
    Odds& now = prefix.now;
    if (in_beam(prefix.parent)) now.label = log_add(now.label, odds_of_adding(*prefix.parent, prefix.label));
    if (prefix.parent != nullptr) now.label += classes[prefix.label];
    now.blank = prefix.before.total + classes[blank_];
    return now.total = log_add(now.blank, now.label);
  }

  void extend(Prefix& prefix, const double* classes) {
    for (Prefix* child = prefix.child; child != nullptr; child = child->sibling) child_by_label_[child->label] = child;
    for (int32_t label = 0; label < blank_; ++label) {
      Prefix* child = child_by_label_[label];
      child_by_label_[label] = nullptr;
      if (in_beam(child)) continue;
      const double total = classes[label] + odds_of_adding(prefix, label);
      if (is_candidate(total)) {
        if (child != nullptr) child->now = {total, kLogZero, total};
        admit({total, child, &prefix, label});
      } else if (child != nullptr) {
        child->before = kNever;
      }
    }
  }

  void admit(const Leaf& leaf) {
    if (size_ == width_) {
      if (leaves_[0].prefix != nullptr) leaves_[0].prefix->now = kNever;
      leaves_[0] = leaf;
      sift_down(leaves_, size_, 0, is_worse);
      return;
    }
    int64_t position = size_++;
    for (; position > 0 && is_worse(leaf, leaves_[(position - 1) / 2]); position = (position - 1) / 2) {
      leaves_[position] = leaves_[(position - 1) / 2];
    }
    leaves_[position] = leaf;
  }

  int32_t blank_ = 0;
  int64_t width_ = 0;
  Prefix* prefixes_ = nullptr;
  int64_t prefix_count_ = 0;
  // The beam: best first between steps, and within one a heap with the worst at its root.
  Leaf* leaves_ = nullptr;
  int64_t size_ = 0;
  Prefix** previous_ = nullptr;
  Prefix** child_by_label_ = nullptr;
};

// log-probabilities f64[batch, steps, classes], lengths i32[batch], i64[2] (beam width, merge repeated)
// -> labels i32[batch, paths, steps], padded in front with -1, and log-probabilities f64[batch, paths].
inline Status ctc_beam_search(Call& call) {
  const Tensor& input = call.operands[0];
  const int64_t steps = input.size(1), classes = input.size(2), paths = call.results[0].size(1);
  const int64_t* settings = call.operands[2].data<int64_t>();
  PrefixBeam beam;
  if (!beam.prepare(call, steps, classes, settings[0])) return call.out_of_memory();
  for (int64_t item = 0; item < input.size(0); ++item) {
    beam.reset();
    for (int64_t t = 0; t < call.operands[1].data<int32_t>()[item]; ++t) {
      beam.step(input.data<double>() + (item * steps + t) * classes);
    }
    if (beam.size() < paths) return call.fail("the beam holds ", beam.size(), " paths, fewer than top_paths");
    for (int64_t rank = 0; rank < paths; ++rank) {
      int32_t* row = call.results[0].data<int32_t>() + (item * paths + rank) * steps;
      for (int32_t* start = beam.write_path(rank, settings[1] != 0, row + steps); start != row;) *--start = -1;
      call.results[1].data<double>()[item * paths + rank] = beam.log_probability(rank);
    }
  }
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
