// The names of types, and the reading of attributes.
#include "compiler/frontend/tensorflow/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/support/error.h"

namespace ingot::tf {
namespace {

struct TypeDescription {
  std::string_view name;
  std::optional<DType> dtype;
};

// By TensorFlow's number.
constexpr std::array<TypeDescription, 24> kTypes = {TypeDescription{"invalid"},
                                                    {"float32", DType::F32},
                                                    {"float64", DType::F64},
                                                    {"int32", DType::I32},
                                                    {"uint8", DType::U8},
                                                    {"int16", DType::I16},
                                                    {"int8", DType::I8},
                                                    {"string", DType::String},
                                                    {"complex64", DType::C64},
                                                    {"int64", DType::I64},
                                                    {"bool", DType::Bool},
                                                    {"qint8", DType::I8},
                                                    {"quint8", DType::U8},
                                                    {"qint32", DType::I32},
                                                    {"bfloat16", DType::BF16},
                                                    {"qint16", DType::I16},
                                                    {"quint16", DType::U16},
                                                    {"uint16", DType::U16},
                                                    {"complex128"},
                                                    {"float16", DType::F16},
                                                    {"resource"},
                                                    {"variant"},
                                                    {"uint32", DType::U32},
                                                    {"uint64", DType::U64}};

// In the order of Attr's alternatives.
constexpr std::array<std::string_view, std::variant_size_v<decltype(Attr::value)>> kKinds = {
    "empty",   "an integer", "a float",    "a bool",        "a string", "a type",
    "a shape", "a tensor",   "a function", "a placeholder", "a list"};

bool is_known(DataType type) { return static_cast<size_t>(type) < kTypes.size(); }

template <typename T>
constexpr bool kIsList = false;
template <typename T>
constexpr bool kIsList<std::vector<T>> = !std::is_same_v<T, Attr>;

template <typename T>
T convert(const Node& node, std::string_view name, const Attr& attr) {
  if constexpr (kIsList<T>) {
    T values;
    // A writer may leave out an empty list altogether.
    if (std::holds_alternative<std::monostate>(attr.value)) return values;
    for (const Attr& item : convert<std::vector<Attr>>(node, name, attr)) {
      values.push_back(convert<typename T::value_type>(node, name, item));
    }
    return values;
  } else {
    if (const T* value = std::get_if<T>(&attr.value)) return *value;
    throw UserError(fmt::format("attribute '{}' of {} is {}, where {} is needed", name, describe(node),
                                kKinds[attr.value.index()], kKinds[Attr{T{}}.value.index()]));
  }
}

}  // namespace

std::optional<DType> to_dtype(DataType type) {
  return is_known(type) ? kTypes[static_cast<int>(type)].dtype : std::nullopt;
}

std::string to_string(DataType type) {
  const int number = static_cast<int>(type);
  return is_known(type) ? std::string(kTypes[number].name) : fmt::format("type number {}", number);
}

DataType to_data_type(DType dtype) {
  const auto is_it = [&](const TypeDescription& type) { return type.dtype == dtype && !type.name.starts_with('q'); };
  return static_cast<DataType>(std::find_if(kTypes.begin(), kTypes.end(), is_it) - kTypes.begin());
}

std::string describe(const Node& node) { return fmt::format("node '{}' ({})", node.name, node.op); }

bool Node::has(std::string_view attr) const { return attrs.find(attr) != attrs.end(); }

template <typename T>
T Node::get(std::string_view attr) const {
  const auto found = attrs.find(attr);
  if (found == attrs.end()) throw UserError(fmt::format("{} lacks the attribute '{}'", describe(*this), attr));
  found->second.was_read = true;
  return convert<T>(*this, attr, found->second);
}

#define INGOT_ATTR_KIND(T)                      \
  template T Node::get(std::string_view) const; \
  template std::vector<T> Node::get(std::string_view) const;
INGOT_ATTR_KIND(int64_t)
INGOT_ATTR_KIND(double)
INGOT_ATTR_KIND(bool)
INGOT_ATTR_KIND(std::string)
INGOT_ATTR_KIND(DataType)
INGOT_ATTR_KIND(PartialShape)
INGOT_ATTR_KIND(TensorAttr)
INGOT_ATTR_KIND(FunctionAttr)
#undef INGOT_ATTR_KIND
template std::vector<Attr> Node::get(std::string_view) const;

}  // namespace ingot::tf
