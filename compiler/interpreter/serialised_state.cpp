#include "compiler/interpreter/serialised_state.h"

#include "compiler/interpreter/interpreter.h"

namespace ingot {

using namespace ir;

Array serialise(const Array& value) {
  Program program{{{.initial = Array(DType::U8, {0}), .grows = true}}};
  Function function;
  Builder b(program, function);
  write_serialised(b, 0, b.constant(value));
  Interpreter interpreter(program);
  interpreter.run(function, {});
  return interpreter.states()[0];
}

Value* read_serialised(Builder& b, int state, const Type& type) {
  Ints fixed_sizes;
  for (const Expr& size : type.shape) fixed_sizes.push_back(size ? *size.as_int() : -1);
  Value* fixed = b.constant(Array::from_ints(DType::I64, {std::ssize(fixed_sizes)}, fixed_sizes));
  return b.call("load_variable", {b.read_state(state), fixed}, {type})[0];
}

void write_serialised(Builder& b, int state, Value* tensor) {
  b.call("store_variable", {tensor}, {}, Effect::Writes, state);
}

}  // namespace ingot
