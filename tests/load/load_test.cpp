// Finding and reading a model's files. scripts/fixtures/file_forms.py records the checkpoints.
#include <random>

#include "compiler/frontend/tensorflow/load/tfcompile_config.h"
#include "compiler/frontend/tensorflow/model.h"
#include "compiler/support/error.h"
#include "compiler/support/files.h"
#include "tests/common/programs.h"

namespace ingot::test {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

void copy_fixture(const std::string& name, const std::string& folder) {
  for (const std::string& file : list_files_under(fixture(name))) {
    write_file(join_path(folder, file), read_file(join_path(fixture(name), file)));
  }
}

tf::Model load_bytes(const std::string& bytes) {
  const TemporaryFolder folder;
  write_file(folder / "model", bytes);
  return tf::load_model({folder / "model"});
}

Array decode_constant(const std::string& tensor) {
  const tf::Model model =
      load_bytes("node { name: 'c' op: 'Const' attr { key: 'value' value { tensor {" + tensor + "}}}}");
  return model.graph.nodes[0].get<tf::TensorAttr>("value").decode();
}

Array counting(DType dtype, const Ints& shape) {
  Ints values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int64_t>(i % 100);
  return Array::from_ints(dtype, shape, values);
}

const std::map<std::string, Array>& stored_variables() {
  static const std::map<std::string, Array> variables = {
      {"rows", counting(DType::I8, {13000})},
      {"columns", counting(DType::F32, {2, 100, 2})},
      {"half", counting(DType::F16, {2, 3})},
      {"scalar", counting(DType::I64, {})},
      {"words", Array::from_strings({3}, {"", "one", "\0\xff two"s})}};
  return variables;
}

TEST_CASE("both checkpoint formats are read across shards and slices") {
  const std::string folder = fixture(GENERATE("file_forms/sharded_v1", "file_forms/sharded_v2"));
  const tf::Model model = tf::load_model({folder + "/model.ckpt.meta"});
  CHECK(model.format == "MetaGraph (binary)");
  CHECK(model.restore_op == "save/restore_all");
  CHECK(model.checkpoint->entries().size() == stored_variables().size());
  for (const auto& [key, want] : stored_variables()) CHECK(model.checkpoint->read(key) == want);
  CHECK_THROWS_WITH(model.checkpoint->read("absent"), mentions("'absent' is not in checkpoint"));

  // Any of its files stands for the checkpoint, and for the model too.
  Strings paths = model.checkpoint->files();
  CHECK(paths.size() >= 2);
  paths.insert(paths.end(), {folder, folder + "/model.ckpt"});
  for (const std::string& path : paths) {
    CHECK(tf::load_model({folder + "/model.ckpt.meta", path}).checkpoint->path() == folder + "/model.ckpt");
    CHECK(tf::load_model({path}).checkpoint->path() == folder + "/model.ckpt");
  }
}

TEST_CASE("a training folder's latest checkpoint is found wherever it was written") {
  const TemporaryFolder folder;
  const std::string source = fixture("saved_forms/checkpoint/model.ckpt");
  for (const char* step : {"run-100", "run-200"}) {
    for (const char* suffix : {".meta", ".index", ".data-00000-of-00001"}) {
      write_file(folder / step + suffix, read_file(source + suffix));
    }
  }
  CHECK_THROWS_WITH(tf::load_model({folder.path()}), mentions("several checkpoints"));
  for (const std::string recorded :
       {"run-100", "/home/somebody/train/run-100", R"(C:\\Users\\x\\run-100)", "../../run-100"}) {
    write_file(folder / "checkpoint",
               "model_checkpoint_path: \"" + recorded + "\"\r\nall_model_checkpoint_paths: \"run-200\"\r\n");
    const tf::Model model = tf::load_model({folder.path()});
    CHECK(model.checkpoint->path() == folder / "run-100");
    CHECK(model.files == Strings{folder / "run-100.meta", folder / "checkpoint"});
  }
  CHECK(tf::load_model({folder / "checkpoint"}).checkpoint->path() == folder / "run-100");
  CHECK(tf::load_model({folder / "run-200.meta"}).checkpoint->path() == folder / "run-200");
  CHECK(tf::load_model({folder.path(), folder / "run-200"}).files == Strings{folder / "run-200.meta"});

  // A graph that is named after one checkpoint never takes another.
  for (const char* graph : {"run-300.meta", "run-300.pb", "best.meta"}) {
    write_file(folder / graph, read_file(source + ".meta"));
    CHECK_THROWS_WITH(tf::load_model({folder / graph}), mentions("does not exist") && mentions("--checkpoint"));
    CHECK(tf::load_model({folder / graph, folder / "run-200"}).checkpoint->path() == folder / "run-200");
  }
  write_file(folder / "run.meta", read_file(source + ".meta"));
  CHECK(tf::load_model({folder / "run.meta"}).checkpoint->path() == folder / "run-100");
  write_file(folder / "run.data-00000-of-00001", "");
  CHECK_THROWS_WITH(tf::load_model({folder / "run.meta"}), mentions("lacks its index"));

  write_file(folder / "checkpoint", "model_checkpoint_path: \"" + source + "\"");
  CHECK_THROWS_WITH(tf::load_model({folder.path()}), mentions("not in that folder") && mentions("run-200"));
}

TEST_CASE("a checkpoint with a file missing says which") {
  const TemporaryFolder folder;
  copy_fixture("file_forms/sharded_v2", folder.path());
  const std::string graph = folder / "model.ckpt.meta", shard = folder / "model.ckpt.data-00001-of-00002";
  CHECK_THROWS_WITH(tf::load_model({graph, folder / "typo"}), mentions("does not exist") && mentions("model.ckpt'"));
  move_file(shard, folder / "away");
  const auto checkpoint = tf::load_model({graph}).checkpoint;
  CHECK(checkpoint->read("scalar").int_at(0) == 0);
  CHECK_THROWS_WITH(checkpoint->read("half"), mentions(shard));
  write_file(shard, "version https://git-lfs.example/spec/v1\n");
  CHECK_THROWS_WITH(checkpoint->read("half"), mentions("Git LFS"));
  move_file(graph, folder / "graph");
  CHECK_THROWS_WITH(tf::load_model({folder / "model.ckpt.index"}), mentions("weights but no graph"));
  move_file(folder / "model.ckpt.index", folder / "away");
  CHECK_THROWS_WITH(tf::load_model({folder / "graph", folder / "model.ckpt"}), mentions("lacks its index"));
}

TEST_CASE("a damaged checkpoint never gives other values") {
  const TemporaryFolder folder;
  copy_fixture(GENERATE("file_forms/sharded_v1", "file_forms/sharded_v2"), folder.path());
  std::mt19937 random(2);
  for (const std::string& file : tf::load_model({folder.path()}).checkpoint->files()) {
    const std::string good = read_file(file);
    int refused = 0;
    for (int trial = 0; trial < 60; ++trial) {
      std::string bytes = good;
      const size_t at = trial % 3 == 0 ? bytes.size() - 1 - random() % 48 : random() % bytes.size();
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
      write_file(file, trial % 10 == 0 ? good.substr(0, at) : bytes);
      try {
        const auto checkpoint = tf::load_model({folder / "model.ckpt.meta", folder / "model.ckpt"}).checkpoint;
        for (const auto& [key, want] : stored_variables()) {
          const Array got = checkpoint->read(key);
          REQUIRE(got == want);
        }
      } catch (const UserError&) {
        ++refused;
      }
    }
    CHECK(refused > 30);
    write_file(file, good);
  }
}

TEST_CASE("a SavedModel has tag sets, signatures, assets and an init op") {
  const std::string folder = fixture("file_forms/text_with_assets/saved_model");
  const tf::Model model = tf::load_model({GENERATE_COPY(as<std::string>(), folder, folder + "/saved_model.pbtxt")});
  CHECK(model.format == "SavedModel (text)");
  CHECK(model.all_tag_sets == std::vector<Strings>{{"serve"}, {"train", "gpu"}});
  CHECK(model.assets == std::map<std::string, std::string>{{"vocabulary:0", real_path(folder) + "/assets/words.txt"}});
  CHECK(model.init_nodes == Strings{"init_all_tables"});
  CHECK(model.signatures.at("serving_default").inputs.at(0).shape == Ints{-1});
  CHECK(model.checkpoint->entries().contains("offset"));
  CHECK(tf::load_model({folder, "", {"gpu", "train"}}).graph.nodes.at(0).name == "nothing");
  CHECK_THROWS_WITH(tf::load_model({folder, "", {"gpu"}}), mentions("'serve', 'train,gpu'"));
  CHECK_THROWS_WITH(tf::load_model({folder + "/variables"}), mentions("pass the SavedModel's folder"));

  const tf::Model tf2 = tf::load_model({fixture("file_forms/two_signatures/saved_model")});
  CHECK(tf2.signatures.size() == 2);
  CHECK(tf2.init_nodes.size() == 1);
}

TEST_CASE("text may be edited by hand") {
  const std::string text =
      "# a comment\r\nnode < name: 'é' op: \"Add\", input: ['a', 'b'] device: '/gpu:0' newer_field { x: 1 }\r\n"
      "attr { key: 'k' value { list { i: [1, 2] } } } attr { key: 'T' value { type: DT_HALF_REF } } >\r\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : text) utf16 += letter == '\xc3' ? "" : letter == '\xa9' ? "\xe9\0"s : letter + "\0"s;
  std::string returns_only = text;
  std::erase(returns_only, '\n');
  for (const std::string& bytes : {text, "\xef\xbb\xbf" + text, utf16, returns_only}) {
    const tf::Node node = load_bytes(bytes).graph.nodes.at(0);
    CHECK(node.name == "é");
    CHECK(node.inputs == Strings{"a", "b"});
    CHECK(node.get<Ints>("k") == Ints{1, 2});
    CHECK(to_string(node.get<tf::DataType>("T")) == "float16");
    CHECK_THROWS_WITH(node.get<bool>("k"), mentions("is a list, where a bool is needed"));
    CHECK_THROWS_WITH(node.get<bool>("absent"), mentions("lacks the attribute 'absent'"));
  }
}

TEST_CASE("mistakes in text are refused with their line") {
  CHECK_THROWS_WITH(load_bytes("node {\nname: 'a' op: 'Neg'\ninptu: 'b' }"),
                    mentions(":3:") && mentions("mean 'input'"));
  CHECK_THROWS_WITH(decode_constant("dtype: DT_FLOAT values: 1"), mentions("unknown field 'values'"));
  CHECK_THROWS_WITH(load_bytes("node {\nname: 'a'"), mentions(":2:") && mentions("truncated"));
  std::string nested = "node { name: 'a' op: 'NoOp' ";
  for (int i = 0; i < 100000; ++i) nested += "x { ";
  CHECK_THROWS_WITH(load_bytes(nested), mentions("too deep"));
}

TEST_CASE("constants are decoded from every encoding") {
  const std::string three = " tensor_shape { dim { size: 3 } } ";
  CHECK(decode_constant("dtype: DT_FLOAT" + three + "float_val: [1, 2]") ==
        Array::from_ints(DType::F32, {3}, {1, 2, 2}));
  CHECK(decode_constant("dtype: DT_INT64" + three) == Array(DType::I64, {3}));
  CHECK(decode_constant("dtype: DT_QINT8 int_val: -3") == Array::from_ints(DType::I8, {}, {-3}));
  CHECK(decode_constant("dtype: DT_HALF half_val: 15360").double_at(0) == 1);
  CHECK(decode_constant("dtype: DT_COMPLEX64" + three + "scomplex_val: [1, 2]").elements<float>()[5] == 2);
  CHECK(decode_constant("dtype: DT_BOOL" + three + R"(tensor_content: '\0\1\2')") ==
        Array::from_ints(DType::Bool, {3}, {0, 1, 1}));
  CHECK(decode_constant("dtype: DT_STRING" + three + R"(tensor_content: '\1\0\2abc')") ==
        Array::from_strings({3}, {"a", "", "bc"}));
  CHECK_THROWS_WITH(decode_constant("dtype: DT_FLOAT" + three + "tensor_content: 'abc'"), mentions("3 bytes"));
  CHECK_THROWS_WITH(decode_constant("dtype: DT_COMPLEX128"), mentions("complex128"));
  CHECK_THROWS_WITH(decode_constant("dtype: DT_INT8 tensor_shape { dim { size: 1099511627776 } } int_val: 1"),
                    mentions("over the limit"));
}

TEST_CASE("a file of another kind is named") {
  const std::vector<std::pair<std::string, std::string>> kinds = {
      {"\x89HDF\r\n\x1a\n", "Keras HDF5"},
      {"PK\3\4 model.weights.h5", "Keras archive"},
      {"PK\3\4 archive/data.pkl", "PyTorch"},
      {"ir_version: 8\n", "ONNX model as text"},
      {"version https://git-lfs.example/spec/v1\n", "Git LFS"},
      {"\x1f\x8b\x08", "gzip"},
      {"\n<!DOCTYPE html>", "web page"},
      {R"({"weightsManifest": []})", "TensorFlow.js"},
      {"feed { }", "--config"},
      {"", "empty"},
      {"# nothing\n", "empty"},
      {"versions { producer: 1 }", "empty"},
      {"Dear reader", "not a TensorFlow"}};
  for (const auto& [bytes, kind] : kinds) CHECK_THROWS_WITH(load_bytes(bytes), mentions(kind));
  CHECK_THROWS_WITH(tf::load_model({fixture("saved_forms/text_graph/model.pbtx")}), mentions("has 'model.pbtxt'"));
}

TEST_CASE("a binary file that is cut short is refused as truncated") {
  const std::string bytes =
      read_file(fixture(GENERATE("saved_forms/unknown_output/model.pb", "saved_forms/checkpoint/model.ckpt.meta",
                                 "saved_forms/v2_saved_model/saved_model/saved_model.pb")));
  for (const size_t size : {bytes.size() / 4, bytes.size() / 2, bytes.size() - 1}) {
    CHECK_THROWS_WITH(load_bytes(bytes.substr(0, size)), mentions("truncated"));
  }
}

TEST_CASE("tfcompile's config gives tensors, names and shapes") {
  const TemporaryFolder folder;
  write_file(folder / "config", R"(feed { id { node_name: "x" } shape { dim { size: 2 } } type: DT_FLOAT }
                                   fetch { id { node_name: "top" output_index: 1 } name: "indices" })");
  const tf::TfcompileConfig config = tf::read_tfcompile_config(folder / "config");
  CHECK(config.feeds.at(0).shape == Ints{2});
  CHECK(config.fetches.at(0).tensor == "top:1");
  CHECK(config.fetches.at(0).name == "indices");
  CHECK_THROWS_WITH(tf::read_tfcompile_config(fixture("saved_forms/text_graph/model.pbtxt")), mentions("no fetch"));
}

}  // namespace
}  // namespace ingot::test
