// When each tensor's contents are needed. Ops and the ends of regions are numbered in program order.
#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/ir/program.h"

namespace ingot::lowering {

using namespace ir;

// The tensor that a reshape is a view of, or else the tensor itself. Uses of a view count as uses of it.
const Value* owner_of(const Value* tensor);

class Liveness {
 public:
  explicit Liveness(const Function& function);

  int position(const Op& op) const { return starts_.at(&op); }
  // Where its yields are read.
  int end(const Region& region) const { return ends_.at(&region); }
  int definition(const Value* tensor) const;
  // A use in a loop that the tensor comes from outside of lasts to the end of that loop.
  int last_use(const Value* tensor) const;
  // Whether no path from `position` reaches another use.
  bool dies_at(const Value* tensor, int position) const;
  bool is_written_between(int state, int first, int last) const;

 private:
  // A region, or a whole loop.
  struct Span {
    int parent = -1;
    int first = 0;
    int last = 0;
    bool is_loop = false;
    // For the first side of a branch, the end of the second: what lies between cannot follow.
    int skips_to = 0;
  };

  int advance(int span);
  int open(int parent, bool is_loop);
  void walk(const Region& region, int span);
  void use(const Value* tensor, int position);

  std::vector<Span> spans_;
  std::vector<int> span_at_;
  std::unordered_map<const Op*, int> starts_;
  std::unordered_map<const Region*, int> ends_;
  std::unordered_map<const Value*, int> definitions_;
  std::unordered_map<const Value*, std::vector<int>> uses_;
  std::unordered_map<int, std::vector<int>> state_writes_;
};

}  // namespace ingot::lowering
