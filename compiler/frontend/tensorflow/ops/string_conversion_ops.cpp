// Between strings and numbers: formatting, parsing, raw bytes, base64 and CSV.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/text_common.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr TypeSet kParsedTypes = kIndexTypes | type_set(DType::U32, DType::U64) | type_set(DType::F32, DType::F64);

// The runtime's NumberFormat.
Value* number_format(OpContext& ctx, DType dtype) {
  const bool scientific = ctx.node().get<bool>("scientific", false), shortest = ctx.node().get<bool>("shortest", false);
  const int64_t width = ctx.node().get<int64_t>("width", -1), precision = ctx.node().get<int64_t>("precision", -1);
  const std::string fill = ctx.node().get<std::string>("fill", "");
  const bool has_fraction = is_float(dtype) || dtype == DType::C64;
  if (scientific && shortest) ctx.fail("the notation cannot be both scientific and shortest");
  if (!has_fraction && (scientific || shortest || (precision >= 0 && dtype != DType::String))) {
    ctx.fail(fmt::format("{} has no notation or precision", to_string(dtype)));
  }
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    ctx.fail(fmt::format("the fill cannot be '{}'", fill));
  }
  if (width > kMaxSize || precision > kMaxSize) ctx.fail("the width or the precision is too large");
  const char conversion = shortest ? 'g' : scientific ? 'e' : 'f';
  return ints_constant(ctx.builder(), {conversion, fill[0], width < 0 ? 0 : width, precision < 0 ? 6 : precision});
}

void import_as_string(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kAllTypes);
  Value* format = number_format(ctx, x->dtype());
  const auto write = [&](const char* kernel, DType dtype, Value* tensor) {
    return map_with_kernel(b, kernel, {cast_tensor(b, dtype, tensor), format}, DType::String);
  };
  if (x->dtype() == DType::Bool) {
    const Expr yes = load(text_constant(b, "true")), no = load(text_constant(b, "false"));
    ctx.set_output(0, map_elements(b, x, [&](const Expr& truth) { return select(truth, yes, no); }));
  } else if (x->dtype() == DType::String) {
    if (ctx.node().get<int64_t>("width", -1) <= 0) return ctx.set_output(0, x);
    if (const int64_t precision = ctx.node().get<int64_t>("precision", -1); precision >= 0) {
      x = map_with_kernel(b, "strings_substring",
                          {x, b.fill(x->shape(), 0), b.fill(x->shape(), precision), ints_constant(b, {0})},
                          DType::String);
    }
    ctx.set_output(0, map_with_kernel(b, "strings_pad", {x, format}, DType::String));
  } else if (x->dtype() == DType::C64) {
    const auto part = [&](ExprKind kind) {
      return write("floats_to_strings", DType::F64, map_elements(b, x, [&](const Expr& z) { return unary(kind, z); }));
    };
    const Values pieces = {text_constant(b, "("), part(ExprKind::Real), text_constant(b, ","), part(ExprKind::Imag),
                           text_constant(b, ")")};
    ctx.set_output(0, join_strings(b, x->shape(), text_constant(b, ""), pieces));
  } else if (is_float(x->dtype())) {
    ctx.set_output(0, write("floats_to_strings", DType::F64, x));
  } else {
    ctx.set_output(0, write("integers_to_strings", is_signed(x->dtype()) ? DType::I64 : DType::U64, x));
  }
}

// Shows `edge` elements at each end of an axis.
Value* summarize(OpContext& ctx, int input, int64_t edge) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, input, kReals | kBools | kStrings);
  if (is_half(x->dtype())) x = cast_tensor(b, DType::F32, x);
  if (x->dtype() < DType::U64) x = cast_tensor(b, DType::I64, x);
  return b.call("tensor_summary", {x, ints_constant(b, {edge})}, {{DType::String, {}}}, Effect::None)[0];
}

void import_format(OpContext& ctx) {
  Builder& b = ctx.builder();
  const std::string text = ctx.node().get<std::string>("template", "%s"),
                    placeholder = ctx.node().get<std::string>("placeholder", "%s");
  if (placeholder.empty()) ctx.fail("the placeholder is empty");
  const auto edge = ctx.node().get<int64_t>("summarize", 3);
  Values pieces;
  size_t at = 0;
  for (int input = 0; input <= ctx.input_count(); ++input) {
    const size_t end = text.find(placeholder, at);
    if ((end == std::string::npos) != (input == ctx.input_count())) {
      ctx.fail(fmt::format("the template must have {} placeholders", ctx.input_count()));
    }
    pieces.push_back(text_constant(b, text.substr(at, end - at)));
    if (input < ctx.input_count()) pieces.push_back(summarize(ctx, input, edge));
    at = end + placeholder.size();
  }
  ctx.set_output(0, join_strings(b, {}, text_constant(b, ""), pieces));
}

Value* parse_numbers(OpContext& ctx, Value* strings, DType dtype) {
  if (!(type_set(dtype) & kParsedTypes)) ctx.fail(fmt::format("text cannot be parsed as {}", to_string(dtype)));
  const char* kernel = is_float(dtype) ? "strings_to_floats" : "strings_to_integers";
  return map_with_kernel(ctx.builder(), kernel, {strings}, dtype, Effect::MayFail);
}

