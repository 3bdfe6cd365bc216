// The words of a call are an rt::Tensor for each operand and result, and then all their sizes.
#include "compiler/lowering/entry/runtime_calls.h"

#include <algorithm>

namespace ingot::lowering {
namespace {

enum TensorWord : uint8_t { kAddress, kSizesAddress, kRank, kTypeCode, kBufferAddress, kTensorWords };

Values tensors_of(const Op& call) {
  Values tensors = call.operands;
  tensors.insert(tensors.end(), call.results.begin(), call.results.end());
  return tensors;
}

// The word at which each tensor's sizes begin, and then the end of all.
Ints size_positions(const Values& tensors) {
  Ints positions = {std::ssize(tensors) * kTensorWords};
  for (const Value* tensor : tensors) positions.push_back(positions.back() + tensor->rank());
  return positions;
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

}  // namespace

void RuntimeCalls::declare_words(const Function& function) {
  int64_t most = 0;
  for (const Value* output : function.body.yields) most = std::max<int64_t>({most, 1, output->rank()});
  for_each_op(function.body, [&](const Op& op) {
    if (op.kind == OpKind::Call) most = std::max(most, size_positions(tensors_of(op)).back() + 1);
  });
  if (most > 0) words_ = emitter_.code.local("words", loop::Scalar::I64, most);
}

void RuntimeCalls::store_word(int64_t index, const loop::Expr& word) {
  emitter_.code.store(words_, loop::i64(index), word->type.is_pointer ? loop::bitcast(loop::kU64, word) : word);
}

void RuntimeCalls::give_output(int64_t index, const Value* output, const loop::Expr& data) {
  for (int axis = 0; axis < output->rank(); ++axis) store_word(axis, emitter_.emit(output->size(axis)));
  frame_.return_unless_ok(loop::call("ingot_rt_output", loop::kI32, {frame_.context, loop::i64(index), data, words_}));
}

void RuntimeCalls::pass_tensors(const Op& call) {
  const Values tensors = tensors_of(call);
  const Ints sizes = size_positions(tensors);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Value* tensor = tensors[i];
    const bool is_result = i >= call.operands.size();
    const bool is_allocated_by_kernel = is_result && tensor->owns_a_size();
    if (is_result && !is_allocated_by_kernel) frame_.reserve(tensor);
    const auto record = static_cast<int64_t>(i) * kTensorWords;
    store_word(record + kAddress, is_allocated_by_kernel ? loop::i64(0) : frame_.pointer(tensor));
    store_word(record + kSizesAddress, loop::offset(words_, loop::i64(sizes[i])));
    store_word(record + kRank, loop::i64(tensor->rank()));
    store_word(record + kTypeCode, loop::i64(static_cast<int64_t>(tensor->dtype())));
    store_word(record + kBufferAddress, is_allocated_by_kernel ? frame_.buffer(tensor) : loop::i64(0));
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      store_word(sizes[i] + axis, emitter_.emit(is_result && tensor->owns_size(axis) ? Expr(0) : tensor->size(axis)));
    }
  }
}

void RuntimeCalls::invoke(const Op& call) {
  Unit& unit = emitter_.unit;
  const loop::Expr operands = loop::i64(std::ssize(call.operands));
  const loop::Expr results = loop::i64(std::ssize(call.results));
  const loop::Expr origin = loop::text(unit.options.optimize_size ? "" : describe_origin(call));
  const bool is_foreign = call.effect == Effect::Foreign;
  add_once(is_foreign ? unit.module.foreign_functions : unit.module.runtime_kernels, call.text);
  frame_.return_unless_ok(
      is_foreign ? loop::call("ingot_rt_foreign", loop::kI32,
                              {frame_.context, loop::address_of(call.text), words_, operands, results, origin})
                 : loop::call("ingot_kernel_" + call.text, loop::kI32,
                              {frame_.context, words_, operands, results, loop::i64(call.number), origin}));
}

void RuntimeCalls::read_sizes(const Op& call) {
  const Values tensors = tensors_of(call);
  const Ints sizes = size_positions(tensors);
  for (size_t i = call.operands.size(); i < tensors.size(); ++i) {
    for (int axis = 0; axis < tensors[i]->rank(); ++axis) {
      if (!tensors[i]->owns_size(axis)) continue;
      const loop::Expr size = loop::load(words_, loop::i64(sizes[i] + axis));
      emitter_.bind(tensors[i]->size(axis), emitter_.code.temporary(size, "size"));
    }
  }
}

}  // namespace ingot::lowering
