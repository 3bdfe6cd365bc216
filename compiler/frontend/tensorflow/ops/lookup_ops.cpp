// Lookup tables. Each is a growing state in the format of runtime/text/table_format.h.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "compiler/frontend/tensorflow/ops/vocabulary_file.h"
#include "runtime/text/table_format.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr double kDefaultLoadFactor = 0.8;

template <typename T>
std::string bytes_of(const T& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

// As rt::TableRows writes it.
std::string encode_key(const Array& key) {
  if (key.dtype() != DType::String)
    return {reinterpret_cast<const char*>(key.data()), static_cast<size_t>(key.byte_count())};
  std::string encoded;
  for (int64_t i = 0; i < key.size(); ++i) {
    if (key.size() > 1) encoded += bytes_of(static_cast<uint32_t>(key.string_at(i).size()));
    encoded += key.string_at(i);
  }
  return encoded;
}

Ints value_sizes(const Node& table) { return table.get<PartialShape>("value_shape", Ints()).value_or(Ints()); }

void make_table(OpContext& ctx, const rt::TableHeader& header, const std::string& reserved_keys = "") {
  if (!(type_set(ctx.dtype_attr("key_dtype")) & (kIndexTypes | kStrings)))
    ctx.fail("keys must be int32, int64 or strings");
  ctx.dtype_attr("value_dtype");
  const Ints sizes = value_sizes(ctx.node());
  if (sizes.size() > 1 || element_count(sizes) < 0 || element_count(sizes) > kMaxSize) {
    ctx.fail("the values must be scalars or vectors of a known size");
  }
  ctx.output_table(0, Array::from_bytes(bytes_of(header) + reserved_keys));
}

void import_dense_table(OpContext& ctx) {
  const int64_t buckets = ctx.node().get<int64_t>("initial_num_buckets", 131072);
  const double load_factor = ctx.node().get<double>("max_load_factor", kDefaultLoadFactor);
  if (buckets < 4 || buckets > 1 << 30 || (buckets & (buckets - 1)) != 0) {
    ctx.fail("the number of buckets must be a power of two, and at least 4");
  }
  if (!(load_factor > 0 && load_factor < 1)) ctx.fail("the load factor must lie between 0 and 1");
  const Array empty_key = ctx.constant(0, "the empty key");
  if (empty_key.rank() > 1 || empty_key.size() == 0) ctx.fail("a key must be a scalar or a vector");
  rt::TableHeader header{.is_initialized = 1,
                         .key_rank = static_cast<uint32_t>(empty_key.rank()),
                         .key_width = static_cast<uint32_t>(empty_key.size()),
                         .dense_buckets = static_cast<uint32_t>(buckets)};
  std::string reserved_keys;
  for (int input = 0; input < std::min(ctx.input_count(), 2); ++input) {
    typed_input(ctx, input, type_set(ctx.dtype_attr("key_dtype")));
    const Array key = ctx.constant(input, "the deleted key");
    if (key.shape() != empty_key.shape() || (input > 0 && key == empty_key)) {
      ctx.fail("the empty key and the deleted key must differ, and have one shape");
    }
    reserved_keys += encode_key(key);
    header.reserved_sizes[header.reserved_count++] = static_cast<uint32_t>(encode_key(key).size());
  }
  make_table(ctx, header, reserved_keys);
}

// The table that is an op's first input. Its kernels take keys and values as matrices, with a row for each entry.
class TableInput {
 public:
  explicit TableInput(OpContext& ctx) : ctx_(ctx), b_(ctx.builder()), table_(ctx.input_table(0)) {
    const Node& node = table_.node;
    key_type = to_dtype(node.get<DataType>("key_dtype")).value();
    value_type = to_dtype(node.get<DataType>("value_dtype")).value();
    const auto header = rt::read_unaligned<rt::TableHeader>(b_.program().states[table_.state].initial.data());
    key_shape = Shape(header.key_rank, header.key_width);
    value_shape = to_shape(value_sizes(node));
  }

  bool is_mutable() const { return table_.node.op.find("Mutable") != std::string::npos; }
  bool is_dense() const { return table_.node.op.find("Dense") != std::string::npos; }
  double load_factor() const { return table_.node.get<double>("max_load_factor", kDefaultLoadFactor); }

  void require_mutable(bool wanted) const {
    if (is_mutable() != wanted)
      ctx_.fail(fmt::format("table '{}' is a {}, which lacks this op", table_.node.name, table_.node.op));
  }

  // The shape of the keys in input 1, without the axis of a key that is a vector.
  Shape batch() const {
    const Value* keys = typed_input(ctx_, 1, type_set(key_type));
    const int rank = keys->rank() - static_cast<int>(key_shape.size());
    require_min_rank(ctx_, keys, static_cast<int>(key_shape.size()));
    require_same_shape(ctx_, axes_from(keys->shape(), rank), key_shape, "the given keys and the table's");
    return axes_between(keys->shape(), 0, rank);
  }

  Value* keys() const { return b_.reshape(ctx_.input(1), {product(batch()), product(key_shape)}); }

  // Input 2, which must have a value for each position of `rows`.
  Value* values(const Shape& rows) const {
    Value* given = typed_input(ctx_, 2, type_set(value_type));
    require_same_shape(ctx_, given->shape(), join_axes({rows, value_shape}),
                       "the given values and those that the keys need");
    return b_.reshape(given, {product(rows), product(value_shape)});
  }

  Values read(std::string kernel, Values operands, const std::vector<Type>& results) const {
    operands.insert(operands.begin(), b_.read_state(table_.state));
    return b_.call(std::move(kernel), operands, results);
  }

  void write(std::string kernel, const Values& operands) const {
    b_.call(std::move(kernel), operands, {}, Effect::Writes, table_.state);
  }

  DType key_type, value_type;
  Shape key_shape, value_shape;

 private:
  OpContext& ctx_;
  Builder& b_;
  const Table& table_;
};

void import_find(OpContext& ctx) {
  Builder& b = ctx.builder();
  const TableInput table(ctx);
  const Shape batch = table.batch();
  const bool has_one_default = table.is_dense() || ctx.input(2)->rank() == std::ssize(table.value_shape);
  Value* defaults = table.values(has_one_default ? Shape() : batch);
  // An immutable table accepts a default for each key, but uses only the first.
  if (!table.is_mutable()) defaults = slice_axis(b, defaults, 0, 0, minimum(defaults->size(0), 1));
  Value* found = table.read("table_find", {table.keys(), defaults},
                            {{table.value_type, {product(batch), product(table.value_shape)}}})[0];
  ctx.set_output(0, b.reshape(found, join_axes({batch, table.value_shape})));
}

void import_size(OpContext& ctx) { ctx.set_outputs(TableInput(ctx).read("table_size", {}, {{DType::I64, {}}})); }

void import_export(OpContext& ctx) {
  Builder& b = ctx.builder();
  const TableInput table(ctx);
  const Expr key_width = product(table.key_shape), value_width = product(table.value_shape);
  const Values entries = table.read("table_export", {},
                                    {{table.key_type, {Expr(), key_width}}, {table.value_type, {Expr(), value_width}}});
  const Expr rows = entries[0]->size(0);
  ctx.set_output(0, table.is_dense() ? entries[0] : b.reshape(entries[0], {rows}));
  ctx.set_output(
      1, b.reshape(entries[1], insert_axis(table.is_dense() ? Shape{value_width} : table.value_shape, 0, rows)));
}

void import_insert(OpContext& ctx) {
  const TableInput table(ctx);
  table.require_mutable(true);
  table.write("table_insert",
              {table.keys(), table.values(table.batch()), ctx.builder().scalar(real(DType::F32, table.load_factor()))});
}

void import_remove(OpContext& ctx) {
  const TableInput table(ctx);
  table.require_mutable(true);
  table.write("table_remove", {table.keys()});
}

void import_initialize(OpContext& ctx) {
  const TableInput table(ctx);
  table.require_mutable(false);
  table.write("table_initialize", {table.keys(), table.values(table.batch()), ints_constant(ctx.builder(), {true})});
}

void import_import(OpContext& ctx) {
  Builder& b = ctx.builder();
  const TableInput table(ctx);
  if (!table.is_mutable()) return import_initialize(ctx);
  Value* keys = table.keys();
  if (!table.is_dense()) return table.write("table_import", {keys, table.values(table.batch())});
  // A dense table's export has an axis for the value even if that is a scalar.
  Value* values = typed_input(ctx, 2, type_set(table.value_type));
  const Shape shape = {keys->size(0), product(table.value_shape)};
  ctx.require_equal(product(values->shape()), product(shape), "the given values and those that the keys need");
  table.write("table_import", {keys, b.reshape(values, shape)});
}

void import_initialize_from_file(OpContext& ctx) {
  Builder& b = ctx.builder();
  const TableInput table(ctx);
  table.require_mutable(false);
  const Vocabulary read =
      read_vocabulary(ctx, constant_string_input(ctx, 1, "the file's name"), table.key_type, table.value_type);
  const Ints shape = {read.keys.size(), 1};
  table.write("table_initialize", {b.constant(read.keys.reshaped(shape)), b.constant(read.values.reshaped(shape)),
                                   ints_constant(b, {false})});
}

}  // namespace

