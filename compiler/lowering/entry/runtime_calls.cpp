#include "compiler/lowering/entry/runtime_calls.h"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::lowering {
namespace {

// The 64-bit words of an rt::Tensor.
constexpr int64_t kRecordWords = 5;

Values tensors_of(const Op& call) {
  Values tensors = call.operands;
  tensors.insert(tensors.end(), call.results.begin(), call.results.end());
  return tensors;
}

loop::Expr type_code(DType dtype) {
  constexpr const char* kNames[] = {"",        "BOOL",    "INT8",      "INT16",  "INT32",   "INT64",
                                    "UINT8",   "UINT16",  "UINT32",    "UINT64", "FLOAT16", "BFLOAT16",
                                    "FLOAT32", "FLOAT64", "COMPLEX64", "STRING"};
  const auto code = static_cast<int>(dtype);
  return loop::named_constant(fmt::format("INGOT_{}", kNames[code]), loop::kI64, code);
}

// An inline function under construction.
struct Helper {
  loop::Function function;
  loop::Code code;

  loop::Expr parameter(const std::string& name, loop::Type type) {
    function.parameters.push_back({name, type});
    return loop::variable(name, type);
  }
  // Adds a parameter for each size, and stores them in `shape`.
  void take_sizes(const loop::Expr& shape, int rank) {
    for (int axis = 0; axis < rank; ++axis) {
      code.store(shape, loop::i64(axis), parameter(fmt::format("size{}", axis), loop::kI64));
    }
  }
  std::string add_to(CpuCode& unit) {
    function.body = code.finish();
    function.inlining = loop::Inlining::Always;
    return unit.add(std::move(function));
  }
};

constexpr loop::Type kAnyData{loop::Scalar::Void, 1, true, true};

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

}  // namespace

void RuntimeCalls::declare_records(const Function& function) {
  int64_t most_tensors = 0;
  for_each_op(function.body, [&](const Op& op) {
    if (op.kind != OpKind::Call) return;
    const Values tensors = tensors_of(op);
    most_tensors = std::max<int64_t>({most_tensors, 1, std::ssize(tensors)});
    for (const Value* tensor : tensors) most_axes_ = std::max<int64_t>(most_axes_, tensor->rank());
  });
  if (most_tensors == 0) return;
  records_ = emitter_.code.local("tensors", loop::Scalar::U64, most_tensors * kRecordWords);
  sizes_ = emitter_.code.local("sizes", loop::Scalar::I64, most_tensors * most_axes_);
}

const std::string& RuntimeCalls::tensor_setter(int rank) {
  std::string& name = tensor_setters_[rank];
  if (!name.empty()) return name;
  Helper helper{
      {fmt::format("set tensor {}d", rank), {"Fills in an rt::Tensor of runtime/call.h, for the next call."}}};
  const loop::Expr records = helper.parameter("tensors", records_->type);
  const loop::Expr sizes = helper.parameter("sizes", sizes_->type);
  const loop::Expr index = helper.parameter("index", loop::kI64);
  const loop::Expr type = helper.parameter("type", loop::kI64);
  const loop::Expr data = helper.parameter("data", kAnyData);
  const loop::Expr buffer = helper.parameter("buffer", kAnyData);
  const loop::Expr record = helper.code.let("record", loop::offset(records, index * loop::i64(kRecordWords)));
  const loop::Expr shape = helper.code.let("shape", loop::offset(sizes, index * loop::i64(most_axes_)));
  int64_t word = 0;
  for (const loop::Expr& field : {data, shape, loop::i64(rank), type, buffer}) {
    helper.code.store(record, loop::i64(word++), field->type.is_pointer ? loop::bitcast(loop::kU64, field) : field);
  }
  helper.take_sizes(shape, rank);
  return name = helper.add_to(emitter_.unit);
}

const std::string& RuntimeCalls::output_setter(int rank) {
  std::string& name = output_setters_[rank];
  if (!name.empty()) return name;
  Helper helper{{fmt::format("set output {}d", rank)}};
  const loop::Expr context = helper.parameter("context", loop::kVoidPointer);
  const loop::Expr index = helper.parameter("index", loop::kI64);
  const loop::Expr data = helper.parameter("data", kAnyData);
  const loop::Expr shape =
      rank > 0 ? helper.code.local("shape", loop::Scalar::I64, rank) : loop::constant(loop::kVoidPointer, 0);
  helper.take_sizes(shape, rank);
  helper.code.evaluate(loop::call("ingot_rt_output", loop::kI32, {context, index, data, shape}));
  return name = helper.add_to(emitter_.unit);
}

void RuntimeCalls::give_output(int64_t index, const Value* output, const loop::Expr& data) {
  std::vector<loop::Expr> arguments = {frame_.context, loop::i64(index), data};
  for (const Expr& size : output->shape()) arguments.push_back(emitter_.emit(size));
  emitter_.code.evaluate(loop::call(output_setter(output->rank()), {}, arguments));
}

void RuntimeCalls::pass_tensors(const Op& call) {
  const Values tensors = tensors_of(call);
  const loop::Expr null = loop::constant(loop::kVoidPointer, 0);
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    const Value* tensor = tensors[i];
    const bool is_result = i >= std::ssize(call.operands);
    const bool is_allocated_by_kernel = is_result && tensor->owns_a_size();
    if (is_result && !is_allocated_by_kernel) frame_.reserve(tensor);
    std::vector<loop::Expr> arguments = {records_,
                                         sizes_,
                                         loop::i64(i),
                                         type_code(tensor->dtype()),
                                         is_allocated_by_kernel ? null : frame_.pointer(tensor),
                                         is_allocated_by_kernel ? frame_.buffer(tensor) : null};
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      arguments.push_back(emitter_.emit(is_result && tensor->owns_size(axis) ? Expr(0) : tensor->size(axis)));
    }
    emitter_.code.evaluate(loop::call(tensor_setter(tensor->rank()), {}, arguments));
  }
}

void RuntimeCalls::invoke(const Op& call) {
  CpuCode& unit = emitter_.unit;
  const loop::Expr operands = loop::i64(std::ssize(call.operands));
  const loop::Expr results = loop::i64(std::ssize(call.results));
  const loop::Expr origin = loop::text(unit.options.optimize_size ? "" : describe_origin(call));
  const loop::Expr state =
      call.number >= 0 ? frame_.state_number(call.number) : loop::named_constant("kNoState", loop::kI64, -1);
  const bool is_foreign = call.effect == Effect::Foreign;
  add_once(is_foreign ? unit.module.foreign_functions : unit.module.runtime_kernels, call.text);
  frame_.return_unless_ok(
      is_foreign ? loop::call("ingot_rt_foreign", loop::kI32,
                              {frame_.context, loop::address_of(call.text), records_, operands, results, origin})
                 : loop::call("ingot_kernel_" + call.text, loop::kI32,
                              {frame_.context, records_, operands, results, state, origin}));
}

void RuntimeCalls::read_sizes(const Op& call) {
  const Values tensors = tensors_of(call);
  for (size_t i = call.operands.size(); i < tensors.size(); ++i) {
    for (int axis = 0; axis < tensors[i]->rank(); ++axis) {
      if (!tensors[i]->owns_size(axis)) continue;
      const loop::Expr size = loop::load(sizes_, loop::i64(static_cast<int64_t>(i) * most_axes_ + axis));
      emitter_.bind(tensors[i]->size(axis), emitter_.code.alias(name_of(tensors[i]) + " size", size, ""));
    }
  }
}

}  // namespace ingot::lowering
