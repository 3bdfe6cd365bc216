// Names, signatures, cuts, sizes and custom ops.
#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/passes/optimize.h"
#include "tests/tflite/files.h"

namespace ingot::tflite {
namespace {

// middle = abs(input), rescaled; output = middle + middle. The first and the last tensor have no name.
const std::string kChain = R"(
  op_codes: [{code: 101}, {code: 0}],
  subgraphs: [{
    tensors: [
      {type: 9, shape: [1, 2], shape_signature: [-1, 2], quantization: {scales: [0.5], zero_points: [-3]}},
      {type: 9, shape: [1, 2], name: "middle;fused", quantization: {scales: [0.25], zero_points: [1]}},
      {type: 9, shape: [1, 2], quantization: {scales: [1.0], zero_points: [5]}}],
    inputs: [0], outputs: [2],
    operators: [{op_code: 0, inputs: [0], outputs: [1]}, {op_code: 1, inputs: [1, 1], outputs: [2]}]}])";

// "store" assigns a variable, and "load" reads it and subtracts its second input from its first.
const std::string kSignatures = R"(
  op_codes: [{code: 142}, {code: 144}, {code: 143}, {code: 41}],
  subgraphs: [
    {tensors: [{type: 13}, {type: 2}], inputs: [1], outputs: [1],
     operators: [{op_code: 0, outputs: [0], options_type: VarHandle, options: {shared_name: "v"}},
                 {op_code: 1, inputs: [0, 1]}]},
    {tensors: [{type: 13}, {type: 2}, {type: 2}, {type: 2}, {type: 2}], inputs: [2, 3], outputs: [1, 4],
     operators: [{op_code: 0, outputs: [0], options_type: VarHandle, options: {shared_name: "v"}},
                 {op_code: 2, inputs: [0], outputs: [1]}, {op_code: 3, inputs: [2, 3], outputs: [4]}]}],
  signatures: [
    {key: "load", subgraph: 1, inputs: [{key: "b", tensor: 3}, {key: "a", tensor: 2}],
     outputs: [{key: "difference", tensor: 4}, {key: "stored", tensor: 1}]},
    {key: "store", subgraph: 0, inputs: [{key: "x", tensor: 1}], outputs: [{key: "y", tensor: 1}]}])";

Ints run_bytes(const ir::Program& program, const Ints& shape, const Ints& values) {
  return Interpreter(program).run(program.functions[0], {Array::from_ints(DType::I8, shape, values)})[0].to_ints();
}

TEST_CASE("nameless tensors are named by position, and ports keep their scales through the passes") {
  ir::Program program = import(kChain);
  optimize(program, {}, [](std::string_view) {});
  const std::string text = ir::print(program);
  CHECK_THAT(text, mentions(R"("input_0" i8[?, 2] scale 0.5 zero_point -3)") &&
                       mentions(R"("output_0" scale 1 zero_point 5)"));
  CHECK(ir::parse(text).functions[0].input_quantization == program.functions[0].input_quantization);
  CHECK(run_bytes(program, {2, 2}, {-3, 7, -13, 127}) == Ints{5, 15, 15, 68});
}

TEST_CASE("a free size is the stored one on a target without a heap, unless it is given") {
  const Imported imported = open_bytes(encode(kChain))->import({.lacks_heap = true});
  CHECK_THAT(ir::print(imported.program), mentions("i8[1, 2]"));
  CHECK_THAT(imported.remarks.at(0), mentions("input_0") && mentions("[1,2]"));
  CHECK_THAT(ir::print(import(kChain, {.inputs = {parse_input_request("input_0=3,2")}, .lacks_heap = true})),
             mentions("i8[3, 2]"));
}

TEST_CASE("the graph is cut at any tensor") {
  CHECK(run_bytes(import(kChain, {.outputs = {"middle"}}), {1, 2}, {-5, 7}) == Ints{5, 21});
  const ir::Program tail = import(kChain, {.inputs = {{"middle;fused"}}});
  CHECK(tail.functions[0].input_quantization.at("middle;fused") == ir::Quantization{0.25, 1});
  CHECK(run_bytes(tail, {1, 2}, {5, 21}) == Ints{7, 15});
  CHECK_THROWS_WITH(import(kChain, {.outputs = {"muddle"}}), mentions("not in the model") && mentions("output_0"));
}

TEST_CASE("signatures order their own tensors, and share variables") {
  const ir::Program program = import(kSignatures, {.signatures = {"store", "load"}});
  const auto scalar = [](int64_t number) { return Array::from_ints(DType::I32, {}, {number}); };
  Interpreter instance(program);
  instance.run(program.functions[0], {scalar(42)});
  CHECK(instance.run(program.functions[1], {scalar(1), scalar(10)}) == std::vector{scalar(9), scalar(42)});
  CHECK_THROWS_WITH(import(kSignatures), mentions("--signature") && mentions("'load'"));
}

TEST_CASE("inspect reports signatures, variables and ops") {
  const Inspection found = open_bytes(encode(kSignatures))->inspect({});
  CHECK(found.problem.empty());
  CHECK(found.suggested_arguments == std::vector<std::string>{"--signature", "load", "--signature", "store"});
  CHECK(found.all_signatures.at("load").inputs.at(1).name == "a");
  CHECK(found.variables.at(0).name == "v");
  CHECK(found.ops.back().op == "VAR_HANDLE");
  CHECK(found.ops.back().count == 2);
}

TEST_CASE("a custom op is bound to a function, and gets its FlexBuffer options") {
  flexbuffers::Builder options;
  options.Map([&] { options.Int("width", 3); });
  options.Finish();
  std::string bytes;
  for (const uint8_t byte : options.GetBuffer()) bytes += std::to_string(byte) + ",";
  const std::string model = R"(op_codes: [{code: 32, custom_name: "RollingMean"}],
    subgraphs: [{tensors: [{shape: [8]}, {shape: [6]}], inputs: [0], outputs: [1],
                 operators: [{inputs: [0], outputs: [1], custom_options: [)" +
                            bytes + "]}]}]";
  CHECK_THROWS_WITH(import(model), mentions("--custom-op 'RollingMean="));
  const ir::Program program = import(model, {.custom_ops = {"RollingMean=rolling_mean(width):f32[in0.0-width+1]"}});
  CHECK_THAT(ir::print(program), mentions(R"(f32[6] = call "rolling_mean")") && mentions("i64[] {3}"));
  CHECK_THROWS_WITH(import(model, {.custom_ops = {"RollingMean=f(depth):in0"}}), mentions("no option 'depth'"));
}

TEST_CASE("an integer model has no floating point left, and its tensors stay narrow") {
  ir::Program program =
      open_model({INGOT_SOURCE_DIR "/samples/tflite_micro/waveform.tflite"})->import({.lacks_heap = true}).program;
  optimize(program, {.favours_memory = true}, [](std::string_view) {});
  const std::string text = ir::print(program);
  CHECK_THAT(text, !mentions("f32") && !mentions("f64") && mentions("i8[1,1,16,16]"));
  // The last convolution is requantised before it is stored, though a mean reads it only once.
  CHECK_THAT(text, mentions("i8[1, 1, 29, 16]") && !mentions("i32[1, 1, 29, 16]"));
  // The softmax's reciprocal repeats its parts.
  CHECK(text.size() < 20'000);
  CHECK_THAT(ir::print(ir::parse(text)), mentions("(t1 = "));
}

}  // namespace
}  // namespace ingot::tflite
