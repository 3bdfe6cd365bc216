// Greedy non-maximum suppression. Candidates wait in a heap, so only those that are reached get sorted.
#pragma once

#include "runtime/call.h"
#include "runtime/heap.h"

namespace ingot::rt {
namespace {

// Intersection over union with the boxes kept so far, which are stored by coordinate so that a block of them is
// compared at once. The rest of the last block holds empty boxes.
class BoxOverlaps {
 public:
  // `boxes` is f32[groups, count, 4]: the least y and x, then the greatest.
  bool prepare(Call& call, int64_t limit) {
    boxes_ = &call.operands[0];
    blocks_ = call.temporary<Block>(limit / kLanes + 1);
    return blocks_ != nullptr;
  }

  // Consecutive problems may share one group of boxes.
  void begin(int64_t problem, int64_t problems) {
    group_ = boxes_->data<float>() + problem / (problems / boxes_->size(0)) * boxes_->size(1) * 4;
  }

  void keep(int32_t box, const int32_t*, int32_t slot) {
    Block& block = blocks_[slot / kLanes];
    if (slot % kLanes == 0) block = {};
    for (int side = 0; side < 4; ++side) block.sides[side][slot % kLanes] = group_[int64_t{box} * 4 + side];
  }

  float with_kept(int32_t box, int32_t slot) const {
    const float overlap = overlap_of(group_ + int64_t{box} * 4, blocks_[slot / kLanes], slot % kLanes);
    return overlap > 0 ? overlap : 0;
  }

  bool any_above(int32_t box, int32_t kept, float threshold) const {
    for (int32_t first = 0; first < kept; first += kLanes) {
      const Block& block = blocks_[first / kLanes];
      int found = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        found |= overlap_of(group_ + int64_t{box} * 4, block, lane) > threshold ? -1 : 0;
      }
      if (found != 0) return true;
    }
    return false;
  }

 private:
  static constexpr int kLanes = 32;
  struct Block {
    float sides[4][kLanes];
  };

  static float larger(float a, float b) { return a > b ? a : b; }
  static float smaller(float a, float b) { return a < b ? a : b; }

  // NaN if both boxes are empty.
  static float overlap_of(const float* box, const Block& block, int lane) {
    const float top = block.sides[0][lane], left = block.sides[1][lane];
    const float bottom = block.sides[2][lane], right = block.sides[3][lane];
    const float height = smaller(box[2], bottom) - larger(box[0], top);
    const float width = smaller(box[3], right) - larger(box[1], left);
    // (x + |x|) / 2 is max(x, 0) in a form that compilers vectorise without fast-math.
    const float shared = (height + __builtin_fabsf(height)) * (width + __builtin_fabsf(width)) * 0.25f;
    return shared / ((box[2] - box[0]) * (box[3] - box[1]) + (bottom - top) * (right - left) - shared);
  }

  const Tensor* boxes_ = nullptr;
  const float* group_ = nullptr;
  Block* blocks_ = nullptr;
};

// Overlaps that the graph gives, as f32[count, count].
class GivenOverlaps {
 public:
  bool prepare(Call& call, int64_t) {
    overlaps_ = &call.operands[0];
    return true;
  }
  void begin(int64_t, int64_t) {}
  void keep(int32_t, const int32_t* kept, int32_t) { kept_ = kept; }
  float with_kept(int32_t box, int32_t slot) const {
    return overlaps_->data<float>()[box * overlaps_->size(1) + kept_[slot]];
  }
  bool any_above(int32_t box, int32_t kept, float threshold) const {
    while (kept > 0 && !(with_kept(box, kept - 1) > threshold)) --kept;
    return kept > 0;
  }

 private:
  const Tensor* overlaps_ = nullptr;
  const int32_t* kept_ = nullptr;
};

// boxes or overlaps, scores f32[problems, count], f32[3] (overlap threshold, score threshold, sigma)
// -> boxes i32[problems, limit], scores f32[problems, limit], both padded with zeros, and kept i32[problems].
// With a positive sigma any overlap lowers a score, and the box then queues again.
template <typename Overlaps>
Status suppress(Call& call) {
  struct Candidate {
    float score;
    int32_t box;
    int32_t compared;
  };
  const auto better = [](const Candidate& a, const Candidate& b) {
    return a.score > b.score || (a.score == b.score && a.box < b.box);
  };
  const int64_t problems = call.operands[1].size(0);
  const int64_t count = call.operands[1].size(1);
  const int64_t limit = call.results[0].size(1);
  const float* settings = call.operands[2].data<float>();
  const float overlap_threshold = settings[0], score_threshold = settings[1], sigma = settings[2];
  Overlaps overlaps;
  auto* queue = call.temporary<Candidate>(count);
  if (queue == nullptr || !overlaps.prepare(call, limit)) return call.out_of_memory();

  for (int64_t problem = 0; problem < problems; ++problem) {
    const float* scores = call.operands[1].data<float>() + problem * count;
    int32_t* kept_boxes = call.results[0].data<int32_t>() + problem * limit;
    float* kept_scores = call.results[1].data<float>() + problem * limit;
    overlaps.begin(problem, problems);
    int64_t waiting = 0;
    for (int32_t box = 0; box < count; ++box) {
      if (scores[box] > score_threshold) queue[waiting++] = {scores[box], box, 0};
    }
    build_heap(queue, waiting, better);

    int32_t kept = 0;
    while (kept < limit && waiting > 0) {
      Candidate& best = queue[0];
      const float score = best.score;
      for (int32_t slot = kept - 1; sigma > 0 && slot >= best.compared && best.score > score_threshold; --slot) {
        const float overlap = overlaps.with_kept(best.box, slot);
        if (overlap > 0) best.score *= __builtin_expf(-0.5f / sigma * overlap * overlap);
      }
      best.compared = kept;
      if (best.score == score && !overlaps.any_above(best.box, kept, overlap_threshold)) {
        overlaps.keep(best.box, kept_boxes, kept);
        kept_boxes[kept] = best.box;
        kept_scores[kept++] = score;
      }
      if (best.score == score || !(best.score > score_threshold)) best = queue[--waiting];
      sift_down(queue, waiting, 0, better);
    }
    call.results[2].data<int32_t>()[problem] = kept;
    for (; kept < limit; ++kept) {
      kept_boxes[kept] = 0;
      kept_scores[kept] = 0;
    }
  }
  return kOk;
}

inline Status suppress_boxes(Call& call) { return suppress<BoxOverlaps>(call); }
inline Status suppress_overlaps(Call& call) { return suppress<GivenOverlaps>(call); }

}  // namespace
}  // namespace ingot::rt
