// ai.onnx.ml's preprocessing: scaling, imputing, encoding and selecting features.

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/ops/key_lookup.h"
#include "compiler/frontend/onnx/ops/scores.h"
#include "compiler/tensor/fill.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// Reads a list attribute with one item, or with one for each feature along the last axis of x.
std::function<Expr(const Exprs&)> per_feature(OpContext& ctx, std::string_view name, Value* x) {
  Value* items = cast_tensor(ctx.builder(), x->dtype(), list_attribute(ctx, {name}, kReals));
  require_min_rank(ctx, x, 1);
  return broadcast_reader(ctx, items, x->shape());
}

void import_scaler(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* given = typed_input(ctx, 0, kReals);
  Value* x = given->dtype() == DType::F64 ? given : cast_tensor(b, DType::F32, given);
  const auto offset = per_feature(ctx, "offset", x), scale = per_feature(ctx, "scale", x);
  ctx.set_output(
      0, b.compute(x->shape(), [&](const Exprs& i) { return cast(DType::F32, (load(x, i) - offset(i)) * scale(i)); }));
}

void import_imputer(OpContext& ctx) {
  Value* x = typed_input(ctx, 0, kReals);
  const bool has_floats = is_float(x->dtype());
  const auto imputed = per_feature(ctx, has_floats ? "imputed_value_floats" : "imputed_value_int64s", x);
  const Expr as_float = real(x->dtype(), ctx.get<double>("replaced_value_float", 0)),
             as_int = integer(x->dtype(), ctx.get<int64_t>("replaced_value_int64", 0));
  const Expr missing = has_floats ? as_float : as_int;
  ctx.set_output(0, ctx.builder().compute(x->shape(), [&](const Exprs& i) {
    const Expr element = load(x, i);
    return select(equal(element, missing) | (not_equal(element, element) & not_equal(missing, missing)), imputed(i),
                  element);
  }));
}

void import_binarizer(OpContext& ctx) {
  const double threshold = ctx.get<double>("threshold", 0);
  ctx.set_output(0, map_elements(ctx.builder(), typed_input(ctx, 0, kReals), [&](const Expr& x) {
                   return cast(x.dtype(), greater(is_float(x.dtype()) ? x : cast(DType::F64, x), threshold));
                 }));
}

void import_normalizer(OpContext& ctx) {
  Value* x = cast_tensor(ctx.builder(), DType::F32, typed_input(ctx, 0, kReals));
  const std::string_view norm = ctx.choice("norm", {"MAX", "L1", "L2"});
  Value* totals = Reduction(ctx, x, {-1}, true).apply(norm == "MAX" ? Reducer::Max : Reducer::Sum, [&](const Expr& e) {
    return norm == "MAX" ? e : norm == "L1" ? unary(ExprKind::Abs, e) : e * e;
  });
  ctx.set_output(0, map_broadcast(ctx, {x, totals}, [&](const Exprs& e) {
                   return select(equal(e[1], 0), e[0], e[0] / (norm == "L2" ? unary(ExprKind::Sqrt, e[1]) : e[1]));
                 }));
}

void import_one_hot_encoder(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kReals | kStrings);
  const Array categories = *list_attribute(ctx, {"cats_strings", "cats_int64s"}, kAllTypes)->constant;
  Value* found = find_keys(ctx, categories, is_float(x->dtype()) ? cast_tensor(b, DType::I64, x) : x);
  if (!ctx.flag("zeros", true)) {
    ctx.require_all(
        found->shape(), [&](const Exprs& i) { return greater_equal(load(found, i), 0); },
        "an input is not one of the categories");
  }
  ctx.set_output(0, one_hot(b, found, found->rank(), categories.size(), one(DType::F32), zero(DType::F32)));
}

