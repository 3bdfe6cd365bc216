// Hashes of strings, and crosses of feature columns.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/text_common.h"

namespace ingot::tf {

using namespace ir;

namespace {

// These give a u64 for each string.
Value* fingerprint(Builder& b, Value* strings) {
  return map_with_kernel(b, "strings_fingerprint", {strings}, DType::U64);
}

Value* sip_hash(Builder& b, Value* strings, Value* key) {
  return map_with_kernel(b, "strings_sip_hash", {strings, key}, DType::U64);
}

Value* bytes_of_rows(Builder& b, Value* matrix) {
  return b.call("strings_from_raw", {matrix}, {{DType::String, {matrix->size(0)}}}, Effect::None)[0];
}

Value* to_buckets(Builder& b, Value* hashes, const Expr& buckets) {
  return map_elements(b, hashes, [&](const Expr& hash) { return cast(DType::I64, hash % cast(DType::U64, buckets)); });
}

void output_buckets(OpContext& ctx, Value* hashes) {
  const auto buckets = ctx.node().get<int64_t>("num_buckets");
  if (buckets < 1) ctx.fail("the number of buckets must be positive");
  ctx.set_output(0, to_buckets(ctx.builder(), hashes, buckets));
}

void import_strong_hash(OpContext& ctx) {
  const auto key = ctx.node().get<Ints>("key");
  if (key.size() != 2) ctx.fail("the key must be two numbers");
  output_buckets(ctx, sip_hash(ctx.builder(), string_input(ctx, 0), ints_constant(ctx.builder(), key)));
}

void import_fingerprint(OpContext& ctx) {
  Builder& b = ctx.builder();
  if (constant_string_input(ctx, 1, "the method") != "farmhash64") ctx.fail("the method must be 'farmhash64'");
  Value* data = typed_input(ctx, 0, kAllTypes);
  require_min_rank(ctx, data, 1);
  const Expr rows = data->size(0), width = product(axes_from(data->shape(), 1));
  Value* matrix = b.reshape(data, {rows, width});
  const bool has_strings = data->dtype() == DType::String;
  if (has_strings) matrix = fingerprint(b, matrix);
  // A row of one string gets that string's fingerprint. Those of several strings are hashed once more, together.
  Value* hashes = b.branch(
      has_strings ? b.uniform(equal(width, 1)) : boolean(false), [&] { return Values{b.reshape(matrix, {rows})}; },
      [&] { return Values{fingerprint(b, bytes_of_rows(b, matrix))}; })[0];
  ctx.set_output(0, b.compute({rows, 8}, [&](const Exprs& i) {
    return cast(DType::U8, load(hashes, {i[0]}) >> cast(DType::U64, 8 * i[1]));
  }));
}

// The columns of a cross, each brought to ragged form.
class Cross {
 public:
  explicit Cross(OpContext& ctx) : ctx_(ctx), b_(ctx.builder()) {}

  void add_ragged(int values, int splits) { add(ragged_input(ctx_, values, splits, kFeatureTypes), false); }

  void add_sparse(int indices_input, int values_input, int shape_input) {
    ctx_.input_of_rank(indices_input, 2);
    ctx_.input_of_rank(values_input, 1);
    Value* indices = typed_input(ctx_, indices_input, type_set(DType::I64));
    Value* values = typed_input(ctx_, values_input, kFeatureTypes);
    require_same_shape(ctx_, indices->shape(), {values->size(0), 2}, "a sparse column's indices and values");
    const Exprs shape = ctx_.input_ints(shape_input);
    if (shape.size() != 2) ctx_.fail("a sparse column must have rank 2");
    const Expr rows = require_size(ctx_, shape[0], "the batch size");
    add({values, b_.call("ragged_splits_of_sparse", {indices}, {{DType::I64, {rows + 1}}}, Effect::None)[0]}, false);
  }

  void add_dense(int input) {
    const Shape shape = ctx_.input_of_rank(input, 2)->shape();
    Value* splits = b_.compute({shape[0] + 1}, [&](const Exprs& i) { return i[0] * shape[1]; });
    add({flatten(b_, typed_input(ctx_, input, kFeatureTypes)), splits}, true);
  }

