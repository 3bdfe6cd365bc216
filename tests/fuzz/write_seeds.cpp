// write_seeds FOLDER: turns the fixtures into first inputs for each fuzzer, in FOLDER/NAME.
#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include <map>
#include <set>

#include "compiler/api/tensor_bytes.h"
#include "compiler/frontend/tensorflow/load/model_file.h"
#include "compiler/frontend/tensorflow/load/sorted_table.h"
#include "compiler/support/files.h"
#include "compiler/support/npy.h"
#include "compiler/support/npz.h"
#include "proto/onnx.pb.h"
#include "tests/cases/case.h"

namespace ingot {
namespace {

using Fields = google::protobuf::UnknownFieldSet;

std::string node_of(const std::string& input) {
  const size_t start = input.starts_with('^') ? 1 : 0;
  return input.substr(start, input.find(':') - start);
}

// A fixture has many outputs, and a fuzzer does best on small inputs. So this keeps only what one output needs, under
// the names that graph_fuzzer.cpp looks for.
proto::Graph graph_of_output(const proto::Graph& whole, const std::string& output, const cases::Case& fixture) {
  proto::Graph part = whole;
  part.clear_node();
  const auto add_node = [&](const char* name, const char* op) {
    proto::Node* node = part.add_node();
    node->set_name(name);
    node->set_op(op);
    return node;
  };
  add_node("fuzz_output", "Identity")->add_input(output);
  for (const std::string& init : fixture.init) {
    (part.node_size() == 1 ? add_node("fuzz_init", "NoOp") : part.mutable_node(1))->add_input("^" + init);
  }
  std::map<std::string, const proto::Node*> unused;
  for (const proto::Node& node : whole.node()) unused[node.name()] = &node;
  for (int next = 0; next < part.node_size(); ++next) {
    for (const std::string& input : part.node(next).input()) {
      if (const auto found = unused.extract(node_of(input))) *part.add_node() = *found.mapped();
    }
  }
  return part;
}

void add_names_read(const proto::onnx::Node& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const proto::onnx::Attribute& attribute : node.attribute()) {
    for (const proto::onnx::Node& inner : attribute.g().node()) add_names_read(inner, names);
  }
}

// The same for ONNX, whose nodes are in order.
proto::onnx::Model model_of_output(proto::onnx::Model model, const std::string& output) {
  proto::onnx::Graph whole;
  proto::onnx::Graph& part = *model.mutable_graph();
  whole.Swap(&part);
  part.add_output()->set_name(output);
  std::set<std::string> needed = {output};
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (auto node = whole.node().rbegin(); node != whole.node().rend(); ++node) {
    if (std::ranges::any_of(node->output(), is_needed)) add_names_read(*part.add_node() = *node, needed);
  }
  for (const proto::onnx::ValueInfo& input : whole.input()) {
    if (is_needed(input.name())) *part.add_input() = input;
  }
  for (const proto::onnx::Tensor& tensor : whole.initializer()) {
    if (is_needed(tensor.name())) *part.add_initializer() = tensor;
  }
  return model;
}

constexpr std::string_view kManifest = R"({"format_version":1,"name":"m","target":"x86_64-linux-gnu","cpus":["x86-64"],
"sanitizers":[],"custom_ops":[],"files":["m.h"],"other_files":[],"digests":{"m.h":"0"},"code_id":"1f","functions":[{
"name":"f","inputs":[{"name":"x","type":"float32","shape":[2,{"name":"n","bound":4}]}],"outputs":[],
"steps":[[0,0,"k",["a"]]],"buffers":[["a",8,0,0,[0]]]}]})";
constexpr std::string_view kTuning = R"({"format_version":1,"figures":{"l2_bytes":131072,"winograd":0}})";

// In snapshot_fuzzer.cpp's form: one variable of each type, with fixed sizes or a free one.
std::string snapshot_seed(DType dtype, bool is_free) {
  std::string seed =
      fmt::format(R"({{"format_version":1,"state_count":1,"state_fingerprint":0,"frozen":[],"obstacle":"",
"variables":[{{"key":"v","name":[200],"state":0,"type":{},"shape":[{}],"is_optional":false,
"place":{{"key":"v","slice":""}}}}]}})",
                  static_cast<int>(dtype), is_free ? -1 : 2);
  const Array value(dtype, {2});
  std::string state;
  (is_free || dtype == DType::String ? put_array : put_elements)(value, state);
  put_text(state, seed += '\0');
  return seed;
}

