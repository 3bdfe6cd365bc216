// The text of nodes, and the Switch, Merge, Enter and Exit wiring.
#include "tests/random_graphs/graph_writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::test {
namespace {

std::string attr(const std::string& key, const std::string& value) {
  return fmt::format(" attr {{ key: '{}' value {{ {} }} }}", key, value);
}

std::string dims(const Ints& sizes) {
  std::string text;
  for (const int64_t size : sizes) text += fmt::format(" dim {{ size: {} }}", size);
  return text;
}

std::string type_of(const Array& array) {
  return array.dtype() == DType::F32 ? kFloat : array.dtype() == DType::Bool ? kBool : kInt;
}

std::string node_of(const Tensor& tensor) { return tensor.name.substr(0, tensor.name.find(':')); }

}  // namespace

Tensor Tensor::port(int number, std::string its_type) const {
  return {fmt::format("{}:{}", node_of(*this), number), std::move(its_type), context};
}

std::string type_attr(const std::string& key, const std::string& type) { return attr(key, "type: " + type); }
std::string int_attr(const std::string& key, int64_t number) { return attr(key, fmt::format("i: {}", number)); }
std::string bool_attr(const std::string& key, bool truth) { return attr(key, fmt::format("b: {}", truth)); }
std::string string_attr(const std::string& key, const std::string& text) { return attr(key, "s: '" + text + "'"); }
std::string shape_attr(const std::string& key, const Ints& sizes) { return attr(key, "shape {" + dims(sizes) + " }"); }
std::string ints_attr(const std::string& key, const Ints& numbers) {
  return attr(key, "list { i: " + to_string(numbers) + " }");
}

std::string GraphWriter::emit(const std::string& op, const std::vector<std::string>& inputs, const std::string& attrs,
                              std::string name) {
  if (name.empty()) name = fmt::format("{}{}_{}", prefix_, op, ++count_);
  text_ += fmt::format("node {{ name: '{}' op: '{}'", name, op);
  for (const std::string& input : inputs) text_ += fmt::format(" input: '{}'", input);
  text_ += attrs + " }\n";
  return name;
}

Tensor GraphWriter::enter(const Tensor& outer, int context, bool is_constant) {
  std::vector<std::string> inputs = {outer.name};
  const std::string& pivot = contexts_[contexts_[context].parent].pivot;
  if (!pivot.empty()) inputs.push_back("^" + pivot);
  const std::string attrs = type_attr("T", outer.type) + string_attr("frame_name", contexts_[context].frame) +
                            bool_attr("is_constant", is_constant);
  return {emit("Enter", inputs, attrs), outer.type, context};
}

Tensor GraphWriter::capture(const Tensor& tensor, int context) {
  if (tensor.context == context) return tensor;
  Context& inner = contexts_[context];
  if (const auto known = inner.captured.find(tensor.name); known != inner.captured.end()) return known->second;
  const Tensor outer = capture(tensor, inner.parent);
  if (!inner.frame.empty()) return inner.captured[tensor.name] = enter(outer, context, true);
  const Tensor fork{emit("Switch", {outer.name, inner.predicate.name}, type_attr("T", outer.type)), "", context};
  return inner.captured[tensor.name] = fork.port(inner.side, outer.type);
}

Tensor GraphWriter::node(const std::string& op, const std::string& type, const Tensors& inputs,
                         const std::string& attrs, const Tensors& after) {
  std::vector<std::string> names;
  for (const Tensor& input : inputs) names.push_back(capture(input, current_).name);
  for (const Tensor& input : after) names.push_back("^" + this->op("Identity", {input}).name);
  const auto is_from_outside = [&](const Tensor& input) { return input.context != current_; };
  if (current_ != 0 && std::all_of(inputs.begin(), inputs.end(), is_from_outside)) {
    names.push_back("^" + contexts_[current_].pivot);
  }
  return {emit(op, names, attrs), type, current_};
}

Tensor GraphWriter::op(const std::string& op, const Tensors& inputs, const std::string& attrs,
                       const std::string& type) {
  return node(op, type.empty() ? inputs[0].type : type, inputs, type_attr("T", inputs[0].type) + attrs);
}