  Ragged joined(Value* separator) {
    const Ragged picks = pick();
    Values pieces;
    for (size_t n = 0; n < columns_.size(); ++n) pieces.push_back(picked(picks, n, to_strings(b_, columns_[n].values)));
    return {join_strings(b_, pieces[0]->shape(), separator, pieces), picks.splits};
  }

  // `hash_column` gives a u64 for each value. Without a seed, the first column's hash is the start.
  Ragged hashed(const Expr& seed, const Expr& buckets, FunctionRef<Value*(Value* values, bool is_dense)> hash_column) {
    const Ragged picks = pick();
    Value* so_far = seed ? b_.fill({picks.values->size(0)}, seed) : nullptr;
    for (size_t n = 0; n < columns_.size(); ++n) {
      Value* next = picked(picks, n, hash_column(columns_[n].values, is_dense_[n]));
      so_far = !so_far ? next : b_.compute(next->shape(), [&](const Exprs& i) {
        return combine_fingerprints(load(so_far, i), load(next, i));
      });
    }
    return {to_buckets(b_, so_far, select(greater(buckets, 0), buckets, INT64_MAX)), picks.splits};
  }

  // The form that the attributes of SparseCross and RaggedCross ask for. As in TensorFlow, the result's type decides.
  Ragged as_attributes_say(std::string_view type_attr) {
    const Expr seed = from_bits(DType::U64, ctx_.node().get<int64_t>("hash_key"));
    const Expr buckets = ctx_.node().get<int64_t>("num_buckets");
    if (ctx_.dtype_attr(type_attr) == DType::String) return joined(text_constant(b_, "_X_"));
    return hashed(seed, buckets, [&](Value* values, bool) {
      return values->dtype() == DType::String ? fingerprint(b_, values) : cast_tensor(b_, DType::U64, values);
    });
  }

 private:
  static constexpr TypeSet kFeatureTypes = kStrings | type_set(DType::I64);

  static Expr combine_fingerprints(const Expr& a, const Expr& b) {
    const Expr factor = from_bits(DType::U64, 0xc6a4a7935bd1e995);
    const auto fold = [](const Expr& x) { return x ^ (x >> 47); };
    return fold(fold((a ^ factor ^ fold(b * factor) * factor) * factor) * factor);
  }

  void add(const Ragged& column, bool is_dense) {
    if (!columns_.empty()) ctx_.require_equal(columns_[0].rows(), column.rows(), "the columns' batch sizes");
    columns_.push_back(column);
    is_dense_.push_back(is_dense);
  }

  // Its values are [crosses, columns]: positions among each column's values.
  Ragged pick() {
    if (columns_.empty()) ctx_.fail("there is no column to cross");
    Values splits;
    for (const Ragged& column : columns_) splits.push_back(column.splits);
    const Values results =
        b_.call("ragged_cross", splits, {{DType::I64, {Expr(), columns_.size()}}, splits[0]->type}, Effect::MayFail);
    return {results[0], results[1]};
  }

  Value* picked(const Ragged& picks, size_t column, Value* values) {
    return b_.compute({picks.values->size(0)},
                      [&](const Exprs& i) { return load(values, {load(picks.values, {i[0], column})}); });
  }

