#include "compiler/lowering/entry/call_frame.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/named_sizes.h"
#include "compiler/support/error.h"
#include "compiler/support/join.h"

namespace ingot::lowering {
namespace {

constexpr int64_t kSafeByteCount = int64_t{1} << 46;

// The words of an rt::Buffer.
constexpr int kBufferWords = 2;
loop::Expr buffer_word(int word) {
  return loop::named_constant(word == 0 ? "kAddress" : "kCapacity", loop::kI64, word);
}

// "f32[?,128]"
std::string describe_type(const Value* tensor) {
  std::vector<std::string> sizes;
  for (const Expr& size : tensor->shape()) sizes.push_back(size.is_constant() ? std::to_string(*size.as_int()) : "?");
  return fmt::format("{}[{}]", to_string(tensor->dtype()), join(sizes, ","));
}

loop::Expr bytes_at(const loop::Expr& pointer) {
  return loop::bitcast(loop::pointer_to(loop::Scalar::U8, pointer->type.is_const), pointer);
}

}  // namespace

std::string name_of(const Value* value) {
  return value->op && !value->op->origins.empty() ? value->op->origins[0].node : "value";
}

CallFrame::CallFrame(CpuCode& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory)
    : emitter(unit, {[](const Expr&) -> loop::Expr { INGOT_UNREACHABLE("a scalar is used before it is defined"); },
                     [this](const Value* tensor) { return pointer(tensor); }, false}),
      function_(function),
      storages_(storages),
      memory_(memory) {
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    const Input& input = function.inputs[i];
    for (int axis = 0; axis < input.value->rank(); ++axis) {
      if (!input.value->owns_size(axis)) continue;
      const loop::Expr size =
          loop::call("ingot_rt_input_size", loop::kI64, {context, loop::i64(static_cast<int64_t>(i)), loop::i64(axis)});
      const std::string& name = input.sizes[axis].name;
      emitter.bind(input.value->size(axis), emitter.code.temporary(size, name.empty() ? input.name + " size" : name));
    }
  }
  for (const Op* op : function.body.ops) {
    if (names_an_input_size(*op))
      emitter.bind(load(op->result()), emitter.code.temporary(emitter.emit(op->exprs[0]), "size"));
  }
}

loop::Expr CallFrame::byte_count(const ByteCount& count) {
  Expr exact = count.bytes;
  Ints bounds = {count.bytes};
  for (const Expr& factor : count.factors) {
    exact = exact * maximum(factor, 0);
    bounds.push_back(std::max<int64_t>(1, factor.range().high));
  }
  if (count.bytes == 0 || element_count(bounds) <= kSafeByteCount) return emitter.emit(exact);
  loop::Expr product = loop::i64(count.bytes);
  for (const Expr& factor : count.factors)
    product = loop::call("ingot_rt_multiply", loop::kI64, {product, emitter.emit(factor)});
  return emitter.code.temporary(product, "bytes");
}

loop::Expr CallFrame::lay_out() {
  loop::Code& code = emitter.code;
  const int64_t alignment = emitter.unit.module.alignment;
  loop::Expr end = loop::i64(memory_.fixed_bytes);
  for (const std::vector<ByteCount>& sizes : memory_.slots) {
    slot_starts_.push_back(end + loop::i64(memory_.margin));
    loop::Expr largest;
    for (const ByteCount& size : sizes) {
      const loop::Expr bytes = byte_count(size);
      largest = largest ? code.temporary(loop::binary(loop::Op::Max, largest, bytes), "bytes") : bytes;
    }
    end = code.temporary(end + ((largest + loop::i64(2 * memory_.margin + alignment - 1)) & loop::i64(-alignment)),
                         "slot");
  }
  return end;
}

void CallFrame::begin_run() {
  lay_out();
  for (size_t i = 0; i < function_.inputs.size(); ++i) {
    const Input& input = function_.inputs[i];
    const loop::Expr data =
        loop::call("ingot_rt_input", loop::kVoidPointer, {context, loop::i64(static_cast<int64_t>(i))});
    const loop::Type type = loop::pointer_to(loop::memory_scalar(input.value->dtype()), true);
    inputs_[input.value] = emitter.code.alias(input.name, loop::bitcast(type, data), describe_type(input.value));
    if (input.value->rank() == 0) load_scalar(input.value);
  }
  if (memory_.buffer_count == 0) return;
  emitter.code.comment("The buffers that grow start empty.");
  clear(scratch, loop::i64(int64_t{8} * kBufferWords * memory_.buffer_count));
}

