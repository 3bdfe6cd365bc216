// Names are looked up scope by scope, local functions are inlined, and every other node goes to its row of the op
// table.
#include "compiler/frontend/onnx/translator.h"

#include <fmt/core.h>

#include "compiler/frontend/custom_call.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/onnx/branches.h"
#include "compiler/frontend/onnx/element_types.h"
#include "compiler/frontend/onnx/op_table.h"
#include "compiler/frontend/onnx/quantized.h"

namespace ingot::onnx {

using namespace ir;

namespace {

void bind_outputs(Scope& scope, const Node& node, const Items& results) {
  for (size_t n = 0; n < node.outputs.size() && n < results.size(); ++n) {
    // An input that cuts the graph keeps its place.
    if (!node.outputs[n].empty()) scope.items.try_emplace(node.outputs[n], results[n]);
  }
}

// The Item::has_true_rank of an op's result, or null. What does not pass on to it is checked here.
Expr pass_on_rank_condition(OpContext& ctx, bool is_elementwise) {
  const Item* squeezed = nullptr;
  for (int n = 0; n < ctx.input_count(); ++n) squeezed = ctx.item(n).has_true_rank ? &ctx.item(n) : squeezed;
  if (!squeezed) return {};
  for (int n = 0; n < ctx.input_count(); ++n) {
    const Item& other = ctx.item(n);
    is_elementwise &= !other.value || other.value->rank() == 0 || other.value->shape() == squeezed->value->shape();
  }
  if (is_elementwise) return squeezed->has_true_rank;
  for (int n = 0; n < ctx.input_count(); ++n) require_true_rank(ctx, ctx.item(n));
  return {};
}

class Deeper {
 public:
  explicit Deeper(int& depth) : depth_(depth) {
    if (depth_ > 2 * kMaxNesting)
      throw UserError(fmt::format("the model's branches nest more than {} deep", kMaxNesting));
    ++depth_;
  }
  Deeper(const Deeper&) = delete;
  Deeper& operator=(const Deeper&) = delete;
  ~Deeper() { --depth_; }

