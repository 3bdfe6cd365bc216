// The input is pairs of bytes: where to damage a table, and how. Then every table kernel runs on it.
#include "runtime/kernels/table_read.h"
#include "runtime/kernels/table_write.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/harness.h"

using namespace ingot::rt;

void fuzz(std::string_view input) {
  Harness h;
  const Tensor keys = h.texts({3, 1}, {"a", "", "a longer key"}), others = h.texts({3, 1}, {"b", "c", "a"});
  const Tensor values = h.texts({3, 2}, {"x", "", "yy", "z", "", ""}),
               longer = h.texts({3, 2}, {"1", "2", "3", "4", "5", "67"});
  const Tensor load_factor = h.operand(Type::F32, {}, std::vector{0.8f});
  const Tensor empty = h.operand(Type::U8, {kTableHeaderBytes}, std::vector{TableHeader{.is_initialized = 1}});
  State state{empty.data<uint8_t>(), kTableHeaderBytes, kTableHeaderBytes};
  h.run(table_insert, {keys, values, load_factor}, {}, &state);

  const auto snapshot = [&] {
    return h.operand(Type::U8, {state.size}, std::vector(state.data, state.data + state.size));
  };
  for (size_t i = 0; i + 1 < input.size(); i += 2) {
    const auto at = static_cast<uint8_t>(input[i]), byte = static_cast<uint8_t>(input[i + 1]);
    if (at < state.size) state.data[at] = byte;
    if (at == 255 && byte < state.size) state.size = byte;
  }
  state = {snapshot().data<uint8_t>(), state.size, state.size};

  const auto read = [&] {
    h.run(table_find, {snapshot(), keys, values}, {h.result(Type::String, {3, 2})});
    h.run(table_find, {snapshot(), keys, h.result(Type::I32, {1, 1})}, {h.result(Type::I32, {3, 1})});
    h.run(table_export, {snapshot()}, {h.result(Type::String, {-1, 1}), h.result(Type::String, {-1, 2})});
    h.run(table_size, {snapshot()}, {h.result(Type::I64, {})});
  };
  read();
  h.run(table_insert, {others, longer, load_factor}, {}, &state);
  h.run(table_remove, {keys}, {}, &state);
  h.run(table_insert, {keys, longer, load_factor}, {}, &state);
  read();
  h.run(table_initialize, {keys, values, h.ints({1})}, {}, &state);
  h.run(table_import, {others, values}, {}, &state);
  read();
}
