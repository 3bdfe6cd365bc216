#include "compiler/frontend/tensorflow/load/graph_proto.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/support/error.h"
#include "compiler/support/string_pool.h"

namespace ingot::tf {
namespace {

constexpr int kReferenceOffset = 100;

Bits listed_bits(const proto::Tensor& tensor, DType dtype, int index) {
  const auto float_bits = [](float value) { return Bits{std::bit_cast<uint32_t>(value)}; };
  switch (dtype) {
    case DType::Bool: return tensor.bool_val(index);
    case DType::I64: return tensor.int64_val(index);
    case DType::U32: return tensor.uint32_val(index);
    case DType::U64: return tensor.uint64_val(index);
    case DType::F16:
    case DType::BF16: return tensor.half_val(index);
    case DType::F32: return float_bits(tensor.float_val(index));
    case DType::F64: return std::bit_cast<Bits>(tensor.double_val(index));
    case DType::C64:
      return float_bits(tensor.scomplex_val(2 * index)) | float_bits(tensor.scomplex_val(2 * index + 1)) << 32;
    case DType::String: return intern_string(tensor.string_val(index));
    default: return tensor.int_val(index);
  }
}

// Strings are all their lengths, then all their bytes.
Array decode_content(std::string_view content, DType dtype, const Ints& shape) {
  const auto mismatch = [bytes = content.size(), dtype, &shape] {
    return UserError(fmt::format("a tensor of type {}{} cannot have {} bytes of content", to_string(dtype),
                                 ingot::to_string(shape), bytes));
  };
  Array array(dtype, shape);
  if (dtype == DType::String) {
    const auto lengths = take_varints(content, array.size());
    if (!lengths || !fill_strings(array, *lengths, content)) throw mismatch();
    return array;
  }
  if (array.byte_count() != std::ssize(content)) throw mismatch();
  std::memcpy(array.data(), content.data(), content.size());
  normalise_bools(array);
  return array;
}

// A scalar string, for decode_variant().
Array variant_bytes(const proto::Tensor& tensor) {
  if (tensor.variant_val().empty()) return decode_content(tensor.tensor_content(), DType::String, {});
  return Array::from_strings({}, {tensor.variant_val(0).SerializeAsString()});
}

TensorAttr take_tensor(proto::Tensor& source) {
  const auto tensor = std::make_shared<const proto::Tensor>(std::move(source));
  const DataType type = to_data_type(tensor->dtype());
  const Ints shape = to_sizes(tensor->tensor_shape());
  if (type == DataType::Variant && shape.empty()) return {type, shape, [=] { return variant_bytes(*tensor); }};
  return {type, shape, [=] { return decode_tensor(*tensor, require_dtype(type), shape); }};
}

Attrs take_attrs(google::protobuf::RepeatedPtrField<proto::AttrEntry>& entries);

FunctionAttr take_function_attr(proto::FunctionAttr& function) {
  return {function.name(), take_attrs(*function.mutable_attr())};
}

std::vector<Attr> take_list(proto::AttrList& list) {
  std::vector<Attr> items;
  for (const std::string& text : list.s()) items.push_back({text});
  for (const int64_t number : list.i()) items.push_back({number});
  for (const double number : list.f()) items.push_back({number});
  for (const bool flag : list.b()) items.push_back({flag});
  for (const int type : list.type()) items.push_back({to_data_type(static_cast<proto::DataType>(type))});
  for (const proto::Shape& shape : list.shape()) items.push_back({to_partial_shape(shape)});
  for (proto::Tensor& tensor : *list.mutable_tensor()) items.push_back({take_tensor(tensor)});
  for (proto::FunctionAttr& function : *list.mutable_func()) items.push_back({take_function_attr(function)});
  return items;
}

Attr take_attr(proto::Attr& attr) {
  switch (attr.value_case()) {
    case proto::Attr::kList: return {take_list(*attr.mutable_list())};
    case proto::Attr::kS: return {attr.s()};
    case proto::Attr::kI: return {int64_t{attr.i()}};
    case proto::Attr::kF: return {double{attr.f()}};
    case proto::Attr::kB: return {attr.b()};
    case proto::Attr::kType: return {to_data_type(attr.type())};
    case proto::Attr::kShape: return {to_partial_shape(attr.shape())};
    case proto::Attr::kTensor: return {take_tensor(*attr.mutable_tensor())};
    case proto::Attr::kPlaceholder: return {AttrPlaceholder{attr.placeholder()}};
    case proto::Attr::kFunc: return {take_function_attr(*attr.mutable_func())};
    default: return {};
  }
}

Attrs take_attrs(google::protobuf::RepeatedPtrField<proto::AttrEntry>& entries) {
  Attrs attrs;
  for (proto::AttrEntry& entry : entries) attrs[entry.key()] = take_attr(*entry.mutable_value());
  return attrs;
}

std::vector<Node> take_nodes(google::protobuf::RepeatedPtrField<proto::Node>& sources) {
  std::vector<Node> nodes;
  nodes.reserve(sources.size());
  for (proto::Node& node : sources) {
    nodes.push_back(
        {node.name(), node.op(), {node.input().begin(), node.input().end()}, take_attrs(*node.mutable_attr())});
  }
  return nodes;
}

FunctionArgument to_argument(const proto::Function::Argument& argument) {
  return {argument.name(), to_data_type(argument.type()), argument.type_attr(), argument.number_attr(),
          argument.type_list_attr()};
}

FunctionDef take_function(proto::Function& source) {
  FunctionDef function;
  function.name = source.signature().name();
  for (const auto& argument : source.signature().input_arg()) function.inputs.push_back(to_argument(argument));
  for (const auto& argument : source.signature().output_arg()) function.outputs.push_back(to_argument(argument));
  function.nodes = take_nodes(*source.mutable_node_def());
  for (const auto& entry : source.ret()) function.returns[entry.key()] = entry.value();
  for (const auto& entry : source.control_ret()) function.control_returns.push_back(entry.value());
  // The file has them as a map, in no fixed order.
  std::sort(function.control_returns.begin(), function.control_returns.end());
  return function;
}

// jit_compile=True marks a function, and not always the nodes that call it. This marks those too.
void mark_calls_for_xla(const proto::Graph& source, Graph& graph) {
  constexpr const char* kMark = "_XlaMustCompile";
  std::set<std::string> marked;
  for (const proto::Function& function : source.library().function()) {
    for (const proto::AttrEntry& entry : function.attr()) {
      if (entry.key() == kMark && entry.value().b()) marked.insert(function.signature().name());
    }
  }
  const auto mark_calls = [&](std::vector<Node>& nodes) {
    for (Node& node : nodes) {
      const auto attr = node.attrs.find("f");
      const auto* callee = attr == node.attrs.end() ? nullptr : std::get_if<FunctionAttr>(&attr->second.value);
      if (marked.contains(callee ? callee->name : node.op)) node.attrs.try_emplace(kMark, Attr{true});
    }
  };
  mark_calls(graph.nodes);
  for (auto& entry : graph.functions) mark_calls(entry.second.nodes);
}

}  // namespace

DataType to_data_type(proto::DataType type) {
  return static_cast<DataType>(type > kReferenceOffset ? type - kReferenceOffset : type);
}

DType require_dtype(DataType type) {
  if (const auto dtype = to_dtype(type)) return *dtype;
  throw UserError(fmt::format("Ingot cannot read a stored tensor of type {}", to_string(type)));
}

Ints to_sizes(const proto::Shape& shape) {
  Ints sizes;
  for (const auto& dim : shape.dim()) sizes.push_back(dim.size());
  return sizes;
}

PartialShape to_partial_shape(const proto::Shape& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  Ints sizes = to_sizes(shape);
  for (int64_t& size : sizes) size = std::max<int64_t>(size, -1);
  return sizes;
}

int64_t listed_count(const proto::Tensor& tensor, DType dtype) {
  switch (dtype) {
    case DType::Bool: return tensor.bool_val_size();
    case DType::I64: return tensor.int64_val_size();
    case DType::U32: return tensor.uint32_val_size();
    case DType::U64: return tensor.uint64_val_size();
    case DType::F16:
    case DType::BF16: return tensor.half_val_size();
    case DType::F32: return tensor.float_val_size();
    case DType::F64: return tensor.double_val_size();
    case DType::C64: return tensor.scomplex_val_size() / 2;
    case DType::String: return tensor.string_val_size();
    default: return tensor.int_val_size();
  }
}

Array decode_tensor(const proto::Tensor& tensor, DType dtype, const Ints& shape) {
  if (!tensor.tensor_content().empty()) return decode_content(tensor.tensor_content(), dtype, shape);
  Array array(dtype, shape);
  const int64_t listed = std::min(listed_count(tensor, dtype), array.size());
  Bits bits = 0;
  for (int index = 0; index < listed; ++index) {
    bits = listed_bits(tensor, dtype, index);
    array.set_bits(index, bits);
  }
  // The last value repeats.
  for (int64_t index = listed; bits != 0 && index < array.size(); ++index) array.set_bits(index, bits);
  return array;
}

Graph take_graph(proto::Graph& source) {
  Graph graph;
  graph.nodes = take_nodes(*source.mutable_node());
  for (proto::Function& function : *source.mutable_library()->mutable_function()) {
    graph.functions[function.signature().name()] = take_function(function);
  }
  mark_calls_for_xla(source, graph);
  graph.producer = source.has_versions() ? source.versions().producer() : source.version();
  return graph;
}

}  // namespace ingot::tf