 private:
  int& depth_;
};

}  // namespace

Translator::Translator(const Model& model, const CustomOps& custom_ops, TensorReader& reader, Builder& builder,
                       int64_t node_count)
    : model_(model), custom_ops_(custom_ops), reader_(reader), b_(&builder), budget_(node_count) {}

Items Translator::run(Scope& scope, std::span<const Node* const> nodes, const std::vector<std::string>& outputs,
                      Continuation rest) {
  const Deeper deeper(depth_);
  for (size_t n = 0; n < nodes.size(); ++n) {
    try {
      bind_outputs(scope, *nodes[n], import_node(scope, *nodes[n]));
    } catch (const RanksDiffer& error) {
      if (error.node != nodes[n]) throw;
      return run_in_each_branch(scope, nodes.subspan(n), outputs, rest);
    }
  }
  Items results;
  for (const std::string& name : outputs) results.push_back(look_up(scope, name, nullptr));
  return rest(results);
}

// For an If whose branches give different ranks, as PyTorch's `squeeze` does: each takes its own copy of the nodes
// after it.
Items Translator::run_in_each_branch(const Scope& scope, std::span<const Node* const> nodes,
                                     const std::vector<std::string>& outputs, Continuation rest) {
  const Node& node = *nodes[0];
  OpContext ctx(*this, scope, node, {look_up(scope, node.inputs[0], &node)});
  return import_branches(ctx, [&](const Items& results) {
    Scope after{scope.graph, scope.frame, &scope};
    bind_outputs(after, node, results);
    return run(after, nodes.subspan(1), outputs, rest);
  });
}

Items Translator::run_graph(Scope scope, const Items& arguments, Continuation rest) {
  const Graph& graph = scope.graph;
  for (size_t n = 0; n < graph.inputs.size(); ++n) {
    const std::string& name = graph.inputs[n].name;
    if (n < arguments.size() || !graph.initializers.contains(name))
      scope.items[name] = n < arguments.size() ? arguments[n] : Item();
  }
  const std::vector<std::string> outputs = names_of(graph.outputs);
  const auto [entry, is_new] = live_.try_emplace(&graph);
  if (is_new) entry->second = live_nodes(graph, outputs);
  return run(scope, entry->second, outputs, rest);
}

Item Translator::constant(const StoredTensor& tensor) {
  if (const auto found = constants_.find(&tensor); found != constants_.end()) return found->second;
  Item item = Item::of(b_->constant(reader_.read(tensor)));
  item.has_four_bits = has_four_bits(element_type_of(tensor));
  return constants_[&tensor] = item;
}

int Translator::random_state(const std::string& name, uint64_t seed) {
  std::vector<State>& states = b_->program().states;
  const auto [entry, is_new] = random_states_.emplace(name, states.size());
  if (is_new) {
    states.push_back(
        {.name = name, .initial = Array::from_ints(DType::U64, {1}, {static_cast<int64_t>(seed)}), .is_random = true});
  }
  return entry->second;
}

Item Translator::look_up(const Scope& scope, const std::string& name, const Node* user) {
  if (name.empty()) return {};
  for (const Scope* around = &scope; around; around = around->outer) {
    if (const auto found = around->items.find(name); found != around->items.end()) return found->second;
    if (around->outer && &around->outer->graph == &around->graph) continue;
    const auto& initializers = around->graph.initializers;
    if (const auto found = initializers.find(name); found != initializers.end()) return constant(found->second);
  }
  throw UserError(fmt::format("the model is damaged: nothing makes '{}', which {}", name,
                              user ? describe(*user) + " needs" : "is an output"));
}

Items Translator::import_node(const Scope& scope, const Node& node) {
  if (!budget_.spend(!subgraphs_of(node).empty())) {
    throw UserError(fmt::format("the loops and branches around {} take too long to import", describe(node)))
        .help("fix the sizes of the inputs with --input NAME=DIMS, or nest fewer loops");
  }
  Items inputs;
  for (const std::string& name : node.inputs) inputs.push_back(look_up(scope, name, &node));
  const CustomOp* custom = custom_op_of(node, custom_ops_);
  if (const LocalFunction* function = custom ? nullptr : model_.function_of(node))
    return call_function(scope, node, *function, inputs);

  OpContext ctx(*this, scope, node, std::move(inputs));
  if (node.outputs.size() > kMaxNodeOutputs) ctx.fail(fmt::format("it has more than {} outputs", kMaxNodeOutputs));
  const OpEntry* entry = custom ? nullptr : op_table().find(node.op);
  const Expr has_true_rank = pass_on_rank_condition(ctx, entry && entry->is_elementwise);
  if (custom) {
    call_custom_op(ctx, *custom, [&](const std::string& name) { return ctx.attribute_as_array(name); });
    return ctx.outputs();
  }
  if (entry->keeps_levels) {
    import_on_levels(ctx, entry->import);
  } else {
    entry->import(ctx);
  }
  ctx.require_finished();
  Items outputs = ctx.outputs();
  if (has_true_rank) outputs.at(0).has_true_rank = has_true_rank;
  return outputs;
}

Items Translator::call_function(const Scope& scope, const Node& node, const LocalFunction& function,
                                const Items& arguments) {
  if (arguments.size() > function.body.inputs.size() || node.outputs.size() > function.body.outputs.size()) {
    throw UserError(fmt::format("{}: it has more inputs or outputs than its function", describe(node)));
  }
  CallFrame frame{function.opsets, {}, scope.frame.prefix + node.name + "/"};
  for (const auto& [name, attribute] : function.defaults) frame.attributes[name] = &attribute;
  for (const auto& [name, attribute] : node.attributes) {
    if (const Attribute* given = resolve_attribute(scope.frame, attribute)) frame.attributes[name] = given;
  }
  return run_graph({function.body, frame}, arguments);
}

}  // namespace ingot::onnx