// The value for each key in input 0.
void translate(OpContext& ctx, Value* keys, Value* values) {
  Builder& b = ctx.builder();
  ctx.require_equal(keys->size(0), values->size(0), "the numbers of keys and values");
  const DType dtype = values->dtype();
  Value* fallback = dtype == DType::String
                        ? b.constant(Array::from_strings({}, {ctx.get<std::string>("default_string", "_Unused")}))
                    : is_float(dtype) ? b.scalar(real(dtype, ctx.get<double>("default_float", -0.0)))
                                      : b.scalar(integer(dtype, ctx.get<int64_t>("default_int64", -1)));
  ctx.ignore({"default_string", "default_float", "default_int64"});
  if (ctx.has("default_tensor")) fallback = reshape(ctx, list_attribute(ctx, {"default_tensor"}, type_set(dtype)), {});
  ctx.set_output(0, map_elements(b, find_keys(ctx, *keys->constant, ctx.input(0)),
                                 [&](const Expr& n) { return when(less(n, 0), load(fallback), load(values, {n})); }));
}

// Strings become integers, and integers strings.
void translate_either_way(OpContext& ctx, Value* strings, Value* integers) {
  return ctx.input(0)->dtype() == DType::String ? translate(ctx, strings, integers) : translate(ctx, integers, strings);
}

void import_label_encoder(OpContext& ctx) {
  if (ctx.has("classes_strings")) {
    Value* classes = list_attribute(ctx, {"classes_strings"}, kStrings);
    return translate_either_way(ctx, classes,
                                ctx.builder().constant(Array::from_ints(DType::I64, classes->constant->shape(),
                                                                        first_numbers(classes->constant->size()))));
  }
  Value* keys = list_attribute(ctx, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}, kAllTypes);
  translate(
      ctx, keys,
      list_attribute(ctx, {"values_strings", "values_int64s", "values_floats", "values_tensor"}, kReals | kStrings));
}

void import_category_mapper(OpContext& ctx) {
  Value* strings = list_attribute(ctx, {"cats_strings"}, kStrings);
  translate_either_way(ctx, strings, list_attribute(ctx, {"cats_int64s"}, kIntegers));
}

// A vector counts as one row.
void import_feature_extractor(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = ctx.input(0);
  require_min_rank(ctx, x, 1);
  if (x->rank() == 1) x = b.reshape(x, {1, x->size(0)});
  ctx.set_output(0, gather(ctx, x, flatten(b, ctx.input(1)), x->rank() - 1));
}

// Each input is cut or padded to its listed number of features.
void import_feature_vectorizer(OpContext& ctx) {
  const auto& widths = ctx.get<Ints>("inputdimensions");
  if (std::ssize(widths) != ctx.input_count() || widths.empty()) ctx.fail("there must be a size for each input");
  Values pieces;
  for (int index = 0; index < ctx.input_count(); ++index) {
    Value* rows = feature_rows(ctx, index, DType::F32);
    pieces.push_back(pad(ctx.builder(), rows, {{0, 0}, {}, {rows->size(0), require_size(ctx, widths[index], "a size")}},
                         zero(DType::F32)));
  }
  ctx.set_output(0, concatenate(ctx, pieces, 1));
}

void import_zip_map(OpContext& ctx) {
  ctx.ignore({"classlabels_strings", "classlabels_int64s"});
  ctx.set_output(0, ctx.input(0));
}

}  // namespace

void add_feature_ops(OpTable& table) {
  table.begin_family("Classical machine learning");
  table.add({"ai.onnx.ml.Scaler"}, import_scaler);
  table.add({"ai.onnx.ml.Imputer"}, import_imputer);
  table.add({"ai.onnx.ml.Binarizer"}, import_binarizer);
  table.add({"ai.onnx.ml.Normalizer"}, import_normalizer);
  table.add({"ai.onnx.ml.OneHotEncoder"}, import_one_hot_encoder);
  table.add({"ai.onnx.ml.LabelEncoder"}, import_label_encoder);
  table.add({"ai.onnx.ml.CategoryMapper"}, import_category_mapper);
  table.add({"ai.onnx.ml.ArrayFeatureExtractor"}, import_feature_extractor);
  table.add({"ai.onnx.ml.FeatureVectorizer"}, import_feature_vectorizer);
  table.add({"ai.onnx.ml.ZipMap"}, import_zip_map,
            {"The result is the matrix of scores, with a column for each class, and not maps."});
}

}  // namespace ingot::onnx
