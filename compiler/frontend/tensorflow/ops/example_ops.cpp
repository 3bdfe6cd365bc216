// Parsing tf.train.Example and SequenceExample. Kernels give each feature as a ragged tensor; formulas shape it.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/text_common.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The fields of SequenceExample. The first is also Example's.
constexpr int kFeaturesField = 1, kFeatureListsField = 2;

// The features of one kind that an op asks for.
struct Request {
  std::vector<std::string> keys;
  std::vector<DType> types;
  // For ragged features.
  std::vector<DType> split_types = {};
  // For dense ones.
  std::vector<PartialShape> shapes = {};
};

struct Requests {
  Request sparse, dense, ragged;
};

std::vector<std::string> keys_attr(const OpContext& ctx, std::string_view name) {
  return ctx.node().get<std::vector<std::string>>(name, {});
}

std::vector<PartialShape> shapes_attr(const OpContext& ctx, std::string_view name) {
  return ctx.node().get<std::vector<PartialShape>>(name, {});
}

// The strings of `count` inputs from `next`, which moves past them.
std::vector<std::string> take_keys(OpContext& ctx, int& next, size_t count = 1) {
  std::vector<std::string> keys;
  for (; count > 0; --count, ++next) {
    string_input(ctx, next);
    const Array texts = ctx.constant(next, "a feature's key");
    for (int64_t i = 0; i < texts.size(); ++i) keys.emplace_back(texts.string_at(i));
  }
  return keys;
}

// One map of the serialized records. Outputs are numbered on from those that were set before.
class MapParser {
 public:
  MapParser(OpContext& ctx, int field, const Requests& requests, Values& outputs)
      : ctx_(ctx), b_(ctx.builder()), requests_(requests), outputs_(outputs) {
    Value* serialized = string_input(ctx, 0);
    if (serialized->rank() > 1) ctx.fail("the records must be a scalar or a vector");
    batch_ = serialized->shape();
    for (const Request* request : {&requests.sparse, &requests.dense, &requests.ragged}) {
      const size_t count = request->keys.size();
      if (request->types.size() != count || (request == &requests.dense && request->shapes.size() != count) ||
          (request == &requests.ragged && request->split_types.size() != count)) {
        ctx.fail("the keys, types and shapes of the features differ in number");
      }
      keys_.insert(keys_.end(), request->keys.begin(), request->keys.end());
    }
    const Shape shape = {keys_.size(), product(batch_)};
    entries_ = b_.call("example_entries",
                       {flatten(b_, serialized), texts_constant(b_, keys_), ints_constant(b_, entry_settings(field))},
                       {{DType::String, shape}, {DType::Bool, shape}});
  }

  // The defaults of the dense features are the inputs from `first_default`.
  void output_features(int first_default) {
    size_t key = 0;
    std::vector<Values> sparse, ragged;
    for (const DType type : requests_.sparse.types) {
      sparse.push_back(unbatched(ragged_to_sparse(b_, read(entry(key), key, type).ragged)));
      ++key;
    }
    output_by_part(sparse);
    for (size_t n = 0; n < requests_.dense.keys.size(); ++n, ++key) {
      const DType type = requests_.dense.types[n];
      Value* fallback = flatten(b_, typed_input(ctx_, first_default + static_cast<int>(n), type_set(type)));
      const Feature feature = read(entry(key), key, type);
      const PartialShape& shape = requests_.dense.shapes[n];
      const bool varies = shape && !shape->empty() && (*shape)[0] == -1;
      outputs_.push_back(varies ? padded(feature, key, fixed_shape(Ints(shape->begin() + 1, shape->end())), fallback)
                                : defaulted(feature, key, fixed_shape(shape), fallback));
    }
    for (size_t n = 0; n < requests_.ragged.keys.size(); ++n, ++key) {
      const Ragged rows = read(entry(key), key, requests_.ragged.types[n]).ragged;
      ragged.push_back({rows.values, cast_tensor(b_, requests_.ragged.split_types[n], rows.splits)});
    }
    output_by_part(ragged);
  }