void CallFrame::name_memory(int storage, const Value* tensor) {
  if (storage < 0) return;
  loop::Code& code = emitter.code;
  const loop::Expr record = buffer(storage);
  const loop::Expr variable =
      record ? code.alias(name_of(tensor) + " buffer", record, describe_type(tensor))
             : code.alias(name_of(tensor), pointer(storage, tensor->dtype()), describe_type(tensor));
  names_[storage].push_back({variable, code.depth(), code.block_id(code.depth())});
}

loop::Expr CallFrame::find_name(int storage) {
  std::vector<Name>& names = names_[storage];
  const loop::Code& code = emitter.code;
  while (!names.empty() &&
         (names.back().depth > code.depth() || code.block_id(names.back().depth) != names.back().block)) {
    names.pop_back();
  }
  return names.empty() ? nullptr : names.back().variable;
}

loop::Expr CallFrame::state_number(int state) const {
  const std::string name = loop::identifier_from(emitter.unit.module.states[state].name, 32);
  return loop::named_constant(fmt::format("{}_s{}", name, state), loop::kI64, state);
}

loop::Expr CallFrame::state_pointer(int state) const {
  return loop::call("ingot_rt_state", loop::kVoidPointer, {context, state_number(state)});
}

loop::Expr CallFrame::buffer(int storage) {
  if (storage < 0 || memory_.placements[storage].kind != Placement::Kind::Growing) return nullptr;
  if (loop::Expr name = find_name(storage)) return name;
  const loop::Expr records = loop::bitcast(loop::pointer_to(loop::Scalar::U64), scratch);
  return loop::offset(records, loop::i64(int64_t{kBufferWords} * memory_.placements[storage].number));
}

loop::Expr CallFrame::pointer(int storage, DType dtype) {
  const loop::Type type = loop::pointer_to(loop::memory_scalar(dtype));
  if (const loop::Expr record = buffer(storage)) return loop::bitcast(type, loop::load(record, buffer_word(0)));
  if (const loop::Expr name = find_name(storage)) return loop::bitcast(type, name);
  const Placement& placement = memory_.placements[storage];
  // The slot's size has been checked, so an offset inside it cannot overflow.
  Expr offset = placement.offset.bytes;
  for (const Expr& factor : placement.offset.factors) offset = offset * maximum(factor, 0);
  const loop::Expr start = placement.kind == Placement::Kind::Sized ? slot_starts_[placement.number] : loop::i64(0);
  return loop::bitcast(type, loop::offset(scratch, start + emitter.emit(offset)));
}

loop::Expr CallFrame::pointer(const Value* tensor) {
  const Value* owner = owner_of(tensor);
  const loop::Scalar element = loop::memory_scalar(owner->dtype());
  if (const int storage = storages_.storage_of(owner); storage >= 0) return pointer(storage, owner->dtype());
  if (owner->constant) return emitter.unit.weights_pointer(element, emitter.unit.weights.add(*owner->constant));
  if (!owner->op) return inputs_.at(owner);
  const int state = storages_.state_of(owner);
  INGOT_ASSERT(state >= 0);
  return loop::bitcast(loop::pointer_to(element), state_pointer(state));
}

void CallFrame::reserve(int storage, const Value* tensor, const Value* kept) {
  const loop::Expr record = buffer(storage);
  if (!record) return fence(storage, tensor);
  const loop::Expr bytes = byte_count(tensor) + loop::i64(memory_.margin);
  const loop::Expr capacity = loop::convert(loop::Scalar::I64, loop::load(record, buffer_word(1)));
  emitter.code.if_then(loop::binary(loop::Op::LessEqual, capacity, bytes), [&] {
    const loop::Expr memory = loop::call("ingot_rt_reserve", loop::kVoidPointer,
                                         {context, record, bytes, kept ? byte_count(kept) : loop::i64(0)});
    emitter.code.if_then(loop::equal(memory, loop::constant(loop::kVoidPointer, 0)),
                         [&] { fail(kOutOfMemory, "out of memory"); });
  });
  fence(storage, tensor);
}

