#include "compiler/frontend/tflite/states.h"

#include <fmt/core.h>

#include "compiler/frontend/limits.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tflite {
namespace {

Array real_zeros(const Tensor& like, const Ints& shape) {
  if (!like.dtype || like.dtype == DType::String) {
    throw UserError(fmt::format("tensor '{}' is state of type {}", like.name, like.type_name))
        .help("keep only numbers in variables, or pass the state as an input and an output");
  }
  Array array(*like.dtype, shape);
  if (like.zero_points.size() != 1) return array;
  for (int64_t i = 0; i < array.size(); ++i) array.set_bits(i, bits_from_int(array.dtype(), like.zero_points[0]));
  return array;
}

}  // namespace

int States::add(const std::string& name, Array initial) {
  bytes_ += initial.byte_count();
  if (bytes_ > kMaxWeightBytes)
    throw UserError(fmt::format("the model's variables take more than {} GiB", kMaxWeightBytes >> 30));
  const int number = static_cast<int>(program_.states.size());
  const bool is_new = !name.empty() && names_.insert(name).second;
  program_.states.push_back(
      {is_new ? name : fmt::format("{}_{}", name.empty() ? "state" : name, number), std::move(initial)});
  return number;
}

int States::of_tensor(const Tensor& tensor) {
  if (!tensors_.contains(&tensor)) tensors_[&tensor] = add(tensor.name, real_zeros(tensor, tensor.shape));
  return tensors_[&tensor];
}

int States::of_variable(const std::string& name, const Tensor& like, const Ints& shape) {
  if (!variables_.contains(name)) variables_[name] = add(name, real_zeros(like, shape));
  return variables_[name];
}

int States::of_operator(const Operator& op, const std::string& part, const Array& initial) {
  const std::pair key(&op, part);
  if (!operators_.contains(key)) operators_[key] = add(op.name + "/" + part, initial);
  return operators_[key];
}

void States::write(tensor::Checker& checker, int state, ir::Value* tensor) const {
  const Array& initial = program_.states[state].initial;
  if (tensor->dtype() != initial.dtype()) checker.fail("the variable and its new value differ in type");
  const ir::Shape shape = ir::to_shape(initial.shape());
  tensor::require_same_shape(checker, shape, tensor->shape(), "the variable and its new value");
  checker.builder().write_state(state, checker.builder().reshape(tensor, shape));
}

}  // namespace ingot::tflite