class Seeds {
 public:
  explicit Seeds(std::string folder) : folder_(std::move(folder)) {}

  void add_fixture(const cases::Case& fixture) {
    for (const cases::Run& run : fixture.runs) add_feed(run.feed);
    for (const std::string& name : list_files_under(fixture.folder)) {
      const std::string path = join_path(fixture.folder, name);
      if (tf::is_table_file(path)) add_checkpoint(path);
      if (name.ends_with(".onnx")) add_onnx(path, fixture);
      if (name.ends_with(".tflite")) add("tflite", read_file(path));
      if (name.ends_with(".pb") || name.ends_with(".pbtxt") || name.ends_with(".meta")) add_model(path, fixture);
    }
  }

  // For the files that Ingot itself writes.
  void add_own_files() const {
    for (const std::string_view text : {kManifest, kTuning}) add("settings", text);
    for (const DType dtype : {DType::Bool, DType::F32, DType::I64, DType::String}) {
      for (const bool is_free : {false, true}) add("snapshot", snapshot_seed(dtype, is_free));
    }
    add("table", "\1\2");
    add("weights", "\2\10\1\100\7");
  }

 private:
  void add(const char* fuzzer, std::string_view bytes) const {
    constexpr size_t kLargest = 8192;
    if (bytes.size() > kLargest) return;
    write_file(fmt::format("{}/{}/{:x}", folder_, fuzzer, std::hash<std::string_view>()(bytes)), bytes);
  }

  void add_feed(const std::string& path) const {
    add("npz", read_file(path));
    for (const auto& [name, array] : read_npz(path)) {
      add("npz", encode_npy(array));
      for (int64_t i = 0; array.dtype() == DType::String && i < array.size(); ++i) {
        const std::string text(array.string_at(i));
        if (text.starts_with("RIFF")) {
          add("wav", text);
        } else if (text.starts_with("\xff\xd8") || text.starts_with("\x89PNG") || text.starts_with("GIF") ||
                   text.starts_with("BM")) {
          add("image", "\x10" + text);
        } else if (Fields().ParseFromString(text)) {
          add("protobuf", text);
        } else {
          add("strings", "\1\2\3" + text);
          add("tokens", "\x38\2" + text);
        }
      }
    }
  }

  void add_model(const std::string& path, const cases::Case& fixture) const {
    add("graph", read_file(path));
    const proto::Graph graph = tf::read_model_file(path).contents.meta_graphs(0).graph_def();
    for (const std::string& output : fixture.outputs) {
      add("graph", graph_of_output(graph, output, fixture).SerializeAsString());
    }
    for (const proto::Node& node : graph.node()) {
      for (const proto::AttrEntry& attr : node.attr()) {
        if (attr.key() == "pattern") add("regex", attr.value().s() + "\nSome text, 12 déjà-vu!");
      }
    }
  }

  void add_onnx(const std::string& path, const cases::Case& fixture) const {
    proto::onnx::Model model;
    model.ParseFromString(read_file(path));
    for (const std::string& output : fixture.outputs) add("onnx", model_of_output(model, output).SerializeAsString());
  }

  // In checkpoint_fuzzer.cpp's form.
  void add_checkpoint(const std::string& path) const {
    Fields fields;
    for (const char* shard : {".data-00000-of-00001", ".data-00001-of-00002"}) {
      const std::string data = path.substr(0, path.rfind('.')) + shard;
      if (is_file(data)) fields.AddLengthDelimited(1, read_file(data));
    }
    tf::SortedTable(path).for_each([&](std::string_view key, std::string_view value) {
      Fields record;
      record.AddLengthDelimited(1, std::string(key));
      record.AddLengthDelimited(2, std::string(value));
      record.SerializeToString(fields.AddLengthDelimited(2));
    });
    std::string bytes;
    fields.SerializeToString(&bytes);
    add("checkpoint", bytes);
  }

  std::string folder_;
};

}  // namespace
}  // namespace ingot

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: write_seeds FOLDER\n");
    return 2;
  }
  ingot::Seeds seeds(argv[1]);
  for (const char* folder : {INGOT_TESTS "/fixtures", INGOT_TESTS "/onnx/cases"}) {
    for (const auto& fixture : ingot::cases::find_cases(folder)) seeds.add_fixture(fixture);
  }
  seeds.add_own_files();
}
