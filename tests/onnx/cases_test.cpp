// Every case must give what ONNX Runtime gave, and a damaged copy of one must be imported or refused.
#include <cstdlib>
#include <random>

#include "compiler/ir/reductions.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/optimize.h"
#include "tests/cases/compile.h"
#include "tests/cases/interpret.h"
#include "tests/onnx/files.h"

namespace ingot::onnx {

namespace {

namespace pb = proto::onnx;

TEST_CASE("imported cases give ONNX Runtime's results", "[interpreted]") {
  for (const cases::Case& test : cases::find_cases(kCases)) {
    INFO(test.name);
    CHECK(cases::interpret_case(test) == cases::Problems{});
    CHECK(cases::interpret_case(test, {.optimize = true}) == cases::Problems{});
  }
}

// A third of them go through the C++ back end, which is the slower.
TEST_CASE("compiled cases give ONNX Runtime's results", "[compiled]") {
  int turn = 0;
  for (const cases::Case& test : cases::find_cases(kCases)) {
    INFO(test.name);
    CHECK(cases::compile_case(test, INGOT_BINARY_DIR "/ingot", turn++ % 3 == 0 ? "cpp" : "llvm") == cases::Problems{});
  }
}

TEST_CASE("a channels-first network keeps its channels last from the first convolution to the last") {
  ir::Program program = open_model({kCases + "/network/model.onnx"})->import({}).program;
  optimize(program, {.favours_memory = true}, [](std::string_view) {});
  int channels_first = 0, channels_last = 0;
  ir::for_each_op(program.functions[0].body, [&](const ir::Op& op) {
    if (op.domain.size() != 4) return;
    channels_first += op.domain[2] == ir::Expr(6) && op.domain[3] == ir::Expr(6);
    channels_last += op.domain[1] == ir::Expr(6) && op.domain[2] == ir::Expr(6);
  });
  CHECK(channels_first == 0);
  CHECK(channels_last >= 3);
}

TEST_CASE("products between DequantizeLinear and QuantizeLinear add up integers") {
  ir::Program program = open_model({kCases + "/qdq/model.onnx"})->import({.outputs = {"integer"}}).program;
  optimize(program, {}, [](std::string_view) {});
  std::vector<DType> sums;
  ir::for_each_op(program.functions[0].body, [&](const ir::Op& op) {
    for (const ir::Expr& sum : ir::collect(op.exprs, ir::is_product)) sums.push_back(sum.dtype());
  });
  CHECK(sums == std::vector{DType::I32, DType::I32});
}

class Damager {
 public:
  explicit Damager(int seed) : random_(seed) {}

  void damage(pb::Graph& graph) {
    pb::Node& node = *graph.mutable_node(below(graph.node_size()));
    const pb::Node& other = graph.node(below(graph.node_size()));
    const int kind = below(8);
    if (kind == 0) node.set_op_type(other.op_type()), node.set_domain(other.domain());
    if (kind == 1 && node.input_size() > 0) node.mutable_input()->RemoveLast();
    if (kind == 2 && node.input_size() > 0) node.set_input(below(node.input_size()), other.output(0));
    if (kind == 3 && node.input_size() > 0 && other.input_size() > 0)
      node.set_input(below(node.input_size()), other.input(below(other.input_size())));
    if (kind >= 4 && kind <= 6 && node.attribute_size() > 0)
      damage(*node.mutable_attribute(below(node.attribute_size())));
    if (kind == 7 && graph.initializer_size() > 0) {
      pb::Tensor& tensor = *graph.mutable_initializer(below(graph.initializer_size()));
      const int64_t number = awkward_number();
      if (tensor.raw_data().size() >= sizeof number)
        tensor.mutable_raw_data()->replace(0, sizeof number, reinterpret_cast<const char*>(&number), sizeof number);
    }
  }

 private:
  void damage(pb::Attribute& attribute) {
    if (attribute.has_g()) return damage(*attribute.mutable_g());
    attribute.set_i(awkward_number());
    if (attribute.ints_size() == 0) return attribute.clear_floats();
    if (below(3) == 0) return attribute.mutable_ints()->RemoveLast();
    attribute.set_ints(below(attribute.ints_size()), awkward_number());
  }

  int below(int limit) { return static_cast<int>(random_() % limit); }

  int64_t awkward_number() {
    const Ints numbers = {0, 1, -1, 2, -2, 3, 7, INT32_MAX, INT64_MAX, INT64_MIN};
    return numbers[below(static_cast<int>(numbers.size()))];
  }

  std::mt19937 random_;
};

TEST_CASE("damaged models are imported or refused", "[mutations]") {
  const char* asked = std::getenv("INGOT_MUTATIONS");
  const int count = asked ? std::atoi(asked) : 20;
  int refusals = 0;
  for (const cases::Case& test : cases::find_cases(kCases)) {
    for (int seed = 0; seed < count; ++seed) {
      INFO(test.name << ", seed " << seed);
      pb::Model message;
      REQUIRE(message.ParseFromString(read_file(test.model)));
      Damager(seed).damage(*message.mutable_graph());
      const auto import_or_refuse = [&] {
        try {
          import_bytes(message.SerializeAsString());
        } catch (const UserError&) {
          ++refusals;
        }
      };
      CHECK_NOTHROW(import_or_refuse());
    }
  }
  CHECK(refusals > 0);
}

}  // namespace

}  // namespace ingot::onnx
