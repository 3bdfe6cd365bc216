// Cutting a graph inside its functions, and that the flags which a refusal offers do work.
#include <regex>

#include "tests/common/catch.h"
#include "tests/frontend/models.h"

namespace ingot::tf::test {
namespace {

const Attrs kOnFloats = {{"T", {kFloat}}};

Node call_of(const std::string& name, const std::string& function, const std::string& input) {
  return {name, "StatefulPartitionedCall", {input}, {{"f", {FunctionAttr{function}}}}};
}

// y = low - high * x', where the unknown, stateful op Bounds gives low and high from x' = -x. The call is two deep.
Model with_unknown_op() {
  Model model = model_of({placeholder("x", Ints{1}), call_of("serve", "outer", "x")});
  model.signatures["serving_default"] = {{{"x", "x:0", kFloat}}, {{"y", "serve:0", kFloat}}};
  add_function(model, "outer", {call_of("layer", "inner", "x")}, "layer:output:0");
  const std::vector<Attr> shapes(2, Attr{PartialShape(Ints{1})});
  add_function(model, "inner",
               {{"neg", "Neg", {"x"}, kOnFloats},
                {"bounds", "Bounds", {"neg:y:0"}, {{"_output_shapes", {shapes}}}},
                {"mul", "Mul", {"neg:y:0", "bounds:high:0"}, kOnFloats},
                {"sub", "Sub", {"bounds:low:0", "mul:z:0"}, kOnFloats}},
               "sub:z:0");
  model.graph.functions["outer"].control_returns = {"layer"};
  model.graph.functions["inner"].control_returns = {"bounds"};
  return model;
}

// Adds the flags on the line of the refusal that has `words`.
ImportOptions following(const Model& model, const std::string& words, ImportOptions options = {}) {
  const std::string message = refusal(model, options);
  INFO(message);
  const size_t start = message.find(words);
  REQUIRE(start != std::string::npos);
  const std::string line = message.substr(start, message.find('\n', start) - start);
  const std::regex flag("--([a-z-]+) '([^']*)'");
  for (std::sregex_iterator match(line.begin(), line.end(), flag); match != std::sregex_iterator(); ++match) {
    const std::string name = (*match)[1], value = (*match)[2];
    if (name == "input") options.inputs.push_back(parse_input_request(value));
    if (name == "output") options.outputs.push_back(value);
    if (name == "init") options.init_nodes.push_back(value);
    if (name == "signature") options.signatures.push_back(value);
    if (name == "custom-op") options.custom_ops.push_back(value);
    if (name == "rename")
      options.renames.emplace_back(value.substr(0, value.find('=')), value.substr(value.find('=') + 1));
  }
  return options;
}

TEST_CASE("the cuts that a refusal offers work inside functions") {
  const Model model = with_unknown_op();
  CHECK_THAT(refusal(model), mentions("'serve/layer/bounds'"));
  // high, low and x.
  CHECK(call(imported(model, following(model, "to start after")), {floats({3}), floats({100}), floats({2})})[0] ==
        floats({106}));
  CHECK(call(imported(model, following(model, "to stop before")), {floats({2})})[0] == floats({-2}));
  CHECK_THAT(refusal(model, {.inputs = {{"serve/layer/bounds"}}}), mentions("'serve/layer/bounds:high:0'"));
}

TEST_CASE("a bare name inside functions must be one node") {
  Model model = with_unknown_op();
  model.graph.nodes.push_back(call_of("other", "inner", "x"));
  CHECK(call(imported(model, {.outputs = {"neg"}}), {floats({2})})[0] == floats({-2}));
  CHECK(call(imported(model, {.inputs = {{"neg:y:0"}}, .outputs = {"neg"}}), {floats({2})})[0] == floats({2}));

  model.signatures.clear();
  CHECK_THAT(refusal(model, {.outputs = {"neg"}}), mentions("'serve/layer/neg'") && mentions("'other/neg'"));
  CHECK(call(imported(model, {.outputs = {"other/neg"}}), {floats({2})})[0] == floats({-2}));
}

TEST_CASE("no cut is offered inside a branch") {
  Model model = with_unknown_op();
  const Attr branch{FunctionAttr{"inner"}};
  model.graph.nodes[1] = {
      "serve", "If", {"x", "x"}, {{"then_branch", branch}, {"else_branch", branch}, {"Tout", {kFloat}}}};
  CHECK_THAT(refusal(model), mentions("inside 'serve'") && !mentions("to start after"));
  CHECK_THAT(refusal(model, {.inputs = {{"serve/bounds"}}}), mentions("before or after 'serve'"));
  CHECK(call(imported(model, {.inputs = {parse_input_request("serve=1")}}), {floats({4})})[0] == floats({4}));
}

TEST_CASE("the other flags that refusals offer work") {
  Model model = model_of({placeholder("x", std::nullopt),
                          variable("model/w", {1}),
                          constant("first", floats({5})),
                          {"model/w/Assign", "Assign", {"model/w", "first"}},
                          {"odd", "Whiten", {"x"}, kOnFloats},
                          {"y", "Mul", {"model/w", "odd"}, kOnFloats}});
  ImportOptions options = following(model, "--custom-op", {.outputs = {"y"}});
  options = following(model, "or --input", options);
  CHECK(imported(model, following(model, "--init", options)).functions[0].inputs.size() == 1);

  model.checkpoint = std::make_shared<FakeCheckpoint>(std::map<std::string, Array>{{"tower/w", floats({7})}});
  options = following(model, "--rename", {.inputs = {parse_input_request("odd=1")}, .outputs = {"y"}});
  CHECK(call(imported(model, options), {floats({2})})[0] == floats({14}));
}

}  // namespace
}  // namespace ingot::tf::test
