// FlatBuffers' verifier shows that a file's offsets are safe to follow. This checks what they lead to.
#include "compiler/frontend/tflite/model.h"

#include <fmt/core.h>
#include <tflite_generated.h>

#include <algorithm>
#include <cstring>

#include "compiler/frontend/inspect.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/tflite/op_names.h"

namespace ingot::tflite {
namespace {

constexpr int64_t kSchemaVersion = 3;
constexpr int kCustomCode = 32;

template <typename T>
using List = flatbuffers::Vector<T>;

template <typename T>
size_t length(const List<T>* list) {
  return list ? list->size() : 0;
}

void set_type(Tensor& tensor, int code) {
  using enum DType;
  struct StoredType {
    std::optional<DType> dtype;
    const char* name = nullptr;
    int packed_bits = 0;
  };
  static const StoredType kTypes[] = {{F32},           {F16},
                                      {I32},           {U8},
                                      {I64},           {String},
                                      {Bool},          {I16},
                                      {C64},           {I8},
                                      {F64},           {{}, "complex128"},
                                      {U64},           {{}, "resource"},
                                      {{}, "variant"}, {U32},
                                      {U16},           {I8, "int4", 4},
                                      {BF16},          {I8, "int2", 2},
                                      {U8, "uint4", 4}};
  const StoredType type = code >= 0 && code < std::ssize(kTypes) ? kTypes[code] : StoredType();
  tensor.dtype = type.dtype;
  tensor.packed_bits = type.packed_bits;
  tensor.type_name = type.name ? type.name : type.dtype ? long_type_name(*type.dtype) : fmt::format("number {}", code);
  if (!tensor.dtype && !tensor.is_resource()) tensor.problem = fmt::format("has the type {}", tensor.type_name);
}

class Reader {
 public:
  Reader(const std::string& bytes, const std::string& path)
      : bytes_(bytes), path_(path), root_(*schema::GetModel(bytes.data())), budget_(16 * std::ssize(bytes)) {}

  void read(Model& model) {
    model.version = root_.version();
    if (model.version != kSchemaVersion) {
      throw UserError(fmt::format("'{}' has version {} of the TFLite schema, and Ingot reads version {}", path_,
                                  model.version, kSchemaVersion))
          .help("convert the model again");
    }
    model.description = text(root_.description());
    if (length(root_.subgraphs()) == 0) throw damaged(path_, "it has no subgraph");
    for (const schema::Subgraph* each : *root_.subgraphs()) model.subgraphs.push_back(subgraph(*each));
    for (size_t n = 0; n < length(root_.metadata()); ++n) {
      const schema::Metadata& metadata = *root_.metadata()->Get(n);
      if (text(metadata.name()) == "COMPRESSION_METADATA") read_lookups(buffer(metadata.buffer()), model);
    }
    for (size_t n = 0; n < length(root_.signatures()); ++n) {
      const schema::Signature& stored = *root_.signatures()->Get(n);
      const int graph = checked(stored.subgraph(), model.subgraphs.size(), "subgraph");
      const size_t tensors = model.subgraphs[graph].tensors.size();
      model.signatures.push_back(
          {text(stored.key()), graph, ports(stored.inputs(), tensors), ports(stored.outputs(), tensors)});
    }
  }

 private:
  // Many tables may point to one long list, so copies could otherwise take far more memory than the file.
  void spend(size_t bytes) {
    budget_ -= static_cast<int64_t>(bytes);
    if (budget_ < 0) throw damaged(path_, "its tables repeat the same lists and names too often");
  }

  std::string text(const flatbuffers::String* stored) {
    spend(length(stored));
    return stored ? stored->str() : "";
  }

  // Converters leave 64-bit numbers unaligned.
  template <typename T>
  std::vector<T> numbers(const List<T>* stored) {
    spend(length(stored));
    std::vector<T> items(length(stored));
    if (!items.empty()) std::memcpy(items.data(), stored->Data(), items.size() * sizeof(T));
    return items;
  }

  int checked(int64_t index, size_t count, std::string_view what) const {
    if (index < 0 || index >= static_cast<int64_t>(count)) {
      throw damaged(path_, fmt::format("it refers to {} {}, and has {}", what, index, count));
    }
    return static_cast<int>(index);
  }

