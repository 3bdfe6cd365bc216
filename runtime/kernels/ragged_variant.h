// A ragged tensor as one string, so that lists and loops can carry it as they carry a TensorFlow variant.
// For each ragged axis the string has the number of rows and their lengths; then the values' sizes, and the values.
// All numbers are i64, and a value that is a string follows its length.
#pragma once

#include "runtime/text/text.h"

namespace ingot::rt {
namespace {

inline void add_word(TextWriter& out, int64_t word) {
  out.add(Text{reinterpret_cast<const char*>(&word), sizeof word});
}

// (values, then valid i64 row splits for each ragged axis, outermost first) -> a string for each outermost row
inline Status ragged_pack(Call& call) {
  const Tensor& values = call.operands[0];
  const int64_t row_size = values.size(0) == 0 ? 0 : values.count() / values.size(0);
  return write_strings(call, [&](int64_t row, TextWriter& out) {
    int64_t begin = int_operand(call, 1, row), end = int_operand(call, 1, row + 1);
    for (int64_t splits = 2; splits < call.operand_count; ++splits) {
      add_word(out, end - begin);
      for (int64_t i = begin; i < end; ++i)
        add_word(out, int_operand(call, splits, i + 1) - int_operand(call, splits, i));
      begin = int_operand(call, splits, begin);
      end = int_operand(call, splits, end);
    }
    for (int64_t axis = 0; axis < values.rank; ++axis) add_word(out, axis == 0 ? end - begin : values.size(axis));
    if (values.type() != Type::String) {
      const int64_t bytes = row_size * element_size(values.type());
      out.add(Text{values.data<char>() + begin * bytes, (end - begin) * bytes});
      return kOk;
    }
    for (int64_t i = begin * row_size; i < end * row_size; ++i) {
      add_word(out, text_operand(call, 0, i).size);
      out.add(text_operand(call, 0, i));
    }
    return kOk;
  });
}

// What is left to read of one packed tensor. Past its end, or at a size that cannot be, it gives zeros.
struct PackedRagged {
  Text rest;

  Text take(int64_t bytes) {
    const Text taken{rest.data, bytes <= rest.size ? bytes : 0};
    rest = text_from(rest, taken.size);
    return taken;
  }

  int64_t size() {
    const Text word = take(sizeof(int64_t));
    const int64_t number = word.size == 0 ? 0 : read_unaligned<int64_t>(word.data);
    return number < 0 || number > INT32_MAX ? 0 : number;
  }
};

// Joins the rows of one ragged axis, as the row splits in result `result`.
inline Status unpack_row_splits(Call& call, PackedRagged* parts, int64_t count, int64_t result) {
  GrowingVector<int64_t> splits(call);
  splits.add(0);
  for (int64_t n = 0, total = 0; n < count; ++n) {
    const int64_t rows = parts[n].size();
    for (int64_t row = 0; row < rows && parts[n].rest.size >= 8; ++row) splits.add(total += parts[n].size());
  }
  return splits.store(result);
}

// (strings[n]) -> values, i64[n + 1] the row splits that keep the tensors apart, then those of their ragged axes.
// The tensors must agree in the sizes of a value. An empty string is a tensor with no rows.
inline Status ragged_unpack(Call& call) {
  const int64_t count = call.operands[0].size(0);
  auto* parts = call.temporary<PackedRagged>(count);
  if (parts == nullptr) return call.out_of_memory();
  int64_t* outermost = call.results[1].data<int64_t>();
  outermost[0] = 0;
  for (int64_t n = 0; n < count; ++n) {
    parts[n] = {text_operand(call, 0, n)};
    outermost[n + 1] = outermost[n] + PackedRagged(parts[n]).size();
  }
  for (int64_t result = 2; result < call.result_count; ++result) {
    if (const Status status = unpack_row_splits(call, parts, count, result)) return status;
  }

  const Tensor& values = call.results[0];
  for (int64_t axis = 0; axis < values.rank; ++axis) values.sizes()[axis] = 0;
  for (int64_t n = 0, seen = 0; n < count; ++n) {
    if (parts[n].rest.size == 0) continue;
    values.sizes()[0] += parts[n].size();
    for (int64_t axis = 1; axis < values.rank; ++axis) {
      const int64_t size = parts[n].size();
      if (seen > 0 && size != values.size(axis))
        return call.fail("the values of ragged tensor ", n, " differ in shape from the first's");
      values.sizes()[axis] = size;
    }
    ++seen;
  }
  if (values.size(0) > INT32_MAX) return call.fail("the result has too many elements");
  char* out = call.allocate<char>(0);
  if (out == nullptr) return call.out_of_memory();
  const char* end = out + values.count() * element_size(values.type());
  for (int64_t n = 0; n < count; ++n) {
    while (parts[n].rest.size > 0 && values.type() == Type::String && out < end) {
      if (const Status status = store_text(call, *reinterpret_cast<String*>(out), parts[n].take(parts[n].size())))
        return status;
      out += sizeof(String);
    }
    if (values.type() == Type::String || parts[n].rest.size > end - out) continue;
    copy_bytes(out, parts[n].rest.data, parts[n].rest.size);
    out += parts[n].rest.size;
  }
  return out == end ? kOk : call.fail("an element is not a ragged tensor");
}

}  // namespace
}  // namespace ingot::rt
