#include "compiler/frontend/tflite/op_context.h"

#include <fmt/core.h>

#include "compiler/frontend/inspect.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/tflite/translator.h"

namespace ingot::tflite {

using namespace ir;

Builder& OpContext::builder() { return translator_.builder(); }

std::string OpContext::describe_node() const { return fmt::format("node '{}' ({})", op_.name, op_.op); }

const Tensor& OpContext::declared_input(int index) const {
  if (!has_input(index)) fail(fmt::format("it needs input {}, and has none", index));
  return graph_.tensors[op_.inputs[index]];
}

const Tensor& OpContext::declared_output(int index) const {
  if (index >= output_count()) fail(fmt::format("it needs output {}, and has none", index));
  return graph_.tensors[op_.outputs[index]];
}

Item OpContext::input_item(int index) {
  declared_input(index);
  return translator_.item(graph_, items_, op_.inputs[index]);
}

Value* OpContext::input(int index) {
  Value* value = input_item(index).value;
  if (!value) fail(fmt::format("input {} is a variable's handle, where a tensor is needed", index));
  return value;
}

DType OpContext::output_type(int index) const {
  const Tensor& tensor = declared_output(index);
  if (!tensor.dtype) refuse_form(fmt::format("a result of type {}", tensor.type_name));
  return *tensor.dtype;
}

void OpContext::set_item(int index, const Item& item) {
  const Tensor& tensor = declared_output(index);
  if (item.value ? item.value->dtype() != output_type(index) : !tensor.is_resource()) {
    fail(fmt::format("output {} is declared as {}, and comes out as {}", index, tensor.type_name,
                     item.value ? long_type_name(item.value->dtype()) : "a handle"));
  }
  if (item.value && item.value->rank() > kMaxRank) fail(fmt::format("its result has more than {} axes", kMaxRank));
  // An --input takes the place of what the op gives.
  if (Item& slot = items_[op_.outputs[index]]; !slot.is_set()) slot = item;
}

void OpContext::set_output(int index, Value* tensor) { set_item(index, {tensor}); }

bool OpContext::is_quantized(int index) const {
  const Tensor& tensor = declared_input(index);
  return !tensor.scales.empty() && byte_size(*tensor.dtype) <= 2;
}

Quantization OpContext::only_quantization(const Tensor& tensor) const {
  if (tensor.scales.size() != 1) {
    fail(fmt::format("tensor '{}' must have one scale, and has {}", tensor.name, tensor.scales.size()));
  }
  return {tensor.scales[0], static_cast<int32_t>(tensor.zero_points[0])};
}

void OpContext::write_input(int index, Value* tensor) {
  const Tensor& declared = declared_input(index);
  if (!declared.is_variable) fail(fmt::format("input {} is its state, and is not marked as a variable", index));
  translator_.states().write(*this, translator_.states().of_tensor(declared), tensor);
}

void OpContext::refuse_form(std::string_view what) const {
  refuse(fmt::format("Ingot does not support it with {}", what),
         "convert the model with this op left in float32, or cut the graph around it with --input and --output");
}

const void* OpContext::empty_table() {
  // A table's first word is the distance back to its vtable, which here lists no field.
  alignas(4) static constexpr uint8_t kBytes[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return kBytes + 4;
}

}  // namespace ingot::tflite
