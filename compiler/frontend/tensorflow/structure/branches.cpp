// Guards flow forward. An ordinary node needs all its inputs, so its guard is the union of theirs. A Merge needs any
// one input, so it keeps the conditions that all their guards share. If its inputs may all be dead at once, it gets one
// more condition, "some input arrived", which is computed at run time.
#include "compiler/frontend/tensorflow/structure/branches.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/frontend/limits.h"

namespace ingot::tf {
namespace {

constexpr int kAlways = 0;
constexpr int kNever = Guards::kNever;

bool holds(const Guard& guard, Literal literal) {
  return std::find(guard.begin(), guard.end(), literal) != guard.end();
}

// Whether at least one guard holds, whatever the predicates are. It tries both sides of one predicate after another,
// which may take exponential time, so it gives up and says no when `budget` runs out.
bool is_exhaustive(const std::vector<Guard>& guards, int64_t& budget, int depth = 0) {
  if (std::any_of(guards.begin(), guards.end(), [](const Guard& guard) { return guard.empty(); })) return true;
  budget -= std::ssize(guards);
  if (guards.empty() || budget < 0 || depth > kMaxNesting) return false;
  const Edge predicate = guards[0][0].predicate;
  for (const bool side : {false, true}) {
    std::vector<Guard> rest;
    for (const Guard& guard : guards) {
      if (!holds(guard, {predicate, !side})) std::erase(rest.emplace_back(guard), Literal{predicate, side});
    }
    if (!is_exhaustive(rest, budget, depth + 1)) return false;
  }
  return true;
}

class BranchFinder {
 public:
  BranchFinder(FlatGraph& graph, const Sources& sources, const std::set<int>& written)
      : graph_(graph), sources_(sources), written_(written) {}

  Guards run() {
    guards_.distinct = {{}};
    guards_.numbers.resize(graph_.size());
    for (const int id : topological_order(graph_)) {
      current_ = id;
      if (graph_[id].role == Role::Merge) {
        split_merge(id, false);
        continue;
      }
      if (graph_[id].role == Role::Switch) pin_predicate(id);
      guards_.numbers[id] = graph_[id].def->op == "ControlTrigger" ? kAlways : inherited(id);
    }
    for (Edge& output : graph_.outputs) require_alive(output);
    for (Loop& loop : graph_.loops) {
      if (guards_.is_never_alive(loop.node)) continue;
      require_alive(loop.condition);
      for (LoopVariable& variable : loop.variables) require_alive(variable.next);
    }
    return std::move(guards_);
  }

 private:
  int with_literal(int guard, Literal literal) {
    if (guard == kNever || holds(guards_.distinct[guard], {literal.predicate, !literal.side})) return kNever;
    if (holds(guards_.distinct[guard], literal)) return guard;
    const auto [entry, is_new] =
        extensions_.emplace(std::tuple(guard, literal.predicate.key(), literal.side), guards_.distinct.size());
    if (is_new) {
      Guard longer = guards_.distinct[guard];
      longer.push_back(literal);
      if (longer.size() > kMaxNesting) {
        throw error_at(graph_[current_], fmt::format("it is inside more than {} branches", kMaxNesting))
            .help("use tf.switch_case or a table instead of a long chain of conditions");
      }
      guards_.distinct.push_back(std::move(longer));
    }
    return entry->second;
  }

  // The guard under which both hold. Guards are named by their positions in `distinct`.
  int both(int a, int b) {
    if (a == kNever || b == kNever) return kNever;
    if (a == b || b == kAlways) return a;
    if (a == kAlways) return b;
    if (const auto known = unions_.find({a, b}); known != unions_.end()) return known->second;
    // Extend the longer guard, so that the node lands in the same nest of branches as its neighbours.
    const bool a_is_deeper = guards_.distinct[a].size() >= guards_.distinct[b].size();
    int guard = a_is_deeper ? a : b;
    const Guard added = guards_.distinct[a_is_deeper ? b : a];
    for (const Literal literal : added) guard = with_literal(guard, literal);
    return unions_[{a, b}] = guard;
  }

  int guard_of(Edge edge, int frame) {
    const FlatNode& producer = graph_[edge.node];
    if (producer.frame != frame) return kAlways;
    const int guard = guards_.numbers[edge.node];
    if (producer.role != Role::Switch) return guard;
    return with_literal(guard, {sources_.of(producer.inputs[1]), edge.port == 1});
  }

