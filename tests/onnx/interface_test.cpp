// Inputs, outputs, cuts, custom ops, state, and the results that have no counterpart in ONNX Runtime.
#include <cmath>

#include "compiler/ir/text.h"
#include "compiler/passes/feed_back.h"
#include "compiler/passes/optimize.h"
#include "tests/onnx/files.h"

namespace ingot::onnx {

namespace {

// y = -(mystery(|x|) + w). The nodes are out of order, and the weight is also an input.
const std::string kChain = input("x") + input("w") + R"(
  initializer {name: 'w' dims: 2 data_type: 1 float_data: [10, 20]}
  node {op_type: 'Neg' input: 'sum' output: 'y'}
  node {op_type: 'Abs' input: 'x' output: 'size'}
  node {op_type: 'Mystery' domain: 'my' input: 'size' output: 'odd' attribute {name: 'k' type: 2 i: 3}}
  node {op_type: 'Add' input: ['odd', 'w'] output: 'sum'}
  value_info {name: 'size' type {tensor_type {elem_type: 7 shape {dim {dim_value: 99}}}}}
  value_info {name: 'odd' type {tensor_type {elem_type: 1 shape {dim {dim_value: 2}}}}}
  output {name: 'y'})";

TEST_CASE("a graph is cut at any value, and a declared type counts only where none can be inferred") {
  CHECK(call(import(kChain, {.outputs = {"size"}}), {floats({2}, {-1, 2})})[0] == floats({2}, {1, 2}));
  CHECK(call(import(kChain, {.inputs = {{"odd"}}}), {floats({2}, {1, 2})})[0] == floats({2}, {-11, -22}));
  CHECK(call(import(kChain, {.inputs = {{"odd"}, {"w"}}}), {floats({2}, {1, 1}), floats({2}, {1, 2})})[0] ==
        floats({2}, {-2, -3}));
  CHECK_THAT(ir::print(import(kChain, {.inputs = {{"size"}}, .outputs = {"size"}})), mentions(R"("size" f32[2])"));
  CHECK_THROWS_WITH(import(kChain, {.outputs = {"summ"}}), mentions("did you mean 'sum'"));
}

TEST_CASE("an unsupported op is bound to a C function, with its domain or without") {
  CHECK_THROWS_WITH(import(kChain), mentions("my.Mystery"));
  for (const std::string op : {"my.Mystery", "Mystery"}) {
    CHECK_THAT(ir::print(import(kChain, {.custom_ops = {op + "=solve:in0"}})), mentions(R"(call "solve" foreign)"));
  }
}

TEST_CASE("sizes with one name are one size, unless the name says nothing") {
  const auto shares_size = [](const std::string& name) {
    const std::string size = "dim {dim_param: '" + name + "'}";
    const ir::Program program = import(input("a", size) + input("b", size) + "output {name: 'a'}");
    return program.functions[0].inputs[0].value->size(0) == program.functions[0].inputs[1].value->size(0);
  };
  CHECK(shares_size("batch"));
  CHECK(shares_size("past + 1"));
  CHECK(!shares_size("?"));
  CHECK(!shares_size("None"));
}

TEST_CASE("Squeeze without axes keeps a free axis of an output, and fails where the rank matters") {
  const std::string start = input("x", "dim {dim_param: 'n'} dim {dim_value: 1}") +
                            "node {op_type: 'Squeeze' input: 'x' output: 's'} output {name: 'y'}";
  CHECK(call(import(start + "node {op_type: 'Neg' input: 's' output: 'y'}"), {floats({1, 1}, {3})})[0] ==
        floats({1}, {-3}));
  const ir::Program shaped = import(start + "node {op_type: 'Shape' input: 's' output: 'y'}");
  CHECK(call(shaped, {floats({2, 1}, {3, 4})})[0].to_ints() == Ints{2});
  CHECK_THROWS_WITH(call(shaped, {floats({1, 1}, {3})}), mentions("give Squeeze its axes"));
}

// scikit-learn's forests list only the second class's probability.
TEST_CASE("a forest for two classes gives both probabilities, and ZipMap's as a matrix") {
  const Imported imported = import_bytes(model_bytes(input("x", "dim {dim_value: 2} dim {dim_value: 1}") + R"(
    node {op_type: 'TreeEnsembleClassifier' domain: 'ai.onnx.ml' input: 'x' output: ['label', 'scores']
      attribute {name: 'nodes_modes' type: 8 strings: ['BRANCH_LT', 'LEAF', 'LEAF']}
      attribute {name: 'nodes_treeids' type: 7 ints: [0, 0, 0]} attribute {name: 'nodes_nodeids' type: 7 ints: [0, 1, 2]}
      attribute {name: 'nodes_featureids' type: 7 ints: [0, 0, 0]} attribute {name: 'nodes_values' type: 6 floats: [0, 0, 0]}
      attribute {name: 'nodes_truenodeids' type: 7 ints: [1, 0, 0]} attribute {name: 'nodes_falsenodeids' type: 7 ints: [2, 0, 0]}
      attribute {name: 'class_treeids' type: 7 ints: [0, 0]} attribute {name: 'class_nodeids' type: 7 ints: [1, 2]}
      attribute {name: 'class_ids' type: 7 ints: [0, 0]} attribute {name: 'class_weights' type: 6 floats: [0.25, 0.875]}
      attribute {name: 'classlabels_int64s' type: 7 ints: [4, 9]}}
    node {op_type: 'ZipMap' domain: 'ai.onnx.ml' input: 'scores' output: 'maps'}
    output {name: 'label'} output {name: 'maps' type {sequence_type {elem_type {map_type {}}}}})"));
  const std::vector<Array> outputs = call(imported.program, {floats({2, 1}, {-1, 0})});
  CHECK(outputs[0].to_ints() == Ints{4, 9});
  CHECK(outputs[1] == floats({2, 2}, {0.75, 0.25, 0.125, 0.875}));
  CHECK_THAT(imported.remarks.at(0), mentions("'maps' is a matrix"));
}

TEST_CASE("random numbers have their distribution, and differ from call to call") {
  const ir::Program program = import(R"(
    node {op_type: 'RandomNormal' output: 'normal' attribute {name: 'shape' type: 7 ints: 4000}
          attribute {name: 'mean' type: 1 f: 5} attribute {name: 'scale' type: 1 f: 2}}
    node {op_type: 'RandomUniformLike' input: 'normal' output: 'uniform' attribute {name: 'low' type: 1 f: -2}}
    initializer {name: 'logits' dims: [1, 2] data_type: 1 float_data: [0, 1.0986123]}
    node {op_type: 'Multinomial' input: 'logits' output: 'class' attribute {name: 'sample_size' type: 2 i: 4000}}
    output {name: 'normal'} output {name: 'uniform'} output {name: 'class'})");
  Interpreter interpreter(program);
  const std::vector<Array> outputs = interpreter.run(program.functions[0], {});
  const auto moment = [&](int output, double centre, int power) {
    double sum = 0;
    for (int n = 0; n < 4000; ++n) sum += std::pow(outputs[output].double_at(n) - centre, power);
    return sum / 4000;
  };
  CHECK(moment(0, 0, 1) == Approx(5).margin(0.15));
  CHECK(moment(0, 5, 2) == Approx(4).margin(0.4));
  CHECK(moment(1, 0, 1) == Approx(-0.5).margin(0.07));
  CHECK(moment(1, -0.5, 2) == Approx(0.75).margin(0.06));
  CHECK(moment(2, 0, 1) == Approx(0.75).margin(0.03));
  CHECK(!(interpreter.run(program.functions[0], {})[0] == outputs[0]));
}

TEST_CASE("--state carries a cache that grows, whose batch is another input's") {
  const std::string graph = input("past", "dim {dim_param: 'batch'} dim {dim_param: 'steps'}") +
                            input("x", "dim {dim_param: 'batch'} dim {dim_param: 'new'}") +
                            "node {op_type: 'Concat' input: ['past', 'x'] output: 'present' attribute {name: 'axis' "
                            "type: 2 i: 1}} output {name: 'present'}";
  const auto with_state = [&](const std::optional<Array>& initial, const ImportOptions& options) {
    ir::Program program = import(graph, options);
    feed_back(program, {{"present", "past", initial}});
    optimize(program, {}, [](std::string_view) {});
    ir::verify(program);
    return program;
  };
  const ir::Program program = with_state({}, {.inputs = {parse_input_request("past=batch,steps<=3")}});
  Interpreter instance(program);
  const auto step = [&](const Array& x) { return instance.run(program.functions[0], {x})[0]; };
  CHECK(step(floats({2, 2}, {1, 2, 3, 4})) == floats({2, 2}, {1, 2, 3, 4}));
  CHECK_THROWS_WITH(step(floats({1, 1}, {0})), mentions("reset the instance"));
  CHECK(step(floats({2, 1}, {5, 6})) == floats({2, 3}, {1, 2, 5, 3, 4, 6}));
  CHECK(step(floats({2, 1}, {7, 8})).shape() == Ints{2, 4});
  CHECK_THROWS_WITH(step(floats({2, 1}, {0, 0})), mentions("past its bound of 3"));

  CHECK(call(with_state(floats({1, 1}, {9}), {}), {floats({1, 1}, {1})})[0] == floats({1, 2}, {9, 1}));
  CHECK_THROWS_WITH(with_state({}, {.inputs = {parse_input_request("past=?,steps")}}), mentions("neither grows"));
}

}  // namespace

}  // namespace ingot::onnx