void add_lookup_ops(OpTable& table) {
  table.begin_family("Lookup tables");
  table.add({"HashTable", "HashTableV2"}, [](OpContext& ctx) { make_table(ctx, {}); }, {.traits = kMakesTable});
  table.add({"MutableHashTable", "MutableHashTableV2", "MutableHashTableOfTensors", "MutableHashTableOfTensorsV2"},
            [](OpContext& ctx) { make_table(ctx, {.is_initialized = 1}); }, {.traits = kMakesTable});
  table.add({"MutableDenseHashTable", "MutableDenseHashTableV2"}, import_dense_table,
            {.limits = "The empty and deleted keys must be constants.", .traits = kMakesTable});
  table.add({"LookupTableFind", "LookupTableFindV2"}, import_find);
  table.add({"LookupTableSize", "LookupTableSizeV2"}, import_size);
  table.add({"LookupTableExport", "LookupTableExportV2"}, import_export,
            {"The order, which TensorFlow leaves open, is Ingot's own.", {"keys", "values"}});
  table.add({"LookupTableInsert", "LookupTableInsertV2"}, import_insert, {.traits = kHasEffect});
  table.add({"LookupTableRemoveV2"}, import_remove, {.traits = kHasEffect});
  table.add({"LookupTableImport", "LookupTableImportV2"}, import_import, {.traits = kHasEffect});
  table.add({"InitializeTable", "InitializeTableV2"}, import_initialize, {.traits = kHasEffect});
  table.add({"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"}, import_initialize_from_file,
            {.limits = "The file is read at compile time.", .traits = kHasEffect});
  table.add_unsupported({"InitializeTableFromDataset"}, kHasEffect);
  table.add_unsupported({"AnonymousHashTable", "AnonymousMutableHashTable", "AnonymousMutableHashTableOfTensors",
                         "AnonymousMutableDenseHashTable"},
                        kMakesTable);
}

}  // namespace ingot::tf
