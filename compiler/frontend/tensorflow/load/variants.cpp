#include "compiler/frontend/tensorflow/load/variants.h"

#include <fmt/core.h>

#include <set>

#include "compiler/frontend/tensorflow/load/graph_proto.h"
#include "compiler/frontend/tensorflow/load/wire.h"
#include "compiler/support/error.h"

namespace ingot::tf {
namespace {

[[noreturn]] void fail_damaged() { throw UserError("a stored TensorList or Optional is damaged"); }

std::vector<Array> decode_parts(const proto::Variant& variant) {
  std::vector<Array> parts;
  for (const proto::Tensor& part : variant.tensors()) {
    parts.push_back(decode_tensor(part, require_dtype(to_data_type(part.dtype())), to_sizes(part.tensor_shape())));
  }
  return parts;
}

// The metadata are varints (the number of unwritten elements, their positions, the type, the limit) and then a Shape.
StoredList decode_list(const proto::Variant& variant) {
  std::string_view rest = variant.metadata();
  const auto take = [&](uint64_t count) {
    auto numbers = count <= rest.size() ? take_varints(rest, static_cast<int64_t>(count)) : std::nullopt;
    if (!numbers) fail_damaged();
    return std::move(*numbers);
  };
  const auto positions = take(take(1)[0]);
  const auto type_and_limit = take(2);
  proto::Shape shape;
  if (!shape.ParseFromString(std::string(rest))) fail_damaged();

  StoredList list{static_cast<DataType>(type_and_limit[0]), to_partial_shape(shape),
                  static_cast<int32_t>(type_and_limit[1])};
  const std::set<uint64_t> unwritten(positions.begin(), positions.end());
  const std::vector<Array> parts = decode_parts(variant);
  const size_t length = parts.size() + unwritten.size();
  if (!unwritten.empty() && *unwritten.rbegin() >= length) fail_damaged();
  auto part = parts.begin();
  for (size_t n = 0; n < length; ++n)
    list.elements.push_back(unwritten.contains(n) ? std::nullopt : std::optional(*part++));
  return list;
}

}  // namespace

std::variant<StoredList, StoredOptional> decode_variant(const TensorAttr& tensor) {
  proto::Variant variant;
  if (!variant.ParseFromString(std::string(tensor.decode().string_at(0)))) fail_damaged();
  if (variant.type_name() == "tensorflow::TensorList") return decode_list(variant);
  if (variant.type_name() == "tensorflow::data::Optional")
    return StoredOptional{variant.metadata() == "\1", decode_parts(variant)};
  throw UserError(fmt::format("Ingot cannot read a stored variant of type '{}'", variant.type_name()));
}

}  // namespace ingot::tf