  // `may_be_missing` has an entry for each dense list.
  void output_feature_lists(const std::vector<bool>& may_be_missing, bool with_lengths) {
    if (may_be_missing.size() != requests_.dense.keys.size())
      ctx_.fail("each dense feature list must be optional or not");
    size_t key = 0;
    std::vector<Values> sparse, dense, ragged;
    for (const DType type : requests_.sparse.types) sparse.push_back(unbatched(sparse_list(key++, type)));
    for (size_t n = 0; n < may_be_missing.size(); ++n, ++key) {
      if (!may_be_missing[n]) {
        ctx_.require_all(
            {product(batch_)}, [&](const Exprs& i) { return load(entries_[1], {key, i[0]}); },
            about(key, "is missing"));
      }
      dense.push_back(dense_list(key, requests_.dense.types[n], fixed_shape(requests_.dense.shapes[n])));
      if (!with_lengths) dense.back().pop_back();
    }
    for (size_t n = 0; n < requests_.ragged.keys.size(); ++n, ++key) {
      const Ragged steps = read_steps(key), rows = read(steps.values, key, requests_.ragged.types[n]).ragged;
      const DType split_type = requests_.ragged.split_types[n];
      ragged.push_back(
          {rows.values, cast_tensor(b_, split_type, steps.splits), cast_tensor(b_, split_type, rows.splits)});
    }
    for (const auto* kind : {&sparse, &dense, &ragged}) output_by_part(*kind);
  }

 private:
  struct Feature {
    Ragged ragged;
    Value* is_set;
  };

  // Where concatenated Examples repeat a feature, TensorFlow passes over an empty one: of any kind in a lone record,
  // and only a dense one in a batch.
  Ints entry_settings(int field) const {
    Ints settings = {field};
    if (ctx_.node().op.find("Sequence") != std::string::npos) return settings;
    const int64_t first_dense = std::ssize(requests_.sparse.keys);
    for (int64_t key = 0; key < std::ssize(keys_); ++key) {
      const bool is_dense = key >= first_dense && key < first_dense + std::ssize(requests_.dense.keys);
      if (is_dense || batch_.empty()) settings.push_back(key);
    }
    return settings;
  }

  // A check's message.
  std::string about(size_t key, std::string_view problem) const {
    return fmt::format("feature '{}' {}", literal_message(keys_[key]), problem);
  }

  Shape fixed_shape(const PartialShape& shape) const {
    if (!shape || element_count(*shape) > kMaxSize ||
        std::any_of(shape->begin(), shape->end(), [](int64_t size) { return size < 0 || size > kMaxSize; })) {
      ctx_.fail("a dense feature's shape is not valid");
    }
    return to_shape(*shape);
  }

  void output_by_part(const std::vector<Values>& features) {
    for (size_t part = 0; !features.empty() && part < features[0].size(); ++part) {
      for (const Values& feature : features) outputs_.push_back(feature[part]);
    }
  }

  Value* entry(size_t key) { return row_of(b_, entries_[0], key); }

  Ragged read_steps(size_t key) {
    return call_ragged(b_, "example_steps", {entry(key), text_constant(b_, keys_[key])}, DType::String, product(batch_),
                       Effect::MayFail);
  }

  Feature read(Value* features, size_t key, DType type) {
    if (type != DType::String && type != DType::F32 && type != DType::I64) {
      ctx_.fail(fmt::format("a feature cannot hold {}", to_string(type)));
    }
    const Expr rows = features->size(0);
    const Values results = b_.call("example_values", {features, text_constant(b_, keys_[key])},
                                   {{type, {Expr()}}, {DType::I64, {rows + 1}}, {DType::Bool, {rows}}});
    return {{results[0], results[1]}, results[2]};
  }

  // One record has no batch axis.
  Values unbatched(const Values& sparse) {
    if (!batch_.empty()) return sparse;
    const Expr rank = sparse[2]->size(0) - 1;
    return {slice_axis(b_, sparse[0], 1, 1, rank), sparse[1], slice_axis(b_, sparse[2], 0, 1, rank)};
  }

  // The element at `place` of a row, which is there if `condition` holds.
  static Expr element(const Ragged& rows, const Expr& condition, FunctionRef<Expr()> place, const Expr& otherwise) {
    return rows.values->size(0).is_zero() ? otherwise : when(condition, load(rows.values, {place()}), otherwise);
  }