  OpContext& ctx_;
  Builder& b_;
  std::vector<Ragged> columns_;
  std::vector<bool> is_dense_;
};

// The sparse and dense columns, which all but the last `other_inputs` inputs are.
Cross sparse_cross_columns(OpContext& ctx, int other_inputs) {
  Cross cross(ctx);
  const auto sparse = static_cast<int>(ctx.dtypes_attr("sparse_types").size());
  for (int n = 0; n < sparse; ++n) cross.add_sparse(n, sparse + n, 2 * sparse + n);
  for (int input = 3 * sparse; input < ctx.input_count() - other_inputs; ++input) cross.add_dense(input);
  return cross;
}

void import_sparse_cross(OpContext& ctx) {
  ctx.set_outputs(ragged_to_sparse(ctx.builder(), sparse_cross_columns(ctx, 0).as_attributes_say("out_type")));
}

void import_sparse_cross_v2(OpContext& ctx) {
  Value* separator = scalar_string_input(ctx, ctx.input_count() - 1);
  ctx.set_outputs(ragged_to_sparse(ctx.builder(), sparse_cross_columns(ctx, 1).joined(separator)));
}

void import_sparse_cross_hashed(OpContext& ctx) {
  Builder& b = ctx.builder();
  const int last = ctx.input_count() - 1;
  const Expr is_strong = b.uniform(scalar_input(ctx, last - 1, kBools));
  Value* salt = typed_input(ctx, last, type_set(DType::I64));
  ctx.require_equal(product(salt->shape()), 2, "the sizes of the salt and of a key");
  const auto hash_column = [&](Value* values, bool is_dense) {
    const bool has_numbers = values->dtype() != DType::String;
    // TensorFlow hashes only the low four bytes of a number.
    const auto bytes = [&] {
      return has_numbers ? bytes_of_rows(b, b.reshape(cast_tensor(b, DType::I32, values), {values->size(0), 1}))
                         : values;
    };
    return b.branch(
        is_strong, [&] { return Values{sip_hash(b, bytes(), salt)}; },
        [&] {
          return Values{has_numbers && is_dense ? cast_tensor(b, DType::U64, values) : fingerprint(b, bytes())};
        })[0];
  };
  ctx.set_outputs(ragged_to_sparse(b, sparse_cross_columns(ctx, 3).hashed({}, ctx.input_int(last - 2), hash_column)));
}

void import_ragged_cross(OpContext& ctx) {
  const auto ragged = static_cast<int>(ctx.dtypes_attr("ragged_values_types").size());
  const auto sparse = static_cast<int>(ctx.dtypes_attr("sparse_values_types").size());
  int next_ragged = 0, next_sparse = 2 * ragged, next_dense = 2 * ragged + 3 * sparse;
  Cross cross(ctx);
  for (const char kind : ctx.node().get<std::string>("input_order", "")) {
    if (kind == 'R' && next_ragged < ragged) {
      cross.add_ragged(next_ragged, next_ragged + ragged);
      ++next_ragged;
    } else if (kind == 'S' && next_sparse < 2 * ragged + sparse) {
      cross.add_sparse(next_sparse, next_sparse + sparse, next_sparse + 2 * sparse);
      ++next_sparse;
    } else if (kind == 'D' && next_dense < ctx.input_count()) {
      cross.add_dense(next_dense++);
    } else {
      ctx.fail("attribute 'input_order' does not match the inputs");
    }
  }
  const Ragged result = cross.as_attributes_say("out_values_type");
  ctx.set_outputs({result.values, cast_tensor(ctx.builder(), ctx.dtype_attr("out_row_splits_type"), result.splits)});
}

}  // namespace

void add_hash_ops(OpTable& table) {
  const OpNotes sparse = {.outputs = {"output_indices", "output_values", "output_shape"}};
  table.begin_family("Hashes and crosses");
  table.add({"StringToHashBucketFast"},
            [](OpContext& ctx) { output_buckets(ctx, fingerprint(ctx.builder(), string_input(ctx, 0))); });
  table.add({"StringToHashBucket"}, [](OpContext& ctx) {
    output_buckets(ctx, map_with_kernel(ctx.builder(), "strings_murmur_hash", {string_input(ctx, 0)}, DType::U64));
  });
  table.add({"StringToHashBucketStrong"}, import_strong_hash);
  table.add({"Fingerprint"}, import_fingerprint);
  table.add({"SparseCross"}, import_sparse_cross, sparse);
  table.add({"SparseCrossV2"}, import_sparse_cross_v2, sparse);
  table.add({"SparseCrossHashed"}, import_sparse_cross_hashed, sparse);
  table.add({"RaggedCross"}, import_ragged_cross, {.outputs = {"output_values", "output_row_splits"}});
}

}  // namespace ingot::tf