Tensor GraphWriter::constant(const Array& array) {
  const std::string type = type_of(array);
  std::string values;
  for (int64_t n = 0; n < array.size(); ++n) {
    values += fmt::format(" {}_val: {}", type == kFloat ? "float" : type == kBool ? "bool" : "int", array.double_at(n));
  }
  const std::string tensor =
      fmt::format("tensor {{ dtype: {} tensor_shape {{{} }}{} }}", type, dims(array.shape()), values);
  return node("Const", type, {}, type_attr("dtype", type) + attr("value", tensor));
}

Tensor GraphWriter::integers(const Ints& numbers) {
  return constant(Array::from_ints(DType::I32, {std::ssize(numbers)}, numbers));
}

Tensor GraphWriter::placeholder(const std::string& name, const std::string& type, const Ints& shape) {
  return {emit("Placeholder", {}, type_attr("dtype", type) + shape_attr("shape", shape), name), type};
}

Tensor GraphWriter::variable(const Array& initial) {
  const std::string dtype = type_attr("dtype", type_of(initial));
  const std::string shared_name = string_attr("shared_name", fmt::format("{}variable_{}", prefix_, count_));
  const Tensor handle = node("VarHandleOp", kResource, {}, dtype + shape_attr("shape", initial.shape()) + shared_name);
  initialisers_.push_back(node("AssignVariableOp", "", {handle, constant(initial)}, dtype).name);
  return handle;
}

void GraphWriter::output(const std::string& name, const Tensor& tensor) {
  emit("Identity", {tensor.name}, type_attr("T", tensor.type), name);
}

Tensors GraphWriter::cond(const Tensor& predicate, FunctionRef<Tensors(bool side)> branch) {
  const int outer = current_;
  const Tensor test = op("Identity", {predicate});
  const std::string fork = emit("Switch", {test.name, test.name}, type_attr("T", kBool));
  Tensors sides[2];
  for (const bool side : {true, false}) {
    const std::string pivot = emit("Identity", {fmt::format("{}:{:d}", fork, side)}, type_attr("T", kBool));
    contexts_.push_back({outer, "", test, side, pivot});
    current_ = static_cast<int>(contexts_.size()) - 1;
    for (const Tensor& result : branch(side)) sides[side].push_back(capture(result, current_));
    current_ = outer;
  }
  Tensors results;
  for (size_t k = 0; k < sides[0].size(); ++k) {
    const std::string& type = sides[0][k].type;
    const std::string attrs = type_attr("T", type) + int_attr("N", 2);
    results.push_back({emit("Merge", {sides[0][k].name, sides[1][k].name}, attrs), type, outer});
  }
  return results;
}

Tensors GraphWriter::loop(const Tensors& initial, FunctionRef<Tensor(const Tensors&)> condition,
                          FunctionRef<Tensors(const Tensors&)> body) {
  const int outer = current_;
  const int inner = static_cast<int>(contexts_.size());
  const std::string frame = fmt::format("{}frame_{}", prefix_, ++count_);
  contexts_.push_back({outer, frame});
  const auto next_name = [&](size_t k) { return fmt::format("{}/next_{}", frame, k); };
  Tensors merges, arguments, results;
  for (size_t k = 0; k < initial.size(); ++k) {
    const Tensor entered = enter(capture(initial[k], outer), inner, false);
    const std::string attrs = type_attr("T", entered.type) + int_attr("N", 2);
    merges.push_back({emit("Merge", {entered.name, next_name(k)}, attrs), entered.type, inner});
  }
  current_ = inner;
  contexts_[inner].pivot = merges[0].name;
  const Tensor test = node("LoopCond", kBool, {condition(merges)});
  for (const Tensor& merge : merges) {
    const Tensor fork = op("Switch", {merge, test});
    arguments.push_back(op("Identity", {fork.port(1, fork.type)}));
    results.push_back({op("Exit", {fork}).name, fork.type, outer});
  }
  contexts_[inner].pivot = arguments[0].name;
  const Tensors next = body(arguments);
  for (size_t k = 0; k < next.size(); ++k) {
    const std::vector<std::string> inputs = {capture(next[k], inner).name, "^" + contexts_[inner].pivot};
    emit("NextIteration", inputs, type_attr("T", next[k].type), next_name(k));
  }
  current_ = outer;
  return results;
}

}  // namespace ingot::test
