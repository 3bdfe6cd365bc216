// Each kernel is described where it is defined, in runtime/kernels.
#include "compiler/tensor/text.h"

#include "compiler/tensor/broadcast.h"
#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/unicode_data.h"

namespace ingot::tensor {

using namespace ir;

Value* text_constant(Builder& b, const std::string& text) { return b.constant(Array::from_strings({}, {text})); }

Value* texts_constant(Builder& b, const std::vector<std::string>& texts) {
  return b.constant(Array::from_strings({std::ssize(texts)}, texts));
}

Value* ints_constant(Builder& b, const Ints& numbers) {
  return b.constant(Array::from_ints(DType::I64, {std::ssize(numbers)}, numbers));
}

Value* words_constant(Builder& b, const std::vector<int32_t>& words) {
  return b.constant(Array::from_ints(DType::I32, {std::ssize(words)}, {words.begin(), words.end()}));
}

Value* change_case(Builder& b, Value* strings, bool to_upper) {
  std::vector<int32_t> from, to;
  for (const CaseChange& change : case_changes(to_upper)) {
    from.push_back(change.from);
    to.insert(to.end(), change.to.begin(), change.to.end());
  }
  Values operands = {strings, words_constant(b, from), words_constant(b, to)};
  for (const char* property : {"Cased", "Case_Ignorable"}) {
    operands.push_back(words_constant(
        b,
        (to_upper ? CharacterSet() : CharacterSet::with_property(property, "", kUnicodeOfStringOps).value()).bounds()));
  }
  return map_with_kernel(b, "unicode_change_case", operands, DType::String);
}

Value* map_with_kernel(Builder& b, std::string kernel, const Values& operands, DType result, Effect effect) {
  return b.call(std::move(kernel), operands, {{result, operands[0]->shape()}}, effect)[0];
}

Value* join_strings(Builder& b, const Shape& shape, Value* separator, const Values& pieces) {
  Values operands = {separator};
  operands.insert(operands.end(), pieces.begin(), pieces.end());
  return b.call("strings_join", operands, {{DType::String, shape}}, Effect::None)[0];
}

Value* to_strings(Builder& b, Value* tensor) {
  if (tensor->dtype() == DType::String) return tensor;
  return map_with_kernel(b, "integers_to_strings", {cast_tensor(b, DType::I64, tensor), ints_constant(b, Ints(4))},
                         DType::String);
}

Ragged call_ragged(Builder& b, std::string kernel, const Values& operands, DType values, const Expr& rows,
                   Effect effect) {
  const Values results = b.call(std::move(kernel), operands, {{values, {Expr()}}, {DType::I64, {rows + 1}}}, effect);
  return {results[0], results[1]};
}

Value* map_string_pairs(Checker& checker, std::string kernel, Values operands, DType result) {
  Builder& b = checker.builder();
  const Shape shape = broadcast_shapes(checker, operands[0]->shape(), operands[1]->shape());
  for (Value*& operand : operands) operand = broadcast_to(b, operand, shape);
  return b.call(std::move(kernel), operands, {{result, shape}}, Effect::None)[0];
}

}  // namespace ingot::tensor