  std::vector<int> tensor_list(const List<int>* stored, size_t count, bool may_be_absent = false) {
    std::vector<int> list = numbers(stored);
    for (const int index : list) {
      if (index != kAbsent || !may_be_absent) checked(index, count, "tensor");
    }
    return list;
  }

  std::vector<Port> ports(const List<flatbuffers::Offset<schema::Port>>* stored, size_t tensors) {
    std::vector<Port> list;
    for (size_t n = 0; n < length(stored); ++n) {
      list.push_back({text(stored->Get(n)->key()), checked(stored->Get(n)->tensor(), tensors, "tensor")});
    }
    return list;
  }

  std::string_view contents(const List<uint8_t>* inside, uint64_t offset, uint64_t size) const {
    if (offset <= 1)
      return inside ? std::string_view(reinterpret_cast<const char*>(inside->Data()), inside->size()) : "";
    if (offset > bytes_.size() || size > bytes_.size() - offset) throw damaged(path_, "it ends before its weights do");
    return std::string_view(bytes_).substr(offset, size);
  }

  // The list may be null.
  template <typename T>
  const T& entry(const List<flatbuffers::Offset<T>>* list, uint32_t index, const char* what) const {
    const int place = checked(index, length(list), what);
    return *list->Get(place);
  }

  std::string_view buffer(uint32_t index) const {
    const auto& stored = entry(root_.buffers(), index, "buffer");
    return contents(stored.data(), stored.offset(), stored.size());
  }

  // The older way to compress weights, before the op TFLM_DECODE.
  void read_lookups(std::string_view metadata, Model& model) {
    spend(metadata.size());
    const std::vector<uint8_t> aligned(metadata.begin(), metadata.end());
    if (aligned.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
        !flatbuffers::Verifier(aligned.data(), aligned.size()).VerifyBuffer<schema::Lookups>(nullptr)) {
      throw damaged(path_, "its list of compressed tensors cannot be read");
    }
    const auto& lookups = *flatbuffers::GetRoot<schema::Lookups>(aligned.data());
    if (lookups.version() > 1) {
      throw UserError(
          fmt::format("the weights of '{}' have version {} of TFLite Micro's compression, and Ingot reads 1", path_,
                      lookups.version()))
          .help("compile the file that it was compressed from");
    }
    for (int64_t n = 0; n < length(lookups.subgraphs()); ++n) {
      const auto* listed = lookups.subgraphs()->Get(n)->tensors();
      if (length(listed) == 0) continue;
      std::vector<Tensor>& tensors = model.subgraphs[checked(n, model.subgraphs.size(), "subgraph")].tensors;
      for (const schema::Lookup* each : *listed) {
        tensors[checked(each->tensor(), tensors.size(), "tensor")].compression = {
            Compression::Method::Lookup, buffer(each->table_buffer()), each->bits()};
      }
    }
  }

  void read_shape(const schema::Tensor& stored, Tensor& tensor) {
    const std::vector<int> shape = numbers(stored.shape()), signature = numbers(stored.shape_signature());
    tensor.shape.assign(shape.begin(), shape.end());
    tensor.free_shape = tensor.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) tensor.shape[axis] = 1;
      if (shape[axis] < 0 || (signature.size() == shape.size() && signature[axis] < 0)) tensor.free_shape[axis] = -1;
    }
    if (shape.size() > kMaxRank) tensor.problem = fmt::format("has more than {} axes", kMaxRank);
  }

  void read_quantization(const schema::Quantization& stored, Tensor& tensor) {
    if (stored.scheme() != 0) tensor.problem = "is quantised in blocks or by a custom scheme";
    if (!tensor.dtype || !is_integer(*tensor.dtype)) return;
    tensor.scales = numbers(stored.scales());
    tensor.zero_points = numbers(stored.zero_points());
    tensor.zero_points.resize(tensor.scales.size(), tensor.zero_points.size() == 1 ? tensor.zero_points[0] : 0);
    tensor.quantized_axis = stored.axis();
  }