void CallFrame::fence(int storage, const Value* tensor) {
  if (memory_.margin == 0 || storage < 0) return;
  // The neighbour of a growing buffer is another, with its own fence after it.
  const loop::Expr before = loop::i64(buffer(storage) ? 0 : memory_.margin);
  emitter.code.evaluate(loop::call("ingot_rt_fence", {}, {pointer(storage, DType::U8), before, byte_count(tensor)}));
}

void CallFrame::copy(const loop::Expr& to, const loop::Expr& from, const loop::Expr& bytes) {
  emitter.code.evaluate(loop::call("ingot_rt_copy", {}, {bytes_at(to), bytes_at(from), bytes}));
}

void CallFrame::clear(const loop::Expr& to, const loop::Expr& bytes) {
  emitter.code.evaluate(loop::call("ingot_rt_clear", {}, {bytes_at(to), bytes}));
}

void CallFrame::move(const std::vector<Move>& moves) {
  loop::Code& code = emitter.code;
  for (const Move& move : moves) {
    if (!find_name(move.to)) name_memory(move.to, move.tensor ? move.tensor : move.result);
    if (move.may_swap && buffer(move.from) && buffer(move.to)) {
      for (int word = 0; word < kBufferWords; ++word) {
        const loop::Expr held = code.let("swapped", loop::load(buffer(move.to), buffer_word(word)));
        code.store(buffer(move.to), buffer_word(word), loop::load(buffer(move.from), buffer_word(word)));
        code.store(buffer(move.from), buffer_word(word), held);
      }
      continue;
    }
    const Value* tensor = move.tensor ? move.tensor : move.result;
    if (!move.tensor && tensor->owns_a_size()) continue;
    reserve(move.to, tensor, nullptr);
    const loop::Expr to = pointer(move.to, tensor->dtype());
    if (!move.tensor || (tensor->is_splat && tensor->constant->bits_at(0) == 0)) {
      clear(to, byte_count(tensor));
    } else {
      copy(to, move.from >= 0 ? pointer(move.from, tensor->dtype()) : pointer(tensor), byte_count(tensor));
    }
  }
}

void CallFrame::define_scalar(Value* scalar, const loop::Expr& value) {
  emitter.bind(Expr::make(ExprKind::Load, scalar->dtype(), {}, 0, scalar), value);
  if (storages_.storage_of(scalar) < 0) return;
  fence(storages_.storage_of(scalar), scalar);
  emitter.code.store(pointer(scalar), loop::i64(0), value);
}

void CallFrame::load_scalar(Value* scalar) {
  const loop::Expr value =
      loop::convert(loop::register_scalar(scalar->dtype()), loop::load(pointer(scalar), loop::i64(0)));
  emitter.bind(Expr::make(ExprKind::Load, scalar->dtype(), {}, 0, scalar),
               emitter.code.temporary(value, name_of(scalar)));
}

void CallFrame::fail(Status status, const std::string& message, const Exprs& details) {
  constexpr size_t kDetails = 4;
  const char* name = status == kFailed      ? "INGOT_FAILED"
                     : status == kCancelled ? "INGOT_CANCELLED"
                                            : "INGOT_OUT_OF_MEMORY";
  const loop::Expr code = loop::named_constant(name, loop::kI32, status);
  if (emitter.unit.options.optimize_size) return emitter.code.return_value(code);
  std::vector<loop::Expr> arguments = {context, code, loop::text(message)};
  for (size_t i = 0; i < kDetails; ++i)
    arguments.push_back(i < details.size() ? emitter.emit(details[i]) : loop::i64(0));
  emitter.code.return_value(loop::call("ingot_rt_fail", loop::kI32, arguments));
}

void CallFrame::return_unless_ok(const loop::Expr& status) {
  const loop::Expr held = emitter.code.let("status", status);
  emitter.code.if_then(loop::convert(loop::Scalar::Bool, held), [&] { emitter.code.return_value(held); });
}

}  // namespace ingot::lowering
