// Reading a node's inputs and attributes.
#include "compiler/frontend/onnx/op_context.h"

#include <fmt/core.h>
#include <algorithm>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/onnx/element_types.h"
#include "compiler/frontend/onnx/op_table.h"
#include "compiler/tensor/shapes.h"

namespace ingot::onnx {

using namespace ir;

const Attribute* resolve_attribute(const CallFrame& frame, const Attribute& attribute) {
  if (attribute.reference.empty()) return &attribute;
  const auto given = frame.attributes.find(attribute.reference);
  return given == frame.attributes.end() ? nullptr : given->second;
}

OpContext::OpContext(Translator& translator, const Scope& scope, const Node& node, Items inputs)
    : translator_(translator), scope_(scope), node_(node), inputs_(std::move(inputs)), outputs_(node.outputs.size()) {
  set_origin();
}

int64_t OpContext::opset() const {
  const auto found = scope_.frame.opsets.find(node_.domain);
  if (found == scope_.frame.opsets.end() || found->second < 1) fail("the model names no opset for its domain");
  return found->second;
}

std::string OpContext::describe_node() const {
  return fmt::format("node '{}{}' ({})", scope_.frame.prefix, node_.name, node_.op);
}

void OpContext::set_origin() { translator_.builder().set_origins({{scope_.frame.prefix + node_.name, node_.op}}); }

const Item& OpContext::item(int index) const {
  static const Item absent;
  return index >= 0 && index < input_count() ? inputs_[index] : absent;
}

Value* OpContext::input(int index) {
  if (!has_input(index)) fail(fmt::format("input {} is missing", index));
  if (!item(index).is(Item::Kind::Tensor)) fail(fmt::format("input {} must be a tensor, and is a sequence", index));
  return item(index).value;
}

void OpContext::set_item(int index, Item item) {
  if (index < output_count()) outputs_[index] = std::move(item);
}

const Attribute* OpContext::find(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  read_attributes_.insert(&found->second);
  return resolve_attribute(scope_.frame, found->second);
}

void OpContext::fail_attribute(std::string_view name) const {
  fail(fmt::format("attribute '{}' {}", name, has(name) ? "has the wrong type" : "is missing"));
}

std::string_view OpContext::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  if (!has(name)) return *choices.begin();
  const auto& chosen = get<std::string>(name);
  const auto* found = std::ranges::find(choices, chosen);
  if (found == choices.end()) fail(fmt::format("attribute '{}' cannot be '{}'", name, chosen));
  return *found;
}

int OpContext::axis(std::string_view name, int64_t fallback, int rank) {
  return normalize_axis(*this, get<int64_t>(name, fallback), rank);
}

DType OpContext::dtype(std::string_view name, std::optional<DType> fallback) const {
  if (fallback && get<int64_t>(name, 0) == 0) return *fallback;
  const int64_t element_type = get<int64_t>(name);
  if (const auto known = to_dtype(element_type)) return *known;
  refuse(fmt::format("attribute '{}' has {}, a type that Ingot lacks", name, type_name(element_type)),
         "export the model with another type");
}

Array OpContext::attribute_as_array(std::string_view name) {
  const Attribute* attribute = find(name);
  if (!attribute) fail_attribute(name);
  const auto* value = &attribute->value;
  if (const auto* tensor = std::get_if<StoredTensor>(value)) return *translator_.constant(*tensor).value->constant;
  if (const auto* number = std::get_if<int64_t>(value)) return Array::from_ints(DType::I64, {}, {*number});
  if (const auto* number = std::get_if<double>(value)) return Array::from_doubles(DType::F32, {}, {*number});
  if (const auto* text = std::get_if<std::string>(value)) return Array::from_strings({}, {*text});
  if (const auto* list = std::get_if<Ints>(value)) return Array::from_ints(DType::I64, {std::ssize(*list)}, *list);
  if (const auto* list = std::get_if<std::vector<double>>(value))
    return Array::from_doubles(DType::F32, {std::ssize(*list)}, *list);
  const auto& texts = get<std::vector<std::string>>(name);
  return Array::from_strings({std::ssize(texts)}, texts);
}

void OpContext::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) find(name);
}

std::optional<Exprs> OpContext::ints(std::string_view name, int index) {
  if (has(name)) return to_shape(get<Ints>(name));
  return has_input(index) ? std::optional(input_ints(index)) : std::nullopt;
}

Items OpContext::run_subgraph(std::string_view name, const Items& arguments, int result_count, Continuation rest) {
  const Graph& graph = *get<std::shared_ptr<const Graph>>(name);
  if (arguments.size() > graph.inputs.size() || std::ssize(graph.outputs) < result_count) {
    refuse(fmt::format("its '{}' has {} inputs and {} outputs, and needs {} and {}", name, graph.inputs.size(),
                       graph.outputs.size(), arguments.size(), result_count),
           "the model is damaged: export it again");
  }
  Items results = translator_.run_graph({graph, scope_.frame, &scope_}, arguments, [&](const Items& outputs) {
    return rest({outputs.begin(), outputs.begin() + result_count});
  });
  set_origin();
  return results;
}

Value* OpContext::import_as(std::string_view op, Items operands) {
  if (outputs_.empty()) fail("it has no outputs");
  OpContext inner(translator_, scope_, node_, std::move(operands));
  op_table().find(op)->import(inner);
  read_attributes_.merge(inner.read_attributes_);
  return inner.outputs_.at(0).value;
}

// Nodes with the same seed give the same numbers, and nodes without one are independent.
int OpContext::random_state() {
  const std::string name = scope_.frame.prefix + node_.name + ":" + node_.outputs.at(0);
  uint64_t seed = 0;
  for (const char letter : has("seed") ? fmt::format("{}", get<double>("seed")) : name)
    seed = seed * 131 + static_cast<uint8_t>(letter);
  return translator_.random_state(name, seed);
}

void OpContext::require_finished() const {
  for (const auto& [name, attribute] : node_.attributes) {
    // Names that start with two underscores are reserved for tools' own notes.
    if (read_attributes_.contains(&attribute) || name.starts_with("__")) continue;
    refuse(fmt::format("attribute '{}' is not supported", name),
           fmt::format("export the model with an opset from 7 to {}, or bind the op with --custom-op", kNewestOpset));
  }
  for (int n = 0; n < output_count(); ++n) {
    const Item& output = outputs_[n];
    if (output.value && output.value->rank() > kMaxRank)
      fail(fmt::format("its result has more than {} axes", kMaxRank));
    if (wants_output(n) && output.is(Item::Kind::Absent) && !output.has_value) {
      refuse(fmt::format("output {} is not supported", n), "export the model for inference");
    }
  }
}

}  // namespace ingot::onnx