  Tensor tensor(const schema::Tensor& stored) {
    Tensor tensor{.name = text(stored.name()), .is_variable = stored.is_variable(), .sparsity = stored.sparsity()};
    set_type(tensor, stored.type());
    read_shape(stored, tensor);
    if (stored.quantization()) read_quantization(*stored.quantization(), tensor);
    if (stored.external_buffer() != 0) tensor.problem = "has its values in another file";
    if (stored.buffer() != 0) tensor.data = buffer(stored.buffer());
    return tensor;
  }

  std::vector<int> called_subgraphs(const schema::Operator& stored) const {
    std::vector<int> called;
    if (const auto* loop = stored.options_as_While()) called = {loop->condition_subgraph(), loop->body_subgraph()};
    if (const auto* branch = stored.options_as_If()) called = {branch->then_subgraph(), branch->else_subgraph()};
    if (const auto* once = stored.options_as_CallOnce()) called = {once->subgraph()};
    if (const auto* composite = stored.later_options_as_Composite()) called = {composite->subgraph()};
    for (const int index : called) checked(index, length(root_.subgraphs()), "subgraph");
    return called;
  }

  Operator op(const schema::Operator& stored, const Subgraph& graph) {
    const auto& op_code = entry(root_.op_codes(), stored.op_code(), "op code");
    const int code = std::max<int>(op_code.code(), op_code.short_code());
    Operator op{.op = code == kCustomCode ? text(op_code.custom_name()) : builtin_op_name(code),
                .is_custom = code == kCustomCode,
                .inputs = tensor_list(stored.inputs(), graph.tensors.size(), true),
                .outputs = tensor_list(stored.outputs(), graph.tensors.size()),
                .subgraphs = called_subgraphs(stored),
                .custom_options = contents(stored.custom_options(), stored.large_custom_options_offset(),
                                           stored.large_custom_options_size()),
                .stored = &stored};
    if (!op.outputs.empty()) {
      // The converter joins the names of all that it fused with semicolons.
      const std::string& name = graph.tensors[op.outputs[0]].name;
      op.name = name.substr(0, name.find(';'));
      spend(op.name.size());
    }
    if (op.name.empty()) op.name = fmt::format("op_{}", graph.operators.size());
    return op;
  }

  Subgraph subgraph(const schema::Subgraph& stored) {
    Subgraph graph;
    spend(length(stored.tensors()) + length(stored.operators()));
    for (size_t n = 0; n < length(stored.tensors()); ++n) graph.tensors.push_back(tensor(*stored.tensors()->Get(n)));
    graph.inputs = tensor_list(stored.inputs(), graph.tensors.size());
    graph.outputs = tensor_list(stored.outputs(), graph.tensors.size());
    for (size_t n = 0; n < length(stored.operators()); ++n)
      graph.operators.push_back(op(*stored.operators()->Get(n), graph));
    return graph;
  }

  const std::string& bytes_;
  const std::string& path_;
  const schema::Model& root_;
  int64_t budget_;
};

}  // namespace

bool has_identifier(std::string_view start) { return start.size() >= 8 && start.substr(4, 4) == "TFL3"; }

UserError damaged(const std::string& path, std::string_view problem) {
  return UserError(fmt::format("'{}' is a damaged TFLite model: {}", path, problem))
      .help("copy or download the file again, as binary data, or convert the model again");
}

Model parse_model(std::string bytes, const std::string& path) {
  constexpr int kMaxTableDepth = 16, kMaxTables = 8 * kMaxLiveNodes;
  Model model{.path = path, .bytes = std::make_shared<const std::string>(std::move(bytes))};
  // Weights may follow the FlatBuffer, which itself cannot be larger than this.
  const size_t size = std::min<size_t>(model.bytes->size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(model.bytes->data()), size, kMaxTableDepth,
                                 kMaxTables);
  if (!has_identifier(*model.bytes) || !schema::VerifyModelBuffer(verifier)) {
    throw damaged(path, "it is cut short, or its offsets lead outside it");
  }
  Reader(*model.bytes, path).read(model);
  return model;
}

}  // namespace ingot::tflite
