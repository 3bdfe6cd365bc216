// Strings as Unicode characters: decoding, encoding, scripts and case.
#include <fmt/core.h>

#include <cctype>

#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "compiler/tensor/unicode_data.h"
#include "runtime/text/encoding.h"

namespace ingot::tf {

using namespace ir;

namespace {

rt::Encoding input_encoding(const OpContext& ctx) {
  using enum rt::Encoding;
  const std::string name = ctx.node().get<std::string>("input_encoding", "UTF-8");
  // As in ICU, only letters and digits count.
  std::string plain;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter)) plain += static_cast<char>(std::tolower(letter));
  }
  constexpr std::pair<std::string_view, rt::Encoding> kNames[] = {
      {"utf8", Utf8},     {"utf16be", Utf16Be}, {"utf16le", Utf16Le}, {"utf32be", Utf32Be}, {"utf32le", Utf32Le},
      {"latin1", Latin1}, {"iso88591", Latin1}, {"ascii", Ascii},     {"usascii", Ascii}};
  for (const auto& [known, encoding] : kNames) {
    if (plain == known) return encoding;
  }
  ctx.refuse(fmt::format("the encoding '{}' is not supported", name),
             "convert the text to UTF-8 before the call, and export the model with that encoding");
}

Value* unicode_options(OpContext& ctx) {
  constexpr rt::Encoding kOutputs[] = {rt::Encoding::Utf8, rt::Encoding::Utf16Be, rt::Encoding::Utf32Be};
  const rt::UnicodeOptions options{
      .from = input_encoding(ctx),
      .to = kOutputs[ctx.choice_attr("output_encoding", {"UTF-8", "UTF-16-BE", "UTF-32-BE"})],
      .on_malformed = static_cast<rt::OnMalformed>(ctx.choice_attr("errors", {"replace", "ignore", "strict"})),
      .replacement = ctx.node().get<int64_t>("replacement_char", rt::kReplacementCharacter),
      .replaces_controls = ctx.node().get<bool>("replace_control_characters", false)};
  if (options.replacement < 0 || options.replacement > rt::kLastCodePoint) {
    ctx.fail("the replacement is not a code point");
  }
  return records_constant(ctx.builder(), std::vector{options});
}

void decode(OpContext& ctx, bool with_offsets) {
  Builder& b = ctx.builder();
  Value* strings = flatten(b, string_input(ctx, 0));
  std::vector<Type> types = {{DType::I32, {Expr()}}, {DType::I64, {strings->size(0) + 1}}};
  if (with_offsets) types.push_back({DType::I64, {Expr()}});
  const Values results = b.call("unicode_decode", {strings, unicode_options(ctx)}, types);
  const DType splits_type = ctx.dtype_attr("Tsplits", DType::I64);
  if (!is_integer(splits_type)) ctx.fail("Tsplits must be an integer type");
  ctx.set_outputs({cast_tensor(b, splits_type, results[1]), results[0]});
  if (with_offsets) ctx.set_output(2, b.reshape(results[2], results[0]->shape()));
}

void import_encode(OpContext& ctx) {
  const Ragged codes = ragged_input(ctx, 0, 1, type_set(DType::I32));
  ctx.set_outputs(ctx.builder().call("unicode_encode", {codes.values, unicode_options(ctx), codes.splits},
                                     {{DType::String, {codes.rows()}}}));
}

void import_transcode(OpContext& ctx) {
  ctx.set_output(0, map_with_kernel(ctx.builder(), "unicode_transcode", {string_input(ctx, 0), unicode_options(ctx)},
                                    DType::String, Effect::MayFail));
}

void import_script(OpContext& ctx) {
  Builder& b = ctx.builder();
  const PropertyTable scripts = script_table(kUnicodeOfStringOps);
  const Values operands = {typed_input(ctx, 0, type_set(DType::I32)), words_constant(b, scripts.bounds),
                           words_constant(b, scripts.values)};
  ctx.set_output(0, map_with_kernel(b, "unicode_property", operands, DType::I32));
}

Value* change_case(OpContext& ctx, bool to_upper) {
  Builder& b = ctx.builder();
  Value* strings = string_input(ctx, 0);
  if (ctx.choice_attr("encoding", {"", "utf-8"}) == 0) {
    return map_with_kernel(b, "strings_change_ascii_case", {strings, ints_constant(b, {to_upper ? 'a' : 'A'})},
                           DType::String);
  }
  return tensor::change_case(b, strings, to_upper);
}

}  // namespace

void add_unicode_ops(OpTable& table) {
  const std::string limits = "Reads UTF-8, UTF-16 and UTF-32 with a named byte order, Latin-1 and ASCII.";
  table.begin_family("Strings");
  table.add({"UnicodeDecode"}, [](OpContext& ctx) { decode(ctx, false); }, {limits, {"row_splits", "char_values"}});
  table.add({"UnicodeDecodeWithOffsets"}, [](OpContext& ctx) { decode(ctx, true); },
            {limits, {"row_splits", "char_values", "char_to_byte_starts"}});
  table.add({"UnicodeTranscode"}, import_transcode, {limits});
  table.add({"UnicodeEncode"}, import_encode);
  table.add({"UnicodeScript"}, import_script);
  table.add({"StringLower"}, [](OpContext& ctx) { ctx.set_output(0, change_case(ctx, false)); });
  table.add({"StringUpper"}, [](OpContext& ctx) { ctx.set_output(0, change_case(ctx, true)); });
}

}  // namespace ingot::tf
