// A tensor's elements are raw little-endian bytes, a list of numbers of the nearest protobuf type, or in another file.
#include "compiler/frontend/onnx/tensor_reader.h"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <cstring>

#include "compiler/frontend/limits.h"
#include "compiler/frontend/onnx/element_types.h"
#include "compiler/frontend/other_formats.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "proto/onnx.pb.h"

namespace ingot::onnx {

namespace {

namespace pb = proto::onnx;

constexpr int kExternal = 1;

UserError damaged(const pb::Tensor& tensor, std::string_view what) {
  return UserError(fmt::format("tensor '{}' is damaged: {}", tensor.name(), what)).help("export the model again");
}

// Checked before any memory is taken, so that a few bytes cannot ask for gigabytes.
void require_count(const pb::Tensor& tensor, int64_t found, int64_t wanted, std::string_view unit) {
  if (found != wanted)
    throw damaged(tensor, fmt::format("it holds {} {}, and its shape needs {}", found, unit, wanted));
}

int64_t byte_count(DType dtype, const Ints& shape) {
  return std::min(element_count(shape), INT64_MAX / 8) * byte_size(dtype);
}

template <typename List>
Array from_list(const pb::Tensor& tensor, DType dtype, const Ints& shape, const List& list) {
  require_count(tensor, list.size(), element_count(shape), "elements");
  Array array(dtype, shape);
  // Each number holds the element in its low bytes.
  for (int n = 0; n < list.size(); ++n)
    std::memcpy(array.data() + int64_t{n} * byte_size(dtype), &list[n], byte_size(dtype));
  return array;
}

Array read_inline(const pb::Tensor& tensor, DType dtype, const Ints& shape) {
  if (dtype == DType::String) {
    require_count(tensor, tensor.string_data_size(), element_count(shape), "strings");
    return Array::from_strings(shape, {tensor.string_data().begin(), tensor.string_data().end()});
  }
  if (!tensor.raw_data().empty()) {
    require_count(tensor, std::ssize(tensor.raw_data()), byte_count(dtype, shape), "bytes");
    Array array(dtype, shape);
    std::memcpy(array.data(), tensor.raw_data().data(), array.byte_count());
    return array;
  }
  switch (dtype) {
    case DType::F32: return from_list(tensor, dtype, shape, tensor.float_data());
    case DType::F64: return from_list(tensor, dtype, shape, tensor.double_data());
    case DType::I64: return from_list(tensor, dtype, shape, tensor.int64_data());
    case DType::U32:
    case DType::U64: return from_list(tensor, dtype, shape, tensor.uint64_data());
    default: return from_list(tensor, dtype, shape, tensor.int32_data());
  }
}

// The first of two elements is in the low half of a byte.
Array unpack_nibbles(const Array& bytes, bool is_signed, const Ints& shape) {
  Array array(is_signed ? DType::I8 : DType::U8, shape);
  for (int64_t n = 0; n < array.size(); ++n) {
    const int nibble = bytes.elements<uint8_t>()[n / 2] >> (n % 2 * 4) & 15;
    array.elements<int8_t>()[n] = static_cast<int8_t>(is_signed ? (nibble ^ 8) - 8 : nibble);
  }
  return array;
}

Ints checked_shape(const StoredTensor& stored, const pb::Tensor& tensor) {
  Ints shape = shape_of(stored);
  if (shape.size() > kMaxRank) throw damaged(tensor, fmt::format("it has more than {} axes", kMaxRank));
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0 || size > ir::kMaxSize; })) {
    throw damaged(tensor, "its shape is " + to_string(shape));
  }
  return shape;
}

}  // namespace

int element_type_of(const StoredTensor& tensor) {
  return (tensor.dense ? *tensor.dense : tensor.sparse->values()).data_type();
}

Ints shape_of(const StoredTensor& tensor) {
  const auto& sizes = tensor.dense ? tensor.dense->dims() : tensor.sparse->dims();
  return {sizes.begin(), sizes.end()};
}

int64_t decoded_bytes(const StoredTensor& tensor) {
  Ints shape = shape_of(tensor);
  for (int64_t& size : shape) size = std::max<int64_t>(size, 0);
  return byte_count(to_dtype(element_type_of(tensor)).value_or(DType::U8), shape);
}

