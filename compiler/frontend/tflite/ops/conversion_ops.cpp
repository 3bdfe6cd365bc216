// Changes of type, of scale and of storage.
#include <fmt/core.h>

#include <cmath>

#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/frontend/tflite/translator.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tflite {

using namespace ir;

namespace {

void import_quantize(OpContext& ctx) {
  Builder& b = ctx.builder();
  const QuantizedResult result(ctx);
  Value* x = typed_input(ctx, 0, kF32 | kQuantized | type_set(DType::I32));
  if (x->dtype() == DType::F32) {
    return ctx.set_output(
        0, map_elements(b, x, [&](const Expr& element) { return result.store_rounded(element / result.scale); }));
  }
  const Quantization from = ctx.input_quantization(0);
  const auto convert = [&](const Expr& q) {
    return result.store(rescale(centred(q, from.zero_point), to_multiplier(double{from.scale} / result.scale)));
  };
  ctx.set_output(0, from.scale == result.scale ? map_elements(b, x, convert) : map_by_table(b, x, convert));
}

void import_dequantize(OpContext& ctx) { ctx.set_output(0, real_input(ctx, 0)); }

// Rounds to the nearest of 2^bits levels, which are moved a little so that 0 is one of them.
void import_fake_quant(OpContext& ctx) {
  const auto& options = ctx.options<schema::FakeQuant>();
  if (options.has_narrow_range()) ctx.refuse_form("a narrow range");
  if (options.bits() < 2 || options.bits() > 16 || !(options.low() < options.high()))
    ctx.fail("its range or its number of bits is not valid");
  const auto top = static_cast<float>((1 << options.bits()) - 1);
  const float scale = (options.high() - options.low()) / top;
  const float zero_point = std::round(std::fmin(std::fmax(-options.low() / scale, 0.0f), top));
  const float low = -zero_point * scale, high = (top - zero_point) * scale;
  ctx.set_output(0, map_elements(ctx.builder(), typed_input(ctx, 0, kF32), [&](const Expr& x) {
                   return round_half_up((clamp(x, low, high) - low) * (1 / scale)) * scale + low;
                 }));
}

void import_cast(OpContext& ctx) {
  if (ctx.output_type() == DType::String) ctx.fail("a number cannot be cast to a string");
  ctx.set_output(0, cast_tensor(ctx.builder(), ctx.output_type(), typed_input(ctx, 0, kNumbers | kBools)));
}

// A wider type takes the last axis, and a narrower one adds an axis. The lowest bytes come first.
void import_bitcast(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kReals);
  const DType to = ctx.output_type();
  if (!(type_set(to) & kReals)) ctx.refuse_form("a result that is not a real number");
  const int from_bytes = byte_size(x->dtype()), to_bytes = byte_size(to);
  const auto word = [](int bytes) {
    return bytes == 1 ? DType::U8 : bytes == 2 ? DType::U16 : bytes == 4 ? DType::U32 : DType::U64;
  };
  const auto bits_at = [&](const Exprs& i) { return bitcast(word(from_bytes), load(x, i)); };
  if (to_bytes == from_bytes)
    return ctx.set_output(0, map_elements(b, x, [&](const Expr& element) { return bitcast(to, element); }));
  if (to_bytes < from_bytes) {
    return ctx.set_output(0, b.compute(join_axes({x->shape(), {from_bytes / to_bytes}}), [&](const Exprs& i) {
      return bitcast(to, cast(word(to_bytes),
                              bits_at(remove_axis(i, x->rank())) >> cast(word(from_bytes), i.back() * 8 * to_bytes)));
    }));
  }
  require_min_rank(ctx, x, 1);
  ctx.require_equal(x->size(-1), to_bytes / from_bytes, "the last size and the ratio of the types' widths");
  ctx.set_output(0, b.compute(remove_axis(x->shape(), x->rank() - 1), [&](const Exprs& i) {
    Expr joined = zero(word(to_bytes));
    for (int n = 0; n < to_bytes / from_bytes; ++n)
      joined = joined | (cast(word(to_bytes), bits_at(join_axes({i, {n}}))) << (8 * from_bytes * n));
    return bitcast(to, joined);
  }));
}

// A header of 16 bytes comes before the table. Byte 0 is the method, bytes 1 and 4 are versions, and the method's
// parameters follow.
Compression read_compression(const OpContext& ctx, std::string_view description) {
  constexpr size_t kHeaderBytes = 16;
  if (description.size() < kHeaderBytes) ctx.fail("the description of a compressed tensor is cut short");
  const auto byte = [&](int index) -> int { return static_cast<uint8_t>(description[index]); };
  const std::string_view table = description.substr(kHeaderBytes);
  if (byte(1) == 1 && byte(4) == 1) {
    using enum Compression::Method;
    if (byte(0) == 0) return {.method = Lookup, .table = table, .bits = byte(5) & 7, .stride = byte(6)};
    if (byte(0) == 1)
      return {.method = Huffman, .table = table, .bits = (byte(5) >> 4) + 1, .entry_bytes = byte(5) & 1 ? 4 : 2};
    if (byte(0) == 2) return {.method = Pruned, .table = table};
  }
  ctx.refuse(fmt::format("Ingot does not know method {}, version {}.{}, of compression", byte(0), byte(1), byte(4)),
             "compile the file that it was compressed from");
}

// Each result has two constant inputs: its bits, and their description.
void import_decode(OpContext& ctx) {
  if (ctx.input_count() != 2 * ctx.output_count()) ctx.fail("it must have two inputs for each output");
  for (int n = 0; n < ctx.output_count(); ++n) {
    ctx.output_type(n);
    Tensor compressed = ctx.declared_output(n);
    compressed.data = ctx.declared_input(2 * n).data;
    compressed.compression = read_compression(ctx, ctx.declared_input(2 * n + 1).data);
    ctx.set_output(n, ctx.translator().constant(compressed));
  }
}

}  // namespace

void add_conversion_ops(OpTable& table) {
  table.begin_family("Conversions");
  table.add("QUANTIZE", import_quantize, "One scale for the whole result.");
  table.add("DEQUANTIZE", import_dequantize);
  table.add("FAKE_QUANT", import_fake_quant);
  table.add("CAST", import_cast);
  table.add("BITCAST", import_bitcast);
  table.add("TFLM_DECODE", import_decode, "Lookup tables, Huffman codes and pruning, all expanded while compiling.");
  // A sparse constant is expanded when it is read.
  table.add("DENSIFY", [](OpContext& ctx) { ctx.set_output(0, ctx.input(0)); });
}

}  // namespace ingot::tflite
