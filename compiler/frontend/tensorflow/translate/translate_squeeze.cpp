// tf.squeeze without axes drops a free axis whenever its size is 1, so the result's rank is known only at run time.
// What follows the op decides how that is imported:
//
//   only elementwise ops and reshapes   the axis stays, since no value depends on it
//   an op that needs the axis           the op's importer fails the call at size 1, as TensorFlow would a little later
//   anything else                       an Either, so that later ops are imported for both ranks
#include <algorithm>
#include <set>

#include "compiler/frontend/tensorflow/structure/op_kinds.h"
#include "compiler/frontend/tensorflow/translate/translator.h"

namespace ingot::tf {

using namespace ir;
using Kind = Item::Kind;

namespace {

// Each doubles the number of times that later ops are imported.
constexpr int kMostOptionalAxes = 3;

enum class Need : uint8_t { Nothing, BothRanks, TheAxis };

bool needs_fixed_rank(std::string_view op) {
  return op == "MatMul" || op == "_FusedMatMul" || op.starts_with("Conv") || op.starts_with("DepthwiseConv") ||
         op.starts_with("FusedBatchNorm") || op.starts_with("MaxPool") || op.starts_with("AvgPool");
}

class Followers {
 public:
  // `shape` has the free axes that may be squeezed.
  Followers(const Plan& plan, const Shape& shape)
      : plan_(plan),
        only_first_is_free_(std::all_of(shape.begin() + 1, shape.end(), std::mem_fn(&Expr::is_constant))),
        last_is_fixed_(shape.back().is_constant()) {}

  Need need_after(int squeeze) const {
    const FlatGraph& graph = plan_.graph;
    std::multimap<uint64_t, std::pair<int, int>> uses;
    for (int id = 0; id < graph.size(); ++id) {
      for (int k = 0; k < std::ssize(graph[id].inputs); ++k) uses.emplace(graph[id].inputs[k].key(), std::pair(id, k));
    }
    std::set<uint64_t> carried;
    for (const Loop& loop : graph.loops) {
      for (const LoopVariable& variable : loop.variables) carried.insert({variable.initial.key(), variable.next.key()});
    }
    Need need = Need::Nothing;
    std::set<uint64_t> seen;
    for (std::vector<Edge> work = {{squeeze}}; !work.empty();) {
      const auto [first, last] = uses.equal_range(work.back().key());
      if (carried.contains(work.back().key())) need = Need::BothRanks;
      work.pop_back();
      for (auto use = first; use != last; ++use) {
        const auto [id, position] = use->second;
        const FlatNode& user = graph[id];
        const bool is_op = user.role == Role::Op;
        if (user.role == Role::Token || (is_op && user.def->op == "Reshape" && position == 0)) continue;
        if (is_op && needs_fixed_rank(user.def->op) && plan_.guards.of(id) == plan_.guards.of(squeeze))
          return Need::TheAxis;
        if (!passes_axes_on(user, position)) {
          need = Need::BothRanks;
        } else if (const Edge next{id, is_op ? 0 : position}; seen.insert(next.key()).second) {
          work.push_back(next);
        }
      }
    }
    return need;
  }

 private:
  bool passes_axes_on(const FlatNode& user, int position) const {
    if (user.role != Role::Op) return user.role == Role::Forward || user.role == Role::Read;
    const std::string& op = user.def->op;
    if (op == "Softmax" || op == "LogSoftmax") return last_is_fixed_;
    if (!is_elementwise(op)) return false;
    // Broadcasting lines operands up from the right, so a first axis of size 1 changes nothing.
    for (int other = 0; other < std::ssize(user.inputs) && !only_first_is_free_; ++other) {
      const Node& source = *plan_.graph[plan_.sources.of(user.inputs[other]).node].def;
      if (other != position && (source.op != "Const" || !source.get<TensorAttr>("value").shape.empty())) return false;
    }
    return true;
  }