  Value* defaulted(const Feature& feature, size_t key, const Shape& shape, Value* fallback) {
    const Ragged& rows = feature.ragged;
    const Expr count = product(shape), has_default = b_.resolve(greater(fallback->size(0), 0));
    ctx_.require(~has_default | equal(fallback->size(0), count), about(key, "has a default of the wrong size"));
    ctx_.require_all(
        {rows.rows()}, [&](const Exprs& i) { return has_default | load(feature.is_set, i); },
        about(key, "is missing, and has no default"));
    ctx_.require_all({rows.rows()},
                     [&](const Exprs& i) { return ~load(feature.is_set, i) | equal(rows.length(i[0]), count); },
                     about(key, "must have {} values"), {count});
    if (has_default.is_false()) return b_.reshape(rows.values, join_axes({batch_, shape}));
    Value* matrix = b_.compute({rows.rows(), count}, [&](const Exprs& i) {
      return element(
          rows, load(feature.is_set, {i[0]}), [&] { return rows.start(i[0]) + i[1]; }, load(fallback, {i[1]}));
    });
    return b_.reshape(matrix, join_axes({batch_, shape}));
  }

  // Rows of whole items of `item_shape`, padded to the longest.
  Value* pad_items(const Ragged& rows, const Expr& items, const Shape& item_shape, const Expr& padding) {
    Value* matrix = b_.compute({rows.rows(), items * product(item_shape)}, [&](const Exprs& i) {
      return element(rows, less(i[1], rows.length(i[0])), [&] { return rows.start(i[0]) + i[1]; }, padding);
    });
    return b_.reshape(matrix, join_axes({batch_, {items}, item_shape}));
  }

  Value* padded(const Feature& feature, size_t key, const Shape& item_shape, Value* padding) {
    const Ragged& rows = feature.ragged;
    const Expr count = product(item_shape);
    ctx_.require(equal(padding->size(0), 1) & greater(count, 0), about(key, "needs one padding value, and a size"));
    ctx_.require_all({rows.rows()}, [&](const Exprs& i) { return equal(rows.length(i[0]) % count, 0); },
                     about(key, "must have a multiple of {} values"), {count});
    return pad_items(rows, longest_row(b_, rows.splits) / count, item_shape, load(padding, {0}));
  }

  Values sparse_list(size_t key, DType type) {
    const Ragged steps = read_steps(key), rows = read(steps.values, key, type).ragged;
    Value *of_step = ragged_positions(b_, steps), *of_value = ragged_positions(b_, rows);
    Value* indices = b_.compute({of_value->size(0), 3}, [&](const Exprs& i) {
      return when(less(i[1], 2), load(of_step, {load(of_value, {i[0], 0}), i[1]}), load(of_value, {i[0], 1}));
    });
    return {indices, rows.values,
            b_.pack(DType::I64, {steps.rows(), longest_row(b_, steps.splits), longest_row(b_, rows.splits)})};
  }

  // The values, and the number of steps of each record.
  Values dense_list(size_t key, DType type, const Shape& step_shape) {
    const Ragged steps = read_steps(key), rows = read(steps.values, key, type).ragged;
    const Expr count = product(step_shape);
    ctx_.require_all({rows.rows()}, [&](const Exprs& i) { return equal(rows.length(i[0]), count); },
                     about(key, "must have {} values in each step"), {count});
    const Ragged records{rows.values, map_elements(b_, steps.splits, [&](const Expr& split) { return split * count; })};
    Value* lengths = b_.compute({steps.rows()}, [&](const Exprs& i) { return steps.length(i[0]); });
    return {pad_items(records, longest_row(b_, steps.splits), step_shape, zero(type)), b_.reshape(lengths, batch_)};
  }

  OpContext& ctx_;
  Builder& b_;
  const Requests& requests_;
  Values& outputs_;
  Shape batch_;
  std::vector<std::string> keys_;
  // The map's values and whether they are present, by key and record.
  Values entries_;
};

// The attributes of the features of an Example, or of a SequenceExample's context or lists. Keys are set if they are
// attributes too.
Requests requests_in_attributes(const OpContext& ctx, const std::string& prefix) {
  const std::string dense_types = prefix == "feature_list_" ? prefix + "dense_types" : "T" + prefix + "dense";
  return {{keys_attr(ctx, prefix + "sparse_keys"), ctx.dtypes_attr(prefix + "sparse_types")},
          {keys_attr(ctx, prefix + "dense_keys"),
           ctx.dtypes_attr(dense_types),
           {},
           shapes_attr(ctx, prefix + "dense_shapes")},
          {{}, ctx.dtypes_attr(prefix + "ragged_value_types"), ctx.dtypes_attr(prefix + "ragged_split_types")}};
}

// The first ops have a scalar input for each key.
void take_scalar_keys(OpContext& ctx, int& next, Requests& requests) {
  for (Request* request : {&requests.sparse, &requests.dense})
    request->keys = take_keys(ctx, next, request->types.size());
}