void import_to_number(OpContext& ctx) {
  ctx.set_output(0, parse_numbers(ctx, string_input(ctx, 0), ctx.dtype_attr("out_type", DType::F32)));
}

// Reads `bytes` bytes of each string.
void decode_raw(OpContext& ctx, const Expr& bytes) {
  Builder& b = ctx.builder();
  Value* strings = string_input(ctx, 0);
  const DType dtype = ctx.dtype_attr("out_type");
  if (dtype == DType::String) ctx.fail("raw bytes cannot be decoded as strings");
  const int width = byte_size(dtype);
  ctx.require(equal(bytes % width, 0), fmt::format("a length of {{}} bytes is no multiple of {}", width), {bytes});
  Value* numbers =
      b.call("strings_to_raw",
             {flatten(b, strings), ints_constant(b, {dtype == DType::C64 ? width / 2 : width}),
              ints_constant(b, {!ctx.node().get<bool>("little_endian", true)})},
             {{dtype == DType::Bool ? DType::U8 : dtype, {product(strings->shape()), bytes / width}}}, Effect::None)[0];
  ctx.set_output(0, b.reshape(cast_tensor(b, dtype, numbers), join_axes({strings->shape(), {numbers->size(1)}})));
}

void import_decode_raw(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* lengths = map_with_kernel(b, "strings_count_bytes", {flatten(b, string_input(ctx, 0))}, DType::I32);
  const Expr longest = maximum(to_size(load(reduce_axis(b, Reducer::Max, lengths, 0))), 0);
  ctx.require_all(lengths->shape(), [&](const Exprs& i) { return equal(to_size(load(lengths, i)), longest); },
                  "the strings must have one length, but some are shorter than {}", {longest});
  decode_raw(ctx, longest);
}

void import_decode_padded_raw(OpContext& ctx) {
  const Expr bytes = require_size(ctx, ctx.input_int(1), "the fixed length");
  ctx.require(greater(bytes, 0), "the fixed length must be positive");
  decode_raw(ctx, bytes);
}

void import_encode_base64(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Values operands = {string_input(ctx, 0), ints_constant(b, {ctx.node().get<bool>("pad", false)})};
  ctx.set_output(0, map_with_kernel(b, "strings_encode_base64", operands, DType::String));
}

void import_decode_base64(OpContext& ctx) {
  ctx.set_output(0, map_with_kernel(ctx.builder(), "strings_decode_base64", {string_input(ctx, 0)}, DType::String,
                                    Effect::MayFail));
}

Value* csv_column(OpContext& ctx, int column, Value* texts, Value* missing) {
  Builder& b = ctx.builder();
  Value* fallback = flatten(b, typed_input(ctx, 1 + column, kParsedTypes | kStrings));
  ctx.require(less(fallback->size(0), 2), fmt::format("field {} has several defaults", column));
  const Expr has_default = b.resolve(equal(fallback->size(0), 1));
  ctx.require_all(
      missing->shape(), [&](const Exprs& i) { return has_default | ~load(missing, i); },
      fmt::format("field {} is missing, and has no default", column));
  const auto where_missing = [&](const Expr& substitute, Value* values) {
    return b.compute(values->shape(),
                     [&](const Exprs& i) { return when(load(missing, i), substitute, load(values, i)); });
  };
  const DType dtype = fallback->dtype();
  Value* values =
      dtype == DType::String ? texts : parse_numbers(ctx, where_missing(load(text_constant(b, "0")), texts), dtype);
  return has_default.is_false() ? values : where_missing(load(fallback, {0}), values);
}

void import_decode_csv(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* records = string_input(ctx, 0);
  const int columns = ctx.input_count() - 1;
  const std::string delimiter = ctx.node().get<std::string>("field_delim", ",");
  if (delimiter.size() != 1) ctx.fail("the delimiter must be one byte");
  const auto selected = ctx.node().get<Ints>("select_cols", {});
  for (size_t i = 0; i < selected.size(); ++i) {
    if (selected.size() != columns || selected[i] <= (i ? selected[i - 1] : -1)) {
      ctx.fail("the selected columns must rise, and be as many as the defaults");
    }
  }
  const Shape shape = {columns, product(records->shape())};
  const Values fields =
      b.call("csv_fields",
             {flatten(b, records), ints_constant(b, {delimiter[0], ctx.node().get<bool>("use_quote_delim", true)}),
              text_constant(b, ctx.node().get<std::string>("na_value", "")), ints_constant(b, selected)},
             {{DType::String, shape}, {DType::Bool, shape}});
  for (int column = 0; column < columns; ++column) {
    Value* values = csv_column(ctx, column, row_of(b, fields[0], column), row_of(b, fields[1], column));
    ctx.set_output(column, b.reshape(values, records->shape()));
  }
}

}  // namespace

void add_string_conversion_ops(OpTable& table) {
  table.begin_family("Strings");
  table.add({"AsString"}, import_as_string);
  table.add({"StringFormat"}, import_format, {.limits = "No complex numbers."});
  table.add({"StringToNumber"}, import_to_number);
  table.add({"DecodeRaw"}, import_decode_raw);
  table.add({"DecodePaddedRaw"}, import_decode_padded_raw);
  table.add({"EncodeBase64"}, import_encode_base64);
  table.add({"DecodeBase64"}, import_decode_base64);
  table.add({"DecodeCSV"}, import_decode_csv);
}

}  // namespace ingot::tf
