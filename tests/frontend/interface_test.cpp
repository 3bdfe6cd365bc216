// Choosing inputs and outputs, checkpoints, files, custom ops and inspection.
#include "compiler/frontend/inspect.h"
#include "compiler/frontend/tensorflow/pipeline/entry_points.h"
#include "compiler/support/files.h"
#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

using Names = std::vector<std::string>;

std::string interface_of(const ir::Function& function) {
  std::string text;
  for (const ir::Input& input : function.inputs) text += input.name + ir::describe_shape(input.value->shape()) + " ";
  text += "->";
  for (const std::string& name : function.output_names) text += " " + name;
  return text;
}

std::string interface_of(const Model& model, const Names& inputs, const Names& outputs = {}) {
  ImportOptions options{.outputs = outputs};
  for (const std::string& input : inputs) options.inputs.push_back(parse_input_request(input));
  return interface_of(imported(model, options).functions[0]);
}

TEST_CASE("DIMS") {
  const InputRequest request = parse_input_request("a=b:1=74,?,time<=128,?<=4");
  CHECK(request.name == "a=b:1");
  const auto& sizes = request.sizes.value();
  REQUIRE(sizes.size() == 4);
  CHECK(sizes[0].fixed == 74);
  CHECK((!sizes[1].fixed && sizes[1].name.empty() && !sizes[1].bound));
  CHECK((sizes[2].name == "time" && sizes[2].bound == 128));
  CHECK(sizes[3].bound == 4);
  CHECK(parse_input_request("x=").sizes.value().empty());
  CHECK(!parse_input_request("x").sizes);
  for (const char* bad : {"x=1,", "x=-1", "x=3x4", "x=t<=", "x=4<=5", "x=99999999999", "=3"}) {
    CHECK_THROWS_AS(parse_input_request(bad), UserError);
  }
}

TEST_CASE("inputs and outputs are chosen, cut and given shapes") {
  Model model = model_of({placeholder("x", Ints{-1, 3}),
                          placeholder("labels"),
                          {"hidden", "Tanh", {"x"}},
                          constant("one", floats({1})),
                          {"scale", "PlaceholderWithDefault", {"one"}, {{"dtype", {kFloat}}}},
                          {"logits", "Mul", {"hidden", "scale"}},
                          {"probabilities", "Softmax", {"logits"}},
                          {"loss", "SoftmaxCrossEntropyWithLogits", {"logits", "labels"}},
                          {"total", "L2Loss", {"loss"}}});
  model.collections = {{"scores", {"logits:0"}}, {"all", {"x:0", "logits:0"}}};
  CHECK(interface_of(model, {}) == "x[?,3] -> probabilities");
  CHECK(import_model(model, {}).remarks == Names{"chose the outputs 'probabilities'", "chose the inputs 'x'"});
  CHECK(interface_of(model, {"hidden:0"}, {"scores"}) == "hidden:0[?,3] -> scores");
  CHECK(interface_of(model, {"x=2,3", "hidden"}, {"logits"}) == "x[2,3] hidden[2,3] -> logits");
  CHECK(interface_of(model, {"scale=3"}, {"logits"}) == "scale[3] x[?,3] -> logits");

  CHECK_THAT(refusal(model, {.inputs = {{"scale"}}}), mentions("rank of input 'scale' is unknown"));
  CHECK_THAT(refusal(model, {.inputs = {{"x"}, {"x:0"}}}), mentions("the same tensor"));
  CHECK_THAT(refusal(model, {.inputs = {{"hiden"}}}), mentions("'hidden'"));
  CHECK_THAT(refusal(model, {.outputs = {"all"}}), mentions("holds 2 tensors"));
  CHECK_THAT(refusal(model, {.outputs = {"logits:1"}}), mentions("no output 1"));
  CHECK_THAT(refusal(model, {.init_nodes = {"ones"}}), mentions("'one'"));
}

TEST_CASE("a cut behind an unsupported op takes its shape from a Reshape") {
  const Model model = model_of({{"audio", "Microphone"},
                                constant("shape", Array::from_ints(DType::I32, {2}, {-1, 40}), kInt),
                                {"frames", "Reshape", {"audio", "shape"}, {{"T", {kFloat}}}},
                                {"y", "Tanh", {"frames"}, {{"T", {kFloat}}}}});
  CHECK(interface_of(model, {"frames"}, {"y"}) == "frames[?,40] -> y");
}