// The V2 ops have a vector of keys for each kind.
void take_key_vectors(OpContext& ctx, int& next, Requests& requests) {
  for (Request* request : {&requests.sparse, &requests.dense, &requests.ragged}) request->keys = take_keys(ctx, next);
}

void import_example(OpContext& ctx) {
  Requests requests = requests_in_attributes(ctx, "");
  int next = ctx.node().op == "ParseSingleExample" ? 1 : 2;
  if (ctx.node().op == "ParseExampleV2") take_key_vectors(ctx, next, requests);
  if (ctx.node().op == "ParseExample") {
    ctx.input_of_rank(0, 1);
    take_scalar_keys(ctx, next, requests);
  }
  Values outputs;
  MapParser(ctx, kFeaturesField, requests, outputs).output_features(next);
  ctx.set_outputs(outputs);
}

void import_sequence_example(OpContext& ctx) {
  Requests context = requests_in_attributes(ctx, "context_"), lists = requests_in_attributes(ctx, "feature_list_");
  const bool is_single = ctx.node().op == "ParseSingleSequenceExample";
  std::vector<std::string> optional_keys = keys_attr(ctx, "feature_list_dense_missing_assumed_empty");
  int next = is_single ? 1 : 2;
  if (is_single) {
    optional_keys = take_keys(ctx, next);
    for (Requests* requests : {&context, &lists}) take_scalar_keys(ctx, next, *requests);
  }
  std::vector<bool> may_be_missing;
  if (ctx.node().op == "ParseSequenceExampleV2") {
    for (Requests* requests : {&context, &lists}) take_key_vectors(ctx, next, *requests);
    for (const int64_t flag : ctx.constant(next++, "which lists may be missing").to_ints())
      may_be_missing.push_back(flag);
  } else {
    for (const std::string& key : lists.dense.keys) {
      may_be_missing.push_back(std::count(optional_keys.begin(), optional_keys.end(), key) > 0);
    }
  }
  Values outputs;
  MapParser(ctx, kFeaturesField, context, outputs).output_features(next);
  MapParser(ctx, kFeatureListsField, lists, outputs).output_feature_lists(may_be_missing, !is_single);
  ctx.set_outputs(outputs);
}

// Output lists, each as long as the list attribute `length`.
void add_lists(OpNotes& notes, const std::string& prefix, std::initializer_list<const char*> names,
               const std::string& length) {
  for (const char* name : names) notes.outputs.push_back(fmt::format("{}{}*{}", prefix, name, length));
}

OpNotes feature_notes(const std::string& prefix, bool with_ragged) {
  OpNotes notes{.limits =
                    "The keys must be constants. A malformed record fails, even where TensorFlow reads a part of it."};
  add_lists(notes, prefix + "sparse_", {"indices", "values", "shapes"}, prefix + "sparse_types");
  add_lists(notes, prefix + "dense_", {"values"}, "T" + prefix + "dense");
  if (with_ragged) add_lists(notes, prefix + "ragged_", {"values", "row_splits"}, prefix + "ragged_value_types");
  return notes;
}

OpNotes sequence_notes(bool with_lengths, bool with_ragged) {
  OpNotes notes = feature_notes("context_", with_ragged);
  add_lists(notes, "feature_list_sparse_", {"indices", "values", "shapes"}, "feature_list_sparse_types");
  add_lists(notes, "feature_list_dense_", {"values"}, "feature_list_dense_types");
  if (with_lengths) add_lists(notes, "feature_list_dense_", {"lengths"}, "feature_list_dense_types");
  if (with_ragged) {
    add_lists(notes, "feature_list_ragged_", {"values", "outer_splits", "inner_splits"},
              "feature_list_ragged_value_types");
  }
  return notes;
}

}  // namespace

void add_example_ops(OpTable& table) {
  table.begin_family("Protobufs");
  table.add({"ParseExample", "ParseSingleExample"}, import_example, feature_notes("", false));
  table.add({"ParseExampleV2"}, import_example, feature_notes("", true));
  table.add({"ParseSingleSequenceExample"}, import_sequence_example, sequence_notes(false, false));
  table.add({"ParseSequenceExample"}, import_sequence_example, sequence_notes(true, false));
  table.add({"ParseSequenceExampleV2"}, import_sequence_example, sequence_notes(true, true));
}

}  // namespace ingot::tf
