// Each key becomes an i64, and those are sorted while compiling and searched by bisection.
#include "compiler/frontend/onnx/ops/key_lookup.h"

#include <algorithm>
#include <numeric>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/interpreter/fold.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/text.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// The same for equal elements. Only strings that differ may share one.
Value* codes_of(Builder& b, Value* x) {
  if (x->dtype() == DType::String) x = map_with_kernel(b, "strings_fingerprint", {x}, DType::U64);
  return map_elements(b, x, [](const Expr& e) {
    if (!is_float(e.dtype())) return cast(DType::I64, e);
    return select(equal(e, 0), 0, select(equal(e, e), bitcast(DType::I64, cast(DType::F64, e)), -1));
  });
}

}  // namespace

Value* find_keys(OpContext& ctx, const Array& keys, Value* x) {
  Builder& b = ctx.builder();
  const bool is_text = keys.dtype() == DType::String;
  if (is_text != (x->dtype() == DType::String) || is_float(keys.dtype()) != is_float(x->dtype())) {
    ctx.fail(fmt::format("the input holds {}, and the keys {}", to_string(x->dtype()), to_string(keys.dtype())));
  }
  if (keys.size() == 0) return b.fill(x->shape(), -1);
  Value* table = b.constant(keys.reshaped({keys.size()}));
  const Ints codes = evaluate_constant(codes_of(b, table)).value().to_ints();
  Ints order(codes.size()), sorted;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t n) { return std::pair(codes[n], -n); });
  for (size_t n = 0; n < order.size(); ++n) {
    sorted.push_back(codes[order[n]]);
    if (is_text && n > 0 && sorted[n] == sorted[n - 1] && keys.string_at(order[n]) != keys.string_at(order[n - 1])) {
      ctx.refuse(fmt::format("the keys '{}' and '{}' have the same hash", keys.string_at(order[n]),
                             keys.string_at(order[n - 1])),
                 "rename one of them");
    }
  }
  Value* all = b.constant(Array::from_ints(DType::I64, {1, keys.size()}, sorted));
  Value* wanted = codes_of(b, x);
  Value* places =
      b.reshape(search_sorted(b, all, b.reshape(wanted, {1, product(x->shape())}), Side::BeforeEquals), x->shape());
  Value* numbers = ints_constant(b, order);
  const auto place = [&](const Exprs& i) { return minimum(to_size(load(places, i)), keys.size() - 1); };
  Value* found = b.compute(x->shape(), [&](const Exprs& i) { return load(numbers, {place(i)}); });
  Value* matches =
      is_text
          ? map_string_pairs(ctx, "strings_equal",
                             {x, map_elements(b, found, [&](const Expr& n) { return load(table, {n}); })}, DType::Bool)
          : b.compute(x->shape(), [&](const Exprs& i) { return equal(load(all, {0, place(i)}), load(wanted, i)); });
  return b.compute(x->shape(), [&](const Exprs& i) { return select(load(matches, i), load(found, i), -1); });
}

}  // namespace ingot::onnx