  const Plan& plan_;
  bool only_first_is_free_, last_is_fixed_;
};

// The tensor with each subset of its free axes from `axis` on dropped, under the condition that their sizes are 1.
Item either_rank(Builder& b, Value* tensor, const Shape& shape, size_t axis) {
  while (axis < shape.size() && shape[axis].is_constant()) ++axis;
  if (axis == shape.size()) return Item::tensor(tensor);
  Shape without = shape;
  without.erase(without.begin() + static_cast<ptrdiff_t>(axis));
  const Expr is_one = b.uniform(equal(shape[axis], 1));
  // Each reshape is valid only on its own side.
  Value* dropped = nullptr;
  Region if_one = b.record(is_one, [&] { dropped = b.reshape(tensor, without); });
  if_one.yields = {dropped};
  Region otherwise = b.record(~is_one, [] {});
  otherwise.yields = {nullptr};
  dropped = b.make_if(is_one, std::move(if_one), std::move(otherwise))[0];
  Item either{Kind::Either, b.scalar(is_one)};
  either.parts = {either_rank(b, tensor, shape, axis + 1), either_rank(b, dropped, without, axis)};
  return either;
}

}  // namespace

std::optional<Item> Translator::squeeze_free_axes(int id, const std::vector<Item>& inputs) {
  const FlatNode& node = graph_[id];
  if (node.role != Role::Op || node.def->op != "Squeeze" || custom_ops_.contains("Squeeze") || inputs.size() != 1 ||
      !node.def->get("squeeze_dims", Ints{}).empty()) {
    return std::nullopt;
  }
  const Item input = settled(inputs[0], id);
  if (!input.is(Kind::Tensor)) return std::nullopt;
  Shape shape = b_.resolve(input.value->shape());
  std::erase(shape, Expr(1));
  const auto free_count = std::ranges::count_if(shape, std::not_fn(&Expr::is_constant));
  if (free_count == 0) return std::nullopt;

  const Need need = Followers(plan_, shape).need_after(id);
  if (need == Need::Nothing) return Item::tensor(b_.reshape(input.value, shape));
  if (need == Need::TheAxis || free_count > kMostOptionalAxes || !resources_.try_both_ranks()) return std::nullopt;
  std::ranges::copy_if(shape, std::back_inserter(squeezed_sizes_), std::not_fn(&Expr::is_constant));
  return either_rank(b_, b_.reshape(input.value, shape), shape, 0);
}

Item Translator::with_squeezed_axes(const Item& item, int user) {
  if (!item.is(Kind::Either)) return item;
  const Expr condition = b_.uniform(load(item.value));
  const auto is_the_size = [&](const Expr& size) { return b_.uniform(equal(size, 1)) == condition; };
  const Item* kept = &item;
  while (kept->is(Kind::Either)) kept = &kept->parts[0];
  if (std::ranges::none_of(squeezed_sizes_, is_the_size) || !kept->is(Kind::Tensor)) return item;
  const Shape kept_shape = b_.resolve(kept->value->shape());
  const auto found = std::ranges::find_if(kept_shape, is_the_size);

  const Edge scratch{user, kScratchPort};
  const Cells::Mark start = cells_.mark();
  const auto side = [&](bool is_squeezed) {
    Item part = with_squeezed_axes(item.parts[is_squeezed], user);
    if (part.is(Kind::Tensor) && part.value->rank() < std::ssize(kept_shape)) {
      Shape shape = part.value->shape();
      const auto axis = std::min(found == kept_shape.end() ? 0 : found - kept_shape.begin(), std::ssize(shape));
      shape.insert(shape.begin() + axis, kept_shape.size() - shape.size(), 1);
      part.value = b_.reshape(part.value, shape);
    }
    cells_.set(scratch, part);
  };
  branch(user, condition, side, [](Edge) { return true; });
  Item joined = cells_.get(scratch);
  cells_.roll_back(start);
  return joined;
}

}  // namespace ingot::tf