Array TensorReader::read(const StoredTensor& tensor) {
  return tensor.dense ? read_dense(*tensor.dense) : read_sparse(*tensor.sparse);
}

Array TensorReader::read_dense(const pb::Tensor& tensor) {
  const bool is_packed = has_four_bits(tensor.data_type());
  const std::optional<DType> dtype = is_packed ? DType::U8 : to_dtype(tensor.data_type());
  if (!dtype) {
    throw UserError(
        fmt::format("tensor '{}' holds {}, a type that Ingot lacks", tensor.name(), type_name(tensor.data_type())))
        .help("export the model with float32, float16 or integer weights");
  }
  const Ints shape = checked_shape({&tensor}, tensor);
  const Ints stored_shape = is_packed ? Ints{element_count(shape) - element_count(shape) / 2} : shape;
  Array array = tensor.data_location() == kExternal ? read_external(tensor, *dtype, stored_shape)
                                                    : read_inline(tensor, *dtype, stored_shape);
  if (dtype == DType::Bool) {
    for (uint8_t& truth : array.elements<uint8_t>()) truth = truth != 0;
  }
  return is_packed ? unpack_nibbles(array, tensor.data_type() == kInt4, shape) : array;
}

// The indices are flat positions, or rows of one index an axis.
Array TensorReader::read_sparse(const pb::SparseTensor& tensor) {
  const Array values = read_dense(tensor.values());
  const Array indices = read_dense(tensor.indices());
  Array array(values.dtype(), checked_shape({.sparse = &tensor}, tensor.values()));
  const Ints sizes = indices.rank() == 2 ? array.shape() : Ints{array.size()};
  require_count(tensor.values(), indices.size(), values.size() * std::ssize(sizes), "indices");
  for (int64_t n = 0, next = 0; n < values.size(); ++n) {
    int64_t position = 0;
    for (const int64_t size : sizes) {
      const int64_t index = indices.int_at(next++);
      if (index < 0 || index >= size) throw damaged(tensor.values(), "an index is out of range");
      position = position * size + index;
    }
    array.set_bits(position, values.bits_at(n));
  }
  return array;
}

Array TensorReader::read_external(const pb::Tensor& tensor, DType dtype, const Ints& shape) {
  std::map<std::string, std::string> entries;
  for (const pb::Tensor::Entry& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  const auto number = [&](const std::string& key, int64_t fallback) {
    const std::string& text = entries[key];
    int64_t value = text.empty() ? fallback : -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || value < 0) {
      throw damaged(tensor, fmt::format("its {} is '{}'", key, text));
    }
    return value;
  };
  if (dtype == DType::String || entries["location"].empty()) throw damaged(tensor, "its external data is not valid");
  const int64_t bytes = byte_count(dtype, shape), offset = number("offset", 0);
  require_count(tensor, number("length", bytes), bytes, "bytes");

  const InputFile file(external_path(entries["location"]));
  if (offset > file.size() || bytes > file.size() - offset) {
    refuse_lfs_pointer(file.path(), file.read(0, std::min<int64_t>(file.size(), 64)));
    throw UserError(fmt::format("'{}' ends before the data of tensor '{}' does", file.path(), tensor.name()))
        .help("download or export the model and its external data again");
  }
  files_.insert(file.path());
  Array array(dtype, shape);
  file.read(offset, bytes, array.data());
  return array;
}

std::string TensorReader::external_path(const std::string& location) const {
  const std::string folder = parent_folder(model_.path);
  std::string path = join_path(folder, location);
  const auto is_inside = [&](const std::string& place) {
    return real_path(path).starts_with(place.ends_with('/') ? place : place + "/");
  };
  // A download cache links both the model and its data into one other folder.
  const bool is_beside_model = is_inside(real_path(folder)) || is_inside(parent_folder(real_path(model_.path)));
  if (!is_beside_model && !allows_outside_files_) {
    throw UserError(fmt::format("the model's external data '{}' is outside its folder", location))
        .help("if you trust the model, pass --allow-outside-files");
  }
  if (!is_file(path)) {
    throw UserError(fmt::format("the model's external data '{}' is missing", path))
        .help("keep that file beside the model, under the name that it was exported with");
  }
  return path;
}

}  // namespace ingot::onnx
