#include "compiler/frontend/tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>
#include <fmt/core.h>

namespace ingot::tflite {
namespace {

std::optional<DType> type_of(const flexbuffers::Reference& item) {
  if (item.IsBool()) return DType::Bool;
  if (item.IsIntOrUint()) return DType::I64;
  if (item.IsFloat()) return DType::F32;
  return item.IsString() ? std::optional(DType::String) : std::nullopt;
}

template <typename Vector>
std::vector<flexbuffers::Reference> items_of(const Vector& vector) {
  std::vector<flexbuffers::Reference> items;
  items.reserve(vector.size());
  for (size_t n = 0; n < vector.size(); ++n) items.push_back(vector[n]);
  return items;
}

}  // namespace

CustomOptions::CustomOptions(const OpContext& ctx)
    : ctx_(ctx), bytes_(ctx.op().custom_options.begin(), ctx.op().custom_options.end()) {
  if (bytes_.empty()) return;
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) || !flexbuffers::GetRoot(bytes_).IsMap()) {
    ctx.fail("its options are not a FlexBuffer map");
  }
}

std::optional<Array> CustomOptions::find(const std::string& name) const {
  if (bytes_.empty()) return std::nullopt;
  const flexbuffers::Reference option = flexbuffers::GetRoot(bytes_).AsMap()[name];
  if (option.IsNull()) return std::nullopt;
  const std::vector items = option.IsFixedTypedVector() ? items_of(option.AsFixedTypedVector())
                            : option.IsTypedVector()    ? items_of(option.AsTypedVector())
                            : option.IsUntypedVector()  ? items_of(option.AsVector())
                                                        : std::vector{option};
  const DType dtype = items.empty() ? DType::I64 : type_of(items[0]).value_or(DType::I64);
  Array array(dtype, option.IsAnyVector() ? Ints{std::ssize(items)} : Ints{});
  for (int64_t n = 0; n < array.size(); ++n) {
    if (type_of(items[n]) != dtype)
      ctx_.fail(fmt::format("option '{}' is not a number, a string or a list of them", name));
    if (dtype == DType::String) {
      array.set_string(n, items[n].AsString().str());
    } else {
      array.set_bits(n, dtype == DType::F32 ? bits_from_double(dtype, items[n].AsDouble())
                                            : bits_from_int(dtype, items[n].AsInt64()));
    }
  }
  return array;
}

Array CustomOptions::array(const std::string& name) const {
  const std::optional<Array> found = find(name);
  if (!found) ctx_.fail(fmt::format("it has no option '{}'", name));
  return *found;
}

double CustomOptions::real(const std::string& name, std::optional<double> fallback) const {
  if (fallback && !find(name)) return *fallback;
  const Array found = array(name);
  if (found.rank() != 0 || found.dtype() == DType::String) ctx_.fail(fmt::format("option '{}' is not a number", name));
  return found.double_at(0);
}

int64_t CustomOptions::integer(const std::string& name, int64_t low, int64_t high,
                               std::optional<int64_t> fallback) const {
  const double number = real(name, fallback);
  if (!(number >= static_cast<double>(low) && number <= static_cast<double>(high))) {
    ctx_.fail(fmt::format("option '{}' is {}, and must be from {} to {}", name, number, low, high));
  }
  return static_cast<int64_t>(number);
}

}  // namespace ingot::tflite