  int inherited(int id) {
    const FlatNode& node = graph_[id];
    int guard = kAlways;
    for (const int input : node.after) {
      if (graph_[input].frame == node.frame) guard = both(guard, guards_.numbers[input]);
    }
    for (const Edge input : node.inputs) guard = both(guard, guard_of(input, node.frame));
    return guard;
  }

  int add(int like, Role role, int guard, std::vector<Edge> inputs = {}) {
    guards_.numbers.push_back(guard);
    const int id = graph_.add_beside(like, role, std::move(inputs));
    graph_[id].target = like;
    return id;
  }

  // If the predicate is a variable that the graph writes, reads it once, so that all Switches on it agree.
  void pin_predicate(int id) {
    const Edge predicate = graph_[id].inputs[1];
    if (!written_.contains(sources_.of(predicate).node)) return;
    const auto [entry, is_new] = pinned_.emplace(predicate.key(), graph_.size());
    if (is_new) {
      const int read = add(id, Role::Read, kAlways, {predicate});
      graph_[read].after = graph_[id].after;
      guards_.numbers[read] = inherited(read);
    }
    graph_[id].inputs[1] = {entry->second};
  }

  void split_merge(int id, bool must_be_alive) {
    const std::vector<Edge> inputs = std::move(graph_[id].inputs);
    graph_[id].inputs.clear();
    std::vector<int> feeds;
    std::vector<Guard> cases;
    for (size_t k = 0; k < inputs.size(); ++k) {
      const int guard = guard_of(inputs[k], graph_[id].frame);
      if (guard == kNever) continue;
      feeds.push_back(add(id, Role::Feed, guard, {inputs[k]}));
      graph_[feeds.back()].number = static_cast<int>(k);
      cases.push_back(guards_.distinct[guard]);
    }
    graph_[id].after.insert(graph_[id].after.end(), feeds.begin(), feeds.end());
    guards_.numbers[id] = kNever;
    if (feeds.empty()) return;

    int shared = kAlways;
    const Guard candidates = must_be_alive ? Guard() : cases[0];
    for (const Literal literal : candidates) {
      if (!std::all_of(cases.begin(), cases.end(), [&](const Guard& guard) { return holds(guard, literal); })) continue;
      shared = with_literal(shared, literal);
      for (Guard& guard : cases) std::erase(guard, literal);
    }
    guards_.numbers[id] = shared;
    int64_t budget = std::ssize(cases) * kMaxNesting;
    if (is_exhaustive(cases, budget)) return;

    const int undecided = add(id, Role::Undecided, shared);
    const int decided = add(id, Role::Decided, shared);
    graph_[decided].number = must_be_alive;
    graph_[decided].after = feeds;
    // The shared predicates must be known before the Undecided node, which has no input of its own.
    for (const Literal literal : guards_.distinct[shared]) graph_[undecided].after.push_back(literal.predicate.node);
    for (const int feed : feeds) graph_[feed].after.push_back(undecided);
    graph_[id].after.push_back(decided);
    if (!must_be_alive) guards_.numbers[id] = with_literal(shared, {{decided}, true});
  }

  // For an output or a loop variable: adds a run-time check if the value may be dead.
  void require_alive(Edge& edge) {
    current_ = edge.node;
    const int guard = guard_of(edge, graph_[edge.node].frame);
    if (guard == kAlways) return;
    if (guard == kNever) {
      throw error_at(graph_[edge.node], "it never has a value, since it needs both sides of one condition");
    }
    edge = {add(edge.node, Role::Merge, kAlways, {edge})};
    split_merge(edge.node, true);
  }

  FlatGraph& graph_;
  const Sources& sources_;
  const std::set<int>& written_;
  Guards guards_;
  int current_ = 0;
  std::map<std::tuple<int, uint64_t, bool>, int> extensions_;
  std::map<std::pair<int, int>, int> unions_;
  std::map<uint64_t, int> pinned_;
};

}  // namespace

Guards recover_branches(FlatGraph& graph, const Sources& sources, const std::set<int>& written_variables) {
  return BranchFinder(graph, sources, written_variables).run();
}

}  // namespace ingot::tf
