// Where an entry's tensors are during a call. It writes the code that carries out the storage and memory plans.
#pragma once

#include "compiler/lowering/emit/emitter.h"
#include "compiler/lowering/memory/memory_plan.h"

namespace ingot::lowering {

class CallFrame {
 public:
  // The statuses of ingot.h that generated code returns.
  enum Status : int { kFailed = 3, kOutOfMemory = 4, kCancelled = 5 };

  CallFrame(CpuCode& unit, const Function& function, const StoragePlan& storages, const MemoryPlan& memory);

  Emitter emitter;
  const loop::Expr context = loop::variable("context", loop::kVoidPointer);
  const loop::Expr scratch = loop::variable("scratch", loop::pointer_to(loop::Scalar::U8));

  // Computes where the slots are. Returns the scratch bytes in all.
  loop::Expr lay_out();
  // Reads the inputs, and empties the growing buffers.
  void begin_run();

  // Gives the tensor's memory a name, for the rest of the current block.
  void name_memory(const Value* tensor) { name_memory(storages_.storage_of(tensor), tensor); }
  loop::Expr state_number(int state) const;
  loop::Expr state_pointer(int state) const;
  loop::Expr pointer(const Value* tensor);
  loop::Expr pointer(int storage, DType dtype);
  // The rt::Buffer of a tensor in growing storage, else null.
  loop::Expr buffer(const Value* tensor) { return buffer(storages_.storage_of(tensor)); }
  loop::Expr byte_count(const ByteCount& count);
  loop::Expr byte_count(const Value* tensor) { return byte_count(bytes_of(tensor)); }

  // Makes room for the tensor in its storage, keeping the bytes of `kept`, if that is not null.
  void reserve(const Value* tensor, const Value* kept = nullptr) {
    reserve(storages_.storage_of(tensor), tensor, kept);
  }
  void copy(const loop::Expr& to, const loop::Expr& from, const loop::Expr& bytes);
  void clear(const loop::Expr& to, const loop::Expr& bytes);
  void move(const std::vector<Move>& moves);

  // Gives a rank-0 value its register, and puts it in memory if it is needed there.
  void define_scalar(Value* scalar, const loop::Expr& value);
  // Gives it its register from memory.
  void load_scalar(Value* scalar);
  // Returns from the entry point. Each "{}" of the message shows one of `details`.
  void fail(Status status, const std::string& message, const Exprs& details = {});
  void return_unless_ok(const loop::Expr& status);

 private:
  // A name for a storage's memory, or for its rt::Buffer if it grows.
  struct Name {
    loop::Expr variable;
    int depth;
    uint64_t block;
  };

  void name_memory(int storage, const Value* tensor);
  // The latest that is in scope, or null.
  loop::Expr find_name(int storage);
  loop::Expr buffer(int storage);
  void reserve(int storage, const Value* tensor, const Value* kept);
  void fence(int storage, const Value* tensor);

  const Function& function_;
  const StoragePlan& storages_;
  const MemoryPlan& memory_;
  std::unordered_map<const Value*, loop::Expr> inputs_;
  std::vector<loop::Expr> slot_starts_;
  std::unordered_map<int, std::vector<Name>> names_;
};

// What a value's variables are named after.
std::string name_of(const Value* value);

}  // namespace ingot::lowering