TEST_CASE("a named size is one size, with one bound") {
  const Model model = model_of({placeholder("a"), placeholder("b"), {"y", "AddV2", {"a", "b"}}});
  const ir::Program program = imported(model, {.inputs = {parse_input_request("a=n"), parse_input_request("b=n<=8")}});
  const ir::Function& function = program.functions[0];
  CHECK(function.inputs[0].sizes[0].bound == 8);
  CHECK(function.inputs[0].value->shape() == function.inputs[1].value->shape());
  CHECK(count(function.body, ir::OpKind::Check) == 0);
}

TEST_CASE("signatures share the variables that one of them writes") {
  Model model = model_of({placeholder("x", Ints{1}),
                          variable("total", {1}),
                          variable("scale", {1}),
                          {"add", "AssignAdd", {"total", "x"}},
                          {"scaled", "Mul", {"total", "scale"}}});
  model.checkpoint =
      std::make_shared<FakeCheckpoint>(std::map<std::string, Array>{{"total", floats({1})}, {"scale", floats({10})}});
  model.signatures["add"] = {{{"amount", "x:0", kFloat}}, {{"x", "add:0", kFloat}}};
  model.signatures["get"] = {{}, {{"value", "scaled:0", kFloat}}};
  CHECK_THAT(refusal(model), mentions("--signature"));
  CHECK_THAT(refusal(model, {.signatures = {"put"}}), mentions("'add', 'get'") || mentions("'add' and 'get'"));
  CHECK(imported(model, {.signatures = {"get"}}).states.empty());

  const ir::Program program = imported(model, {.signatures = {"add", "get"}, .inputs = {{"amount"}}});
  CHECK(interface_of(program.functions[0]) == "amount[1] -> x");
  CHECK(interface_of(program.functions[1]) == "-> value");
  CHECK(program.states.size() == 1);
  Interpreter instance(program);
  instance.run(program.functions[0], {floats({2})});
  CHECK(instance.run(program.functions[1], {})[0] == floats({30}));
}

TEST_CASE("all missing and misshapen variables are reported, and --rename finds them") {
  Model model = model_of({variable("model/a", {1}),
                          variable("model/b", {2}),
                          variable("c", {2}),
                          variable("slot", {9}),
                          {"sum", "AddV2", {"model/a", "model/b"}},
                          {"y", "Mul", {"sum", "c"}}});
  ImportOptions options{.outputs = {"y"}};
  CHECK_THAT(refusal(model, options), mentions("no checkpoint") && mentions("'model/b'") && !mentions("slot"));

  model.checkpoint = std::make_shared<FakeCheckpoint>(
      std::map<std::string, Array>{{"tower/a", floats({1})}, {"tower/b", floats({2, 3})}, {"c", floats({1, 2, 3})}});
  CHECK_THAT(refusal(model, options), mentions("3 variables") && mentions("--rename 'model/=tower/'") &&
                                          mentions("needed by: sum") &&
                                          mentions("float32[2] in the graph, but float32[3]"));
  options.renames = {{"model/", "tower/"}, {"c", "tower/b"}};
  CHECK(call(imported(model, options), {})[0] == floats({6, 12}));
}

TEST_CASE("a graph builds in files from its own folder only") {
  const TemporaryFolder root;
  write_file(root / "model/words.txt", "a\nb\n");
  write_file(root / "model2/secret.txt", "a\nb\nc\n");
  const auto reading = [&](const std::string& name) {
    Model model = model_of({{"table", "HashTableV2", {}, {{"key_dtype", {kString}}, {"value_dtype", {kLong}}}},
                            constant("name", Array::from_strings({}, {name}), kString),
                            {"fill",
                             "InitializeTableFromTextFileV2",
                             {"table", "name"},
                             {{"key_index", {int64_t{-2}}}, {"value_index", {int64_t{-1}}}}},
                            {"unused", "MakeIterator"},
                            {"init", "NoOp", {"^fill", "^unused"}},
                            {"size", "LookupTableSizeV2", {"table"}}});
    model.folder = root / "model";
    model.init_nodes = {"init"};
    return model;
  };
  ImportOptions options{.outputs = {"size"}};
  CHECK(import_model(reading("words.txt"), options).files == Names{real_path(root / "model/words.txt")});
  CHECK(call(imported(reading("C:\\training\\words.txt"), options), {})[0].int_at(0) == 2);
  CHECK_THAT(refusal(reading("../model2/secret.txt"), options), mentions("outside the model's folder"));
  CHECK_THAT(refusal(reading(root / "model2/secret.txt"), options), mentions("outside the model's folder"));
  CHECK_THAT(refusal(reading("lost.txt"), options), mentions("lost.txt") && mentions("needed by: fill"));
  write_file(root / "model/empty.txt", "");
  CHECK_THAT(refusal(reading("empty.txt"), options), mentions("'empty.txt' is empty"));
  options.allow_outside_files = true;
  CHECK(call(imported(reading("../model2/secret.txt"), options), {})[0].int_at(0) == 3);
}

