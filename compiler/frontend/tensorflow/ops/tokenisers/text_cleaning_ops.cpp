// tf.text's Unicode normalisation and case folding.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "compiler/frontend/tensorflow/ops/tokenisers/flat_model.h"
#include "compiler/frontend/tensorflow/ops/tokenisers/tokens.h"
#include "compiler/tensor/unicode_data.h"

namespace ingot::tf {

using namespace ir;

namespace {

void normalise(OpContext& ctx, Decomposition kind, bool composes) {
  Builder& b = ctx.builder();
  const NormalisationTables& tables = normalisation_tables(kind);
  const auto words = [&](const std::vector<int32_t>& numbers) { return vector_constant(b, DType::I32, numbers); };
  Value* compositions = words(composes ? tables.compositions : std::vector<int32_t>());
  const Values operands = {string_input(ctx, 0),
                           words(tables.changed),
                           words(tables.starts),
                           text_constant(b, tables.decompositions),
                           words(tables.classes.bounds),
                           words(tables.classes.values),
                           b.reshape(compositions, {compositions->size(0) / 3, 3})};
  ctx.set_output(0, map_with_kernel(b, "unicode_normalise", operands, DType::String));
}

void import_normalise(OpContext& ctx) {
  std::string form = ctx.node().get<std::string>("normalization_form");
  std::ranges::transform(form, form.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
  if (form != "NFC" && form != "NFD" && form != "NFKC" && form != "NFKD")
    ctx.fail(fmt::format("there is no normalisation form '{}'", form));
  normalise(ctx, form[2] == 'K' ? Decomposition::Compatible : Decomposition::Canonical, form.back() == 'C');
}

void import_bert_normalise(OpContext& ctx) {
  enum Field { kTrie = 1, kValueOfZero, kReplacements };
  Builder& b = ctx.builder();
  const FlatModel model(ctx, 1);
  Value* strings = strings_input(ctx, 0);
  std::vector<Type> types = {{DType::String, strings->shape()}};
  if (ctx.node().get<bool>("get_offsets", false))
    types.insert(types.end(), {{DType::I64, {Expr()}}, {DType::I64, {strings->size(0) + 1}}});
  Values results =
      b.call("bert_normalise",
             {strings, vector_constant(b, DType::U32, model.words(kTrie)), text_constant(b, model.text(kReplacements)),
              ints_constant(b, {model.integer(kValueOfZero)})},
             types, Effect::None);
  results[0] = b.reshape(results[0], ctx.input_shape(0));
  results.resize(3, ints_constant(b, {}));
  ctx.set_outputs(results);
}

}  // namespace

void add_text_cleaning_ops(OpTable& table) {
  table.begin_family("Tokenisers");
  table.add({"NormalizeUTF8"}, import_normalise);
  table.add({"CaseFoldUTF8"}, [](OpContext& ctx) { normalise(ctx, Decomposition::CaseFolding, true); });
  table.add({"FastBertNormalize"}, import_bert_normalise,
            {"The model must be a constant.", {"output_values", "output_offsets", "output_row_splits"}});
}

}  // namespace ingot::tf