TEST_CASE("--custom-op states a call's results") {
  Model model = model_of({placeholder("x", Ints{5, 12}), {"y", "f", {"x"}}});
  add_function(model, "f", {{"pool", "Pool", {"x"}, {{"width", {int64_t{4}}}}}}, "pool:where:0");
  const auto bound_as = [](const std::string& text) { return ImportOptions{.outputs = {"y"}, .custom_ops = {text}}; };
  CHECK_THAT(refusal(model, {.outputs = {"y"}}), mentions("--custom-op 'Pool="));

  const ir::Program program =
      imported(model, bound_as("Pool=my_pool(width):value=in0, where=i64[in0.0 - 1, 1+in0.1/width*2]"));
  const ir::Value* result = program.functions[0].body.yields[0];
  CHECK(result->type == ir::Type{DType::I64, {4, 7}});
  CHECK((result->op->text == "my_pool" && result->op->effect == ir::Effect::Foreign));
  CHECK(result->op->operands.at(1)->constant->int_at(0) == 4);

  CHECK_THAT(refusal(model, bound_as("Pool=p:in0,in0")), mentions("name the results"));
  CHECK_THAT(refusal(model, bound_as("Pool=p:f32[in0.2]")), mentions("no axis 2"));
  CHECK_THAT(refusal(model, bound_as("Pool=p(height):in0")), mentions("no attribute 'height'"));
  for (const char* bad :
       {"Pool", "=p:in0", "Pool=p", "Pool=1p:in0", "Pool=p;:in0", "Pool=p:f32", "Pool=p:f32[1", "Pool=p:real[1]"}) {
    CHECK_THAT(refusal(model, bound_as(bad)), mentions("expected"));
  }
}

TEST_CASE("inspection describes the live graph, and says why it does not compile") {
  Model model = model_of({placeholder("x", Ints{-1, 2}),
                          variable("w", {2}),
                          {"scaled", "Mul", {"x", "w"}},
                          {"y", "Whiten", {"scaled"}},
                          variable("unused", {100})});
  Inspection found = inspect_model(model, {});
  CHECK((found.node_count == 5 && found.live_node_count == 3));
  CHECK((found.variables.size() == 1 && found.variables[0].bytes == 8));
  CHECK((found.ops.back().op == "Whiten" && !found.ops.back().is_supported));
  CHECK(found.suggested_arguments == Names{"--output", "y"});
  CHECK_THAT(found.problem, mentions("Whiten"));

  model.checkpoint = std::make_shared<FakeCheckpoint>(std::map<std::string, Array>{{"w", floats({1, 2})}});
  found = inspect_model(model, {.outputs = {"scaled"}});
  CHECK(found.problem.empty());
  CHECK((found.outputs.at(0).type == "float32" && found.outputs[0].shape == Ints{-1, 2}));
}

TEST_CASE("the evident outputs of a training graph leave out metrics and unused by-products") {
  const Model model = model_of({placeholder("x", Ints{-1, 3}),
                                placeholder("labels", Ints{-1, 3}),
                                variable("w", {3}),
                                {"unused", "Tanh", {"x"}},
                                {"logits", "Mul", {"x", "w"}},
                                {"probabilities", "Softmax", {"logits"}},
                                {"error", "Sub", {"logits", "labels"}},
                                {"loss", "SoftmaxCrossEntropyWithLogits", {"logits", "labels"}}});
  CHECK(find_evident_outputs(NodeIndex(model.graph.nodes)) == Names{"probabilities"});
}

}  // namespace
}  // namespace ingot::tf::test
